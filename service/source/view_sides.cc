#include "service/source/view_sides.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "service/source/sql_text.h"
#include "views/value/json.h"
#include "views/value/json_form.h"
#include "views/value/row_codec.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

constexpr size_t kShownBytesMax = 100;
constexpr size_t kShownBeforeDifference = 30;
constexpr char kErrorMark = '\0';  // No cell is empty, so no row starts with it.

// A long value is shown from shortly before the byte `focus`.
std::string Excerpt(std::string_view text, size_t focus = 0) {
  if (text.size() <= kShownBytesMax) return std::string(text);
  const auto character_at = [&](size_t position) {
    while (position < text.size() && (text[position] & 0xc0) == 0x80) ++position;
    return std::min(position, text.size());
  };
  const size_t start = character_at(focus - std::min(focus, kShownBeforeDifference));
  const size_t end = character_at(start + kShownBytesMax);
  return fmt::format("{}{}{}", start > 0 ? "..." : "", text.substr(start, end - start), end < text.size() ? "..." : "");
}

}  // namespace

ViewSides::ViewSides(size_t index, ViewInfo info, Conventions conventions, std::string query)
    : index_(index), info_(std::move(info)), conventions_(std::move(conventions)), query_(std::move(query)) {}

// A condition on each key column alone, since PostgreSQL can push those into the view and use its indexes.
std::string ViewSides::Filter(Keys keys) const {
  if (keys.empty() || !info_.key) return "true";
  std::vector<Names> texts(info_.key->size());
  std::vector<bool> has_null(texts.size());
  std::vector<Value> values;
  for (const std::string& key : keys) {
    DecodeRow(key, values);
    for (size_t i = 0; i < texts.size(); ++i) {
      if (values[i].is_null()) {
        has_null[i] = true;
      } else {
        AppendText(info_.columns[(*info_.key)[i]].type, values[i], conventions_, texts[i].emplace_back());
      }
    }
  }
  std::string filter = "true";
  for (size_t i = 0; i < texts.size(); ++i) {
    const uint32_t column = (*info_.key)[i];
    const Type& type = info_.columns[column].type;
    if (type.is_array || type.id == TypeId::kRecord) continue;
    filter += fmt::format(" AND (c{} = ANY({}){})", column, QuoteLiteral(ArrayText(texts[i])),
                          has_null[i] ? fmt::format(" OR c{} IS NULL", column) : "");
  }
  return filter;
}

void ViewSides::ReadSource(Postgres& source, Keys keys, Visitor visit) const {
  const std::vector<uint32_t> key_columns = info_.key.value_or(std::vector<uint32_t>());
  Names aliases;
  Names outputs;
  for (size_t i = 0; i < info_.columns.size(); ++i) {
    aliases.push_back(fmt::format("c{}", i));
    outputs.push_back(fmt::format("coalesce(to_jsonb(c{})::text, 'null')", i));
  }
  // format() gives the output function's text, which a cast does not for every type.
  for (const uint32_t column : key_columns) {
    outputs.push_back(fmt::format("CASE WHEN num_nonnulls(c{0}) = 1 THEN format('%s', c{0}) END", column));
  }
  Arena arena;
  std::string key;
  std::string cells;
  const auto on_row = [&](Postgres::BinaryRow fields) {
    key.clear();
    cells.clear();
    arena.Reset();
    for (const auto& field : fields.first(aliases.size())) AppendSized(field.value_or(""), cells);
    for (size_t i = 0; i < key_columns.size(); ++i) {
      const auto& text = fields[aliases.size() + i];
      AppendValue(text ? ParseText(info_.columns[key_columns[i]].type, *text, conventions_, arena) : Value(), key);
    }
    visit(info_.key ? key : cells, cells);
  };
  source.Copy(fmt::format("SELECT {} FROM ({}) v ({}) WHERE {}", absl::StrJoin(outputs, ", "), query_,
                          absl::StrJoin(aliases, ", "), Filter(keys)),
              on_row);
}

void ViewSides::AppendCells(RowView row, std::string& cells) const {
  std::string json;
  std::string jsonb;
  for (size_t i = 0; i < row.size(); ++i) {
    json.clear();
    jsonb.clear();
    AppendJson(info_.columns[i].type, row[i], conventions_, json);
    AppendJsonb(json, jsonb);
    AppendSized(jsonb, cells);
  }
}

int64_t ViewSides::ReadStore(ViewReader& store, Keys keys, Visitor visit) const {
  std::string key;
  std::string cells;
  const auto on_row = [&](RowView row) {
    key.clear();
    cells.clear();
    AppendCells(row, cells);
    if (!info_.key) return visit(cells, cells);
    for (const uint32_t column : *info_.key) AppendValue(row[column], key);
    visit(key, cells);
  };
  int64_t errors = 0;
  if (keys.empty() || !info_.key) {
    store.Dump(index_, on_row, [&](const Error&) { ++errors; }).OrThrow();
    return errors;
  }
  std::vector<Value> values;
  for (const std::string& wanted : keys) {
    DecodeRow(wanted, values);
    const Result<bool> found = store.Get(index_, values, on_row);
    if (found.ok()) continue;
    const std::string& code = found.error().sqlstate;
    if (code == sqlstate::kIo || code == sqlstate::kCorruption) Throw(found.error());
    visit(wanted, kErrorMark + found.error().message);
  }
  return errors;
}

std::string ViewSides::DescribeKey(std::string_view key) const {
  Names parts;
  if (!info_.key) {
    ByteReader cells(key);
    for (const Field& column : info_.columns) parts.push_back(column.name + "=" + Excerpt(cells.Sized()));
    return absl::StrJoin(parts, ", ");
  }
  std::vector<Value> values;
  DecodeRow(key, values);
  for (size_t i = 0; i < values.size(); ++i) {
    const Field& column = info_.columns[(*info_.key)[i]];
    AppendJson(column.type, values[i], conventions_, parts.emplace_back(column.name + "="));
  }
  return parts.empty() ? "(its one row)" : absl::StrJoin(parts, ", ");
}

std::string ViewSides::DescribeDifference(std::string_view source_cells, std::string_view store_cells) const {
  if (store_cells.empty()) return "missing from the store";
  if (store_cells[0] == kErrorMark) return fmt::format("the store has an error: {}", store_cells.substr(1));
  if (source_cells.empty()) return "not in the source";
  ByteReader source(source_cells);
  ByteReader store(store_cells);
  Names parts;
  for (const Field& column : info_.columns) {
    const std::string_view theirs = source.Sized();
    const std::string_view ours = store.Sized();
    if (theirs == ours) continue;
    const size_t focus = std::ranges::mismatch(theirs, ours).in1 - theirs.begin();
    parts.push_back(fmt::format("{} is {} in the source and {} in the store", column.name, Excerpt(theirs, focus),
                                Excerpt(ours, focus)));
  }
  return parts.empty() ? "occurs a different number of times" : absl::StrJoin(parts, "; ");
}

}  // namespace viewkeeper
