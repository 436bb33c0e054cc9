#include "views/store/sqlite/mirror.h"

#include <algorithm>

#include "views/store/sqlite/entry_table.h"
#include "views/store/sqlite/mirror_schema.h"

namespace viewkeeper {
namespace {

constexpr int kRowsPerSweep = 2048;

class PreparedWrite {
 public:
  PreparedWrite(SqliteConnection& connection, MirrorWrite write)
      : write_(std::move(write)), buffers_(write_.written.size() + write_.matched.size()) {
    if (!write_.sql.empty()) statement_ = connection.Prepare(write_.sql);
  }

  // False if there was nothing to write.
  bool Run(RowView before, RowView after, const Conventions& conventions) {
    if (write_.sql.empty()) return false;
    int bound = 0;
    const auto bind = [&](const std::vector<MirrorColumn>& columns, RowView row) {
      for (const MirrorColumn& column : columns) {
        column.Bind(row[column.source], conventions, statement_, bound + 1, buffers_[bound]);
        ++bound;
      }
    };
    bind(write_.written, after);
    bind(write_.matched, before);
    statement_.Run();
    return true;
  }

 private:
  MirrorWrite write_;
  std::vector<std::string> buffers_;  // One for each parameter.
  SqliteStatement statement_;
};

struct PreparedTable {
  std::string name;
  PreparedWrite insert;
  PreparedWrite remove;
  PreparedWrite update;
  PreparedWrite update_unindexed;
  std::vector<uint32_t> indexed;
  Conventions conventions;

  PreparedWrite& Choose(RowView before, RowView after) {
    if (before.empty()) return insert;
    if (after.empty()) return remove;
    const auto is_unchanged = [&](uint32_t column) { return before[column].IdenticalTo(after[column]); };
    return std::ranges::all_of(indexed, is_unchanged) ? update_unindexed : update;
  }
};

class SqliteMirror final : public ViewMirror {
 public:
  SqliteMirror(SqliteConnection& connection, WriteLatch& latch) : connection_(connection), latch_(latch) {}

  Status Declare(const std::vector<MirrorTable>& tables, const Conventions& conventions) override {
    return latch_.Run([&] {
      const bool adds = std::ranges::all_of(tables, &MirrorTable::is_next);
      if (!adds) tables_.clear();
      for (const MirrorSchema& schema : DesignMirror(tables)) {
        CreateIfAbsent(schema);
        tables_.push_back({schema.name,
                           {connection_, schema.insert},
                           {connection_, schema.remove},
                           {connection_, schema.update},
                           {connection_, schema.update_unindexed},
                           schema.indexed,
                           conventions});
      }
    });
  }

  Status Replace(size_t table, RowView before, RowView after) override {
    return latch_.Run([&] {
      PreparedTable& target = tables_[table];
      if (target.Choose(before, after).Run(before, after, target.conventions) && connection_.rows_changed() != 1) {
        Throw(
            MakeError(sqlstate::kCorruption, "table {} in {} no longer matches its view", target.name,
                      connection_.path())
                .WithHint("no other program may write to this file; delete the data folder and read the topics again"));
      }
    });
  }

  Status Check(const std::vector<MirrorTable>& tables) override {
    return Catch([&] { DesignMirror(tables); });
  }

  Result<bool> HasNext(const std::string& view) override {
    return Catch([&] { return DefinitionOf(MirrorName(view, true)).has_value(); });
  }

  Status Retire(const std::string& view, bool is_next) override {
    return latch_.Run([&] {
      const std::string name = MirrorName(view, is_next);
      if (DefinitionOf(name)) Rename(name, UnusedName(RetiredPrefix()));
    });
  }

  Status Promote(const std::string& view) override {
    return latch_.Run([&] { Rename(MirrorName(view, true), view); });
  }

  // Dropping a large table at once would hold the applying up.
  Result<bool> Sweep() override {
    std::string name;
    RETURN_IF_ERROR(latch_.Run([&] {
      name = connection_.QueryText(
          fmt::format("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '{}*'", RetiredPrefix()));
      if (name.empty()) return;
      // Columns may hide some of the row id's names, and in a view with a key all of them.
      const std::string row_id =
          connection_.QueryText(fmt::format("SELECT column1 FROM (VALUES ('rowid'), ('_rowid_'), ('oid')) "
                                            "WHERE column1 NOT IN (SELECT lower(name) FROM pragma_table_info('{}'))",
                                            name));
      if (!row_id.empty()) {
        connection_.Execute(
            fmt::format("DELETE FROM {0} WHERE {1} IN (SELECT {1} FROM {0} LIMIT {2})", name, row_id, kRowsPerSweep));
        if (connection_.rows_changed() == kRowsPerSweep) return;
      }
      connection_.Execute("DROP TABLE " + name);
    }));
    return !name.empty();
  }

 private:
  static std::string RetiredPrefix() { return fmt::format("{}_retired", kReservedNamePrefix); }

  std::optional<std::string> DefinitionOf(const std::string& name) {
    SqliteStatement find = connection_.Prepare("SELECT sql FROM sqlite_master WHERE name = ?1 COLLATE NOCASE");
    find.BindText(1, name);
    return find.Step() ? std::optional(std::string(find.Bytes(0))) : std::nullopt;
  }

  // SQLite cannot rename an index, so those of a view's old and new tables must differ in name from the start.
  std::string UnusedName(const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; DefinitionOf(name); ++number) name = fmt::format("{}_{}", wanted, number);
    return name;
  }

  void Rename(const std::string& from, const std::string& to) {
    tables_.clear();
    connection_.Execute(fmt::format("ALTER TABLE {} RENAME TO {}", SqliteName(from), SqliteName(to)));
  }

  void CreateIfAbsent(const MirrorSchema& table) {
    if (const std::optional<std::string> found = DefinitionOf(table.name)) {
      if (*found == table.create) return;
      Throw(MakeError(sqlstate::kWrongState, "{} in {} was made for another schema", table.name, connection_.path())
                .WithHint("give --data a new folder"));
    }
    connection_.Execute(table.create);
    for (const MirrorSchema::Index& index : table.indexes) {
      connection_.Execute(fmt::format("CREATE {}INDEX {} ON {} ({})", index.is_unique ? "UNIQUE " : "",
                                      SqliteName(UnusedName(index.name)), SqliteName(table.name), index.columns));
    }
  }

  SqliteConnection& connection_;
  WriteLatch& latch_;
  std::vector<PreparedTable> tables_;
};

}  // namespace

std::unique_ptr<ViewMirror> MakeSqliteMirror(SqliteConnection& connection, WriteLatch& latch) {
  return std::make_unique<SqliteMirror>(connection, latch);
}

}  // namespace viewkeeper
