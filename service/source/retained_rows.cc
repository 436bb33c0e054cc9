#include "service/source/retained_rows.h"

#include <re2/re2.h>

#include <algorithm>

#include "service/source/sql_text.h"
#include "views/sql/table_mentions.h"

namespace viewkeeper {
namespace {

Names NamesOf(const Table& table, const std::vector<uint32_t>& columns) {
  Names names;
  for (const uint32_t column : columns) names.push_back(table.columns[column].name);
  return names;
}

// `FROM table WHERE` a row is kept, or nothing if all are.
std::string KeptRows(const Catalog& catalog, uint32_t id) {
  const Table& table = catalog.tables[id];
  std::string tests;
  for (const Retention& rule : catalog.retention) {
    if (rule.table == id) tests += fmt::format(" AND ({}\n)", rule.predicate_sql);
  }
  for (const ForeignKey* key : catalog.RetentionKeys(id)) {
    tests += fmt::format(
        " AND (num_nulls({0}) > 0 OR ({0}) IN (SELECT {1} {2}))", ColumnList(NamesOf(table, key->columns)),
        ColumnList(NamesOf(catalog.tables[key->parent], key->parent_columns)), KeptRows(catalog, key->parent));
  }
  return tests.empty() ? "" : fmt::format("FROM {} WHERE true{}", QuoteName(table.schema, table.name), tests);
}

std::optional<uint32_t> TableOf(const Catalog& catalog, const TableMention& mention) {
  std::optional<uint32_t> found;
  for (uint32_t id = 0; id < catalog.tables.size(); ++id) {
    const Table& table = catalog.tables[id];
    const bool fits = mention.schema.empty() ? !found || table.schema == "public" : table.schema == mention.schema;
    if (table.name == mention.name && fits) found = id;
  }
  return found;
}

// The length of a table's name and alias at the start of `text`.
size_t LengthOf(const TableMention& mention, std::string_view text) {
  static const std::string kGap = R"((?:\s|--[^\n]*|/\*.*?\*/)*)";
  static const RE2 kName(fmt::format(R"((?s){0}(?:{1}\.{1}{0})*)", kSqlWord, kGap));
  static const RE2 kAlias(fmt::format(R"((?is){1}(?:as\b{1})?{0})", kSqlWord, kGap));
  re2::StringPiece rest(text.data(), text.size());
  RE2::Consume(&rest, kName);
  if (!mention.alias.empty()) RE2::Consume(&rest, kAlias);
  return text.size() - rest.size();
}

}  // namespace

// A subquery in the table's place would be simpler, but GROUP BY could then no longer rely on its primary key.
std::string OverRetainedRows(const Catalog& catalog, const std::string& select) {
  if (catalog.retention.empty()) return select;
  std::string changed;
  size_t copied = 0;
  for (const TableMention& mention : FindTableMentions(select).OrThrow()) {
    const std::optional<uint32_t> id = TableOf(catalog, mention);
    const std::string kept = id ? KeptRows(catalog, *id) : "";
    if (kept.empty()) continue;
    const Names key = NamesOf(catalog.tables[*id], catalog.tables[*id].key);
    const size_t length = LengthOf(mention, std::string_view(select).substr(mention.offset));
    changed += fmt::format(
        "{}({} JOIN (SELECT) viewkeeper_{} ON ({}) IN (SELECT {} {}))", select.substr(copied, mention.offset - copied),
        select.substr(mention.offset, length), mention.offset,
        ColumnList(key, QuoteName(mention.alias.empty() ? mention.name : mention.alias)), ColumnList(key), kept);
    copied = mention.offset + length;
  }
  return changed + select.substr(copied);
}

}  // namespace viewkeeper
