#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/source/postgres.h"
#include "service/source/sql_text.h"
#include "views/catalog/catalog.h"

namespace viewkeeper {

struct TableName {
  std::string schema;
  std::string name;

  std::string Dotted() const { return schema + "." + name; }
  std::string Quoted() const { return QuoteName(schema, name); }

  friend bool operator==(const TableName&, const TableName&) = default;
};

struct SourceColumn {
  std::string name;
  std::string type;  // As Type::Name() spells it. A domain is its base type, and every enum is "enum".
  bool not_null = false;
  bool has_default = false;
};

struct SourceForeignKey {
  Names columns;
  TableName parent;
  Names parent_columns;
};

// A table as the source has it, or as schema files say that it does.
struct SourceTable {
  TableName name;
  std::string oid;  // Empty if it comes from schema files.
  std::vector<SourceColumn> columns;
  Names key;  // The primary key, or else the replica identity index. May be empty.
  std::vector<SourceForeignKey> foreign_keys;

  const SourceColumn* FindColumn(std::string_view column) const;
};

// In name order, without partitions.
using SourceTables = std::vector<SourceTable>;

SourceTables ReadSourceTables(Postgres& source);
SourceTables DeclaredTables(const Catalog& catalog);

const SourceTable* FindTable(const SourceTables& tables, const TableName& name);
// The table that a user means by "name" or "schema.name". Throws a Failure if there is none, or several.
const SourceTable& ResolveTable(const SourceTables& tables, const std::string& text);

// The spelling of SourceColumn::type.
std::string SourceTypeName(const Type& type);

}  // namespace viewkeeper
