#include "views/store/sqlite/mirror_schema.h"

#include <algorithm>
#include <map>

#include "views/store/sqlite/entry_table.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Columns = std::vector<MirrorColumn>;

template <typename Items, typename Print>
std::string Join(const Items& items, std::string_view separator, Print print) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(print(item));
  return text;
}

// The quoted names, each followed by `suffix`.
std::string List(const Columns& columns, std::string_view separator, const std::string& suffix = "") {
  return Join(columns, separator, [&](const MirrorColumn& column) { return SqliteName(column.name) + suffix; });
}

template <typename... Args>
[[noreturn]] void Refuse(fmt::format_string<Args...> format, Args&&... args) {
  Throw(MakeError(sqlstate::kNotSupported, format, std::forward<Args>(args)...)
            .WithHint("change the view in the schema file, or use --store rocksdb"));
}

void CheckTableNames(const std::vector<MirrorTable>& tables) {
  std::map<std::string, std::string_view> seen;
  for (const MirrorTable& table : tables) {
    if (table.is_next) continue;
    const std::string folded = AsciiLower(table.name);
    for (const std::string_view prefix : {kReservedNamePrefix, std::string_view("sqlite_")}) {
      if (folded.starts_with(prefix))
        Refuse("view {}: in SQLite, names that start with {} are reserved", table.name, prefix);
    }
    if (const auto [other, is_new] = seen.emplace(folded, table.name); !is_new) {
      Refuse("views {} and {} would have one name in SQLite, which ignores letter case", other->second, table.name);
    }
  }
}

void CheckColumnNames(const MirrorTable& table, const Columns& columns) {
  if (columns.empty()) Refuse("view {} has no columns, which SQLite does not allow", table.name);
  std::map<std::string, std::string_view> seen;
  for (const MirrorColumn& column : columns) {
    const auto [other, is_new] = seen.emplace(AsciiLower(column.name), column.name);
    if (is_new) continue;
    if (column.is_twin) {
      Refuse("view {}: in SQLite, the name of column {} is needed for the exact text of the decimal {}", table.name,
             other->second, table.columns[column.source].name);
    }
    Refuse("view {}: columns {} and {} would have one name in SQLite, which ignores letter case", table.name,
           other->second, column.name);
  }
}

// A column may hide any of the row id's three names.
std::string_view RowIdName(const MirrorTable& table) {
  for (const std::string_view name : {"rowid", "_rowid_", "oid"}) {
    const auto hides = [&](const Field& field) { return AsciiLower(field.name) == name; };
    if (std::ranges::none_of(table.columns, hides)) return name;
  }
  Refuse("view {} has no key, so in SQLite it cannot have all of the columns rowid, _rowid_ and oid", table.name);
}

class TableDesigner {
 public:
  explicit TableDesigner(const MirrorTable& table)
      : table_(table),
        name_(SqliteName(MirrorName(table.name, table.is_next))),
        columns_(MirrorColumnsOf(table.columns)) {
    CheckColumnNames(table, columns_);
    if (!table.key) {
      identity_ = columns_;
      return;
    }
    for (const uint32_t source : *table.key) identity_.push_back(columns_[source]);
    for (const MirrorColumn& column : columns_) {
      if (column.is_twin && std::ranges::count(*table.key, column.source) > 0) identity_.push_back(column);
    }
    key_is_row_id_ = table.key_not_null && identity_.size() == 1 && identity_[0].type.IsInteger();
  }

  MirrorSchema Design() const {
    MirrorSchema schema{
        .name = MirrorName(table_.name, table_.is_next), .create = Create(), .indexes = Indexes(), .insert = Insert()};
    schema.remove = {.sql = "DELETE FROM " + name_ + Where(), .matched = identity_};
    for (const MirrorColumn& column : identity_) schema.indexed.push_back(column.source);
    for (const auto& index : table_.indexes) {
      for (const auto& [source, order] : index) schema.indexed.push_back(source);
    }
    schema.update = UpdateAllBut(key_is_row_id_ ? *table_.key : std::vector<uint32_t>());
    schema.update_unindexed = UpdateAllBut(schema.indexed);
    return schema;
  }

 private:
  std::string Create() const {
    const std::string definitions = Join(columns_, ", ", [&](const MirrorColumn& column) {
      const bool is_row_id = key_is_row_id_ && column.source == identity_[0].source;
      return fmt::format("{} {}{}", SqliteName(column.name), column.SqlType(), is_row_id ? " PRIMARY KEY" : "");
    });
    return fmt::format("CREATE TABLE {} ({})", name_, definitions);
  }

  std::vector<MirrorSchema::Index> Indexes() const {
    std::vector<MirrorSchema::Index> indexes;
    const auto add_index = [&](std::string_view label, bool unique, const std::string& list) {
      indexes.push_back({fmt::format("{}_{}_{}", kReservedNamePrefix, label, table_.name), unique, list});
    };
    if (!key_is_row_id_ && !identity_.empty()) add_index("key", table_.key.has_value(), List(identity_, ", "));
    for (size_t i = 0; i < table_.indexes.size(); ++i) {
      add_index(std::to_string(i + 1), /*unique=*/false, Join(table_.indexes[i], ", ", [&](const auto& part) {
                  return SqliteName(columns_[part.first].name) + (part.second.descending ? " DESC" : "");
                }));
    }
    return indexes;
  }

  // OR FAIL, here and below, spares SQLite the journal that it would keep to undo a single statement.
  MirrorWrite Insert() const {
    const std::string parameters = Join(columns_, ", ", [](const MirrorColumn&) { return "?"; });
    return {.sql = fmt::format("INSERT OR FAIL INTO {} VALUES ({})", name_, parameters), .written = columns_};
  }

  MirrorWrite UpdateAllBut(const std::vector<uint32_t>& sources) const {
    MirrorWrite write{.written = columns_, .matched = identity_};
    std::erase_if(write.written,
                  [&](const MirrorColumn& column) { return std::ranges::count(sources, column.source) > 0; });
    if (write.written.empty()) return {};
    write.sql = fmt::format("UPDATE OR FAIL {} SET {}{}", name_, List(write.written, ", ", " = ?"), Where());
    return write;
  }

  std::string Where() const {
    if (identity_.empty()) return "";
    const std::string match = List(identity_, " AND ", key_is_row_id_ ? " = ?" : " IS ?");
    if (table_.key) return " WHERE " + match;
    return fmt::format(" WHERE {0} = (SELECT {0} FROM {1} WHERE {2} LIMIT 1)", RowIdName(table_), name_, match);
  }

  const MirrorTable& table_;
  std::string name_;
  Columns columns_;
  Columns identity_;  // What finds a row: the key with its twins, or without a key every column.
  bool key_is_row_id_ = false;
};

}  // namespace

std::string SqliteName(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string MirrorName(const std::string& view, bool is_next) {
  return is_next ? fmt::format("{}_next_{}", kReservedNamePrefix, view) : view;
}

std::vector<MirrorSchema> DesignMirror(const std::vector<MirrorTable>& tables) {
  CheckTableNames(tables);
  std::vector<MirrorSchema> schemas;
  schemas.reserve(tables.size());
  for (const MirrorTable& table : tables) schemas.push_back(TableDesigner(table).Design());
  return schemas;
}

}  // namespace viewkeeper
