#include "service/source/source_tables.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace viewkeeper {
namespace {

constexpr const char* kTables = R"(
  SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)')";

constexpr const char* kColumns = R"(
  WITH RECURSIVE typed AS (
    SELECT attrelid, attnum, attname, attnotnull, atthasdef, atttypid AS type, atttypmod AS modifier
    FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attrelid = ANY($1)
    UNION ALL
    SELECT attrelid, attnum, attname, attnotnull, atthasdef, t.typbasetype, t.typtypmod
    FROM typed JOIN pg_type t ON t.oid = typed.type AND t.typtype = 'd')
  SELECT attrelid, attname,
         CASE WHEN t.typtype = 'e' THEN 'enum' WHEN e.typtype = 'e' THEN 'enum[]'
              WHEN e.typtype = 'd' THEN format_type(e.typbasetype, e.typtypmod) || '[]'
              WHEN t.typname = 'citext' THEN 'citext' ELSE format_type(type, modifier) END,
         attnotnull, atthasdef
  FROM typed JOIN pg_type t ON t.oid = typed.type AND t.typtype <> 'd' LEFT JOIN pg_type e ON e.oid = t.typelem
  ORDER BY attrelid, attnum)";

constexpr const char* kKeys = R"(
  SELECT indrelid, attname
  FROM (SELECT DISTINCT ON (indrelid) * FROM pg_index
        WHERE (indisprimary OR indisreplident) AND indrelid = ANY($1) ORDER BY indrelid, indisprimary DESC) i,
       unnest(indkey) WITH ORDINALITY k(number, position), pg_attribute
  WHERE attrelid = indrelid AND attnum = number AND position <= indnkeyatts ORDER BY indrelid, position)";

constexpr const char* kForeignKeys = R"(
  SELECT conrelid, position, confrelid, child.attname, parent.attname
  FROM pg_constraint c, unnest(conkey, confkey) WITH ORDINALITY k(number, parent_number, position),
       pg_attribute child, pg_attribute parent
  WHERE contype = 'f' AND conrelid = ANY($1) AND confrelid = ANY($1)
    AND (child.attrelid, child.attnum) = (conrelid, number)
    AND (parent.attrelid, parent.attnum) = (confrelid, parent_number)
  ORDER BY c.oid, position)";

Names NamesOf(const Table& table, const std::vector<uint32_t>& columns) {
  Names names;
  for (const uint32_t column : columns) names.push_back(table.columns[column].name);
  return names;
}

// Files and a live source must give the same output, whatever order their tables and keys were made in.
SourceTables Sorted(SourceTables tables) {
  std::ranges::sort(tables, {}, [](const SourceTable& table) { return std::tie(table.name.schema, table.name.name); });
  for (SourceTable& table : tables) std::ranges::sort(table.foreign_keys, {}, &SourceForeignKey::columns);
  return tables;
}

}  // namespace

const SourceColumn* SourceTable::FindColumn(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &SourceColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

SourceTables ReadSourceTables(Postgres& source) {
  std::map<std::string, SourceTable> by_oid;
  Names oid_list;
  for (const auto& row : source.Query(kTables)) {
    by_oid[row[0]] = {.name = {row[1], row[2]}, .oid = row[0]};
    oid_list.push_back(row[0]);
  }
  const std::string oids = ArrayText(oid_list);
  for (const auto& row : source.Query(kColumns, {oids})) {
    by_oid[row[0]].columns.push_back(
        {.name = row[1], .type = row[2], .not_null = row[3] == "t", .has_default = row[4] == "t"});
  }
  for (const auto& row : source.Query(kKeys, {oids})) by_oid[row[0]].key.push_back(row[1]);
  for (const auto& row : source.Query(kForeignKeys, {oids})) {
    std::vector<SourceForeignKey>& keys = by_oid[row[0]].foreign_keys;
    if (row[1] == "1") keys.push_back({.parent = by_oid[row[2]].name});
    keys.back().columns.push_back(row[3]);
    keys.back().parent_columns.push_back(row[4]);
  }
  SourceTables tables;
  for (auto& [oid, table] : by_oid) tables.push_back(std::move(table));
  return Sorted(std::move(tables));
}

SourceTables DeclaredTables(const Catalog& catalog) {
  SourceTables tables;
  for (const Table& declared : catalog.tables) {
    SourceTable table{.name = {declared.schema, declared.name}, .key = NamesOf(declared, declared.key)};
    for (const Column& column : declared.columns) {
      table.columns.push_back({column.name, SourceTypeName(column.type), column.not_null, column.has_default});
    }
    for (const ForeignKey& key : declared.foreign_keys) {
      const Table& parent = catalog.tables[key.parent];
      table.foreign_keys.push_back(
          {NamesOf(declared, key.columns), {parent.schema, parent.name}, NamesOf(parent, key.parent_columns)});
    }
    tables.push_back(std::move(table));
  }
  return Sorted(std::move(tables));
}

const SourceTable* FindTable(const SourceTables& tables, const TableName& name) {
  const auto found = std::ranges::find(tables, name, &SourceTable::name);
  return found == tables.end() ? nullptr : &*found;
}

const SourceTable& ResolveTable(const SourceTables& tables, const std::string& text) {
  std::vector<const SourceTable*> similar;
  for (const SourceTable& table : tables) {
    if (table.name.Dotted() == text || table.name == TableName{"public", text}) return table;
    if (absl::EqualsIgnoreCase(table.name.name, text) || absl::EqualsIgnoreCase(table.name.Dotted(), text)) {
      similar.push_back(&table);
    }
  }
  if (similar.size() == 1) return *similar[0];
  if (similar.empty()) {
    Throw(MakeError(sqlstate::kUndefinedTable, "there is no table {}", text)
              .WithHint("name a table of the source or of the schema files, as TABLE or SCHEMA.TABLE"));
  }
  Throw(MakeError(sqlstate::kUndefinedTable, "several tables are called {}", text)
            .WithHint(fmt::format("write {} or {}", similar[0]->name.Dotted(), similar[1]->name.Dotted())));
}

std::string SourceTypeName(const Type& type) {
  if (type.id == TypeId::kEnum) return type.is_array ? "enum[]" : "enum";
  return type.Name();
}

}  // namespace viewkeeper
