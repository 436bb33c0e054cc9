#include "views/sql/tables.h"

#include <algorithm>

#include "views/sql/diagnostics.h"
#include "views/sql/type_names.h"

namespace viewkeeper::sql {
namespace {

std::vector<uint32_t> ColumnIndexes(const Relation& table, const std::vector<std::string>& names, const Site& site) {
  std::vector<uint32_t> indexes;
  for (const std::string& name : names) {
    const uint32_t index = ColumnIndex(table, name, site);
    if (std::ranges::find(indexes, index) != indexes.end()) {
      site.Fail(sqlstate::kDuplicateColumn, fmt::format("column {} appears twice in the key", name),
                "list each column once");
    }
    indexes.push_back(index);
  }
  return indexes;
}

std::vector<uint32_t> KeyColumns(const Relation& relation, const KeyDecl& key) {
  if (key.index.empty()) return ColumnIndexes(relation, key.columns, key.site);
  std::vector<KeyDecl> indexes = relation.table.unique_keys;
  if (relation.table.primary_key) indexes.push_back(*relation.table.primary_key);
  // A constraint made from an index gives the index its name.
  std::string wanted = key.index;
  for (const KeyDecl& index : indexes) {
    if (index.name == key.index && !index.index.empty()) wanted = index.index;
  }
  std::vector<std::string> names;
  for (const KeyDecl& index : indexes) {
    if (index.name == wanted && index.index.empty()) return ColumnIndexes(relation, index.columns, index.site);
    names.push_back(index.name);
  }
  key.site.Fail(sqlstate::kUndefinedObject,
                fmt::format("table {} has no unique index {}", relation.name.ToString(), key.index),
                Suggest(key.index, names, "declare it with CREATE UNIQUE INDEX, on bare columns and with no WHERE"));
}

void ResolveKey(Relation& relation, Table& table) {
  const TableDecl& declared = relation.table;
  if (declared.identity == ReplicaIdentity::kIndex) {
    table.key = KeyColumns(relation, declared.identity_index);
    for (const uint32_t column : table.key) {
      if (table.columns[column].not_null || declared.primary_key) continue;
      declared.identity_index.site.Fail(
          sqlstate::kWrongObjectType,
          fmt::format("the replica identity has the nullable column {}", table.columns[column].name),
          "declare the column NOT NULL");
    }
  }
  if (declared.primary_key) table.key = KeyColumns(relation, *declared.primary_key);
  if (table.key.empty()) {
    relation.RefuseReads("has no primary key", "add one, or a unique index named by REPLICA IDENTITY USING INDEX");
  } else if (declared.primary_key && declared.primary_key->deferrable) {
    relation.RefuseReads("has a DEFERRABLE primary key, so two of its rows may share a key within a transaction",
                         "make the primary key NOT DEFERRABLE");
  }
  for (const uint32_t index : table.key) {
    Column& column = table.columns[index];
    column.not_null = true;
    if (column.generated) {
      relation.RefuseReads(fmt::format("has the generated column {} in its key, which is not streamed", column.name),
                           "give it a primary key of ordinary columns");
    } else if (column.type.id == TypeId::kUnsupported) {
      relation.RefuseReads(fmt::format("has a key of type {}, which is not supported", column.type.Name()),
                           "give it a primary key of another type");
    }
  }
}

Table ResolveTable(Relation& relation, const TypeNames& types) {
  Table table{.schema = relation.name.schema,
              .name = relation.name.name,
              .replica_identity = relation.table.identity,
              .place = relation.site.Place()};
  for (const ColumnDecl& column : relation.table.columns) {
    table.columns.push_back({.name = column.name,
                             .type = types.ResolveColumn(*column.typed, *column.typed_by),
                             .not_null = column.not_null,
                             .has_default = column.has_default,
                             .generated = column.generated != nullptr});
  }
  ResolveKey(relation, table);
  return table;
}

void ResolveForeignKey(const Relation& child, const ForeignKeyDecl& key, const Declarations& declarations,
                       Catalog& catalog) {
  const PgQuery__Constraint& constraint = *key.constraint;
  const Name name = Name::Of(*constraint.pktable);
  const Relation* parent = Find(declarations.relations, name, *key.site.statement);
  if (parent == nullptr || !parent->index) {
    // A dump of some tables keeps their references to the rest.
    catalog.notes.push_back(
        fmt::format("{}: the foreign key to {} is passed over, since that is not a source table here", key.site.Place(),
                    name.ToString()));
    return;
  }
  ForeignKey resolved{.columns = ColumnIndexes(child, key.columns, key.site),
                      .parent = *parent->index,
                      .parent_columns = ColumnIndexes(*parent, Strings(PG_LIST(constraint, pk_attrs)), key.site),
                      .cascades = *constraint.fk_del_action == 'c'};
  if (resolved.parent_columns.empty() && parent->table.primary_key) {
    resolved.parent_columns = catalog.tables[resolved.parent].key;
  }
  if (resolved.parent_columns.size() != resolved.columns.size()) {
    key.site.Fail("42830", fmt::format("the foreign key does not match a key of table {}", name.ToString()),
                  "name as many referenced columns as referencing ones");
  }
  catalog.tables[*child.index].foreign_keys.push_back(std::move(resolved));
}

}  // namespace

void ResolveTables(Declarations& declarations, Catalog& catalog) {
  const TypeNames types(declarations, catalog.conventions);
  std::vector<const Relation*> tables;
  for (Relation* relation : declarations.in_order) {
    if (relation->kind != Relation::Kind::kTable || relation->table.partition_of || relation->refusal) continue;
    relation->index = static_cast<uint32_t>(catalog.tables.size());
    catalog.tables.push_back(ResolveTable(*relation, types));
    tables.push_back(relation);
  }
  for (Relation* relation : declarations.in_order) {
    if (!relation->table.partition_of) continue;
    Relation& root = declarations.relations.at(RootOf(*relation, declarations).name);
    if (root.index) catalog.tables[*root.index].partitions.push_back(relation->name.schema + "." + relation->name.name);
    if (relation->refusal) root.refusal = relation->refusal;
    relation->RefuseReads("is a partition", fmt::format("read {} with a WHERE clause", root.name.ToString()));
  }
  for (const Relation* table : tables) {
    for (const ForeignKeyDecl& key : table->table.foreign_keys) ResolveForeignKey(*table, key, declarations, catalog);
  }
}

}  // namespace viewkeeper::sql
