#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "views/catalog/query.h"
#include "views/value/conventions.h"
#include "views/value/type.h"

namespace viewkeeper {

struct Column {
  std::string name;
  Type type;
  bool not_null = false;
  bool has_default = false;
  bool generated = false;  // The stream leaves it out, so queries compute it and never read its slot.
};

struct ForeignKey {
  std::vector<uint32_t> columns;
  uint32_t parent = 0;  // Index in Catalog::tables.
  std::vector<uint32_t> parent_columns;
  bool cascades = false;  // ON DELETE CASCADE.
};

enum class ReplicaIdentity : uint8_t { kDefault, kFull, kIndex, kNothing };

struct Table {
  std::string schema;  // "public" unless the DDL names another.
  std::string name;
  std::vector<Column> columns;
  std::vector<uint32_t> key;  // The primary key, or else the replica identity index. Never empty if a view reads it.
  std::vector<ForeignKey> foreign_keys;
  ReplicaIdentity replica_identity = ReplicaIdentity::kDefault;
  std::vector<std::string> partitions;  // "schema.name" of each partition at any depth; their events are this table's.
  std::string place;                    // "file:line:column" of its declaration.

  std::string QualifiedName() const { return schema + "." + name; }
};

struct IndexColumn {
  uint32_t column = 0;
  SortOrder order;

  friend bool operator==(const IndexColumn&, const IndexColumn&) = default;
};

struct ViewIndex {
  std::string name;
  std::vector<IndexColumn> columns;
};

struct View {
  std::string name;
  std::vector<Field> columns;
  QueryPtr query;
  Slot slot_count = 0;  // The query's slots are all below this.
  // The first unique index on bare columns with no WHERE. Without one, the planner derives a key if it can.
  std::optional<std::vector<uint32_t>> declared_key;
  std::vector<ViewIndex> indexes;  // The other usable indexes. A partial one is kept whole.
  std::string select_sql;          // The defining SELECT, for running on the source.
  std::string place;
};

// From --retain: only the rows of `table` for which the predicate holds are kept, and the rows that refer to them.
struct Retention {
  uint32_t table = 0;
  ExprPtr predicate;  // Slot N is the table's column N. It may read the clock, but has no subquery.
  std::string predicate_sql;
};

// What the schema files declare.
struct Catalog {
  std::vector<Table> tables;
  std::vector<View> views;  // The materialized ones, each after those it reads.
  // Each CREATE VIEW, as a name and its SELECT, after those it reads. They are inlined where they are used.
  std::vector<std::pair<std::string, std::string>> named_queries;
  std::vector<std::string> notes;    // Things passed over that a user may have expected to matter, with their places.
  std::vector<Retention> retention;  // At most one for each table.
  Conventions conventions;

  // The table's foreign keys that lead, without a circle, to a table with a retention predicate. A row is retained only
  // while the rows that these refer to are.
  std::vector<const ForeignKey*> RetentionKeys(uint32_t table) const;
};

}  // namespace viewkeeper
