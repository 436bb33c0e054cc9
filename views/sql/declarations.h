#pragma once

#include <compare>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "views/catalog/catalog.h"
#include "views/sql/statement.h"

namespace viewkeeper::sql {

struct Name {
  std::string schema;  // Empty in a reference that leaves it to the search path.
  std::string name;

  static Name Of(const PgQuery__RangeVar& relation) { return {relation.schemaname, relation.relname}; }
  static Name Of(Nodes parts);

  // The name that an object declared by `statement` gets.
  Name DeclaredBy(const Statement& statement) const;
  // What this reference may stand for in `statement`, in order.
  std::vector<Name> Candidates(const Statement& statement) const;
  bool MayBeBuiltin() const { return schema.empty() || schema == "pg_catalog"; }
  std::string ToString() const { return schema.empty() || schema == "public" ? name : schema + "." + name; }

  friend auto operator<=>(const Name&, const Name&) = default;
};

// The schemas of a search_path setting that can hold declarations. Never empty.
std::vector<std::string> SearchPath(std::vector<std::string> setting);

// The entry of `objects` that `reference` stands for in `statement`, or null.
template <typename Map>
auto* Find(Map& objects, const Name& reference, const Statement& statement) {
  auto found = objects.end();
  for (const Name& candidate : reference.Candidates(statement)) {
    if (found == objects.end()) found = objects.find(candidate);
  }
  return found == objects.end() ? nullptr : &found->second;
}

struct ColumnDecl {
  std::string name;
  Site site;
  const Statement* typed_by = nullptr;        // The statement that holds `typed`.
  const PgQuery__ColumnDef* typed = nullptr;  // Gives the type and collation.
  bool not_null = false;
  bool has_default = false;
  const Node* generated = nullptr;  // In the statement of `site`.
};

// A primary key, a unique constraint or a unique index.
struct KeyDecl {
  std::string name;
  Site site;
  std::vector<std::string> columns;
  std::string index;  // Gives the columns instead, after USING INDEX.
  bool deferrable = false;
};

struct ForeignKeyDecl {
  std::string name;
  Site site;
  std::vector<std::string> columns;
  const PgQuery__Constraint* constraint = nullptr;
};

struct TableDecl {
  std::vector<ColumnDecl> columns;
  std::optional<KeyDecl> primary_key;
  std::vector<KeyDecl> unique_keys;
  std::vector<ForeignKeyDecl> foreign_keys;
  ReplicaIdentity identity = ReplicaIdentity::kDefault;
  KeyDecl identity_index;
  std::optional<Name> partition_of;
  bool partitioned = false;
  bool inherited = false;  // Another table INHERITS from it.
};

struct ViewDecl {
  const Node* query = nullptr;
  std::vector<std::string> column_names;
  std::vector<Site> indexes;  // CREATE INDEX statements.
};

struct Relation {
  enum class Kind : uint8_t { kTable, kView, kMaterializedView };

  Kind kind = Kind::kTable;
  Name name;
  Site site;
  TableDecl table;
  ViewDecl view;
  std::optional<Error> refusal;   // Why no view may read it.
  std::optional<uint32_t> index;  // In Catalog::tables or Catalog::views, once it is there.
  std::vector<Field> served;      // Its columns, if clients read its rows; `index` is then among those relations.

  void RefuseReads(std::string_view because, std::string hint);
};

// Throws, blaming `site`, if the table has no such column.
uint32_t ColumnIndex(const Relation& table, std::string_view column, const Site& site);

struct DomainCheck {
  const Statement* statement = nullptr;
  const PgQuery__Constraint* constraint = nullptr;
};

struct TypeDecl {
  Site site;
  std::shared_ptr<TypeDetail> enumeration;  // Null for a domain.
  const PgQuery__CreateDomainStmt* domain = nullptr;
  std::vector<DomainCheck> checks;
  bool not_null = false;
  bool keeps_name = false;       // A domain that stands in for a type of PostgreSQL's catalog.
  std::optional<Error> refusal;  // Why no view may cast to it.
};

struct FunctionDecl {
  Site site;
  const PgQuery__CreateFunctionStmt* definition = nullptr;
  std::optional<Error> refusal;            // Why no view may call it.
  std::shared_ptr<const Function> native;  // Takes the place of its body.

  std::vector<const PgQuery__FunctionParameter*> Parameters(bool inputs) const;  // Or else the outputs.
};

// What the DDL declares, with types and queries still as they were written. They are resolved when a table or view
// needs them, so the order of files does not matter, and what no view uses cannot fail.
struct Declarations {
  std::vector<std::unique_ptr<Statement>> statements;  // Owns the trees that the other members point into.
  std::map<Name, Relation> relations;
  std::vector<Relation*> in_order;
  std::map<Name, TypeDecl> types;
  std::map<Name, Site> collations;
  std::map<Name, std::vector<FunctionDecl>> functions;
  std::vector<Site> casts;
  std::vector<Site> operators;
  std::vector<std::string> notes;
  std::string missing_relation_hint = "declare it with CREATE TABLE, or give the file that does with --schema";

  // Throws if there is none.
  Relation& GetRelation(const PgQuery__RangeVar& reference, const Statement& statement);
  // Throws if the name is taken, unless `if_not_exists`, which gives null then.
  Relation* AddRelation(Relation::Kind kind, const PgQuery__RangeVar& name, const Statement& statement,
                        bool if_not_exists);
};

// The partitioned table that `relation` is part of, or else itself.
const Relation& RootOf(const Relation& relation, const Declarations& declarations);

}  // namespace viewkeeper::sql
