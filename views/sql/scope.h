#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/catalog/query.h"
#include "views/sql/statement.h"

namespace viewkeeper::sql {

struct NamedColumn {
  std::string name;
  ExprPtr value;
  std::string table;       // The name of its FROM item, for messages.
  bool generated = false;  // `value` need not be NULL when the row's stored columns are.
  bool hidden = false;     // Added to its table after the view was declared.
  ExprPtr presence;        // As in FromName.
};

// A FROM item that can qualify a column.
struct FromName {
  std::string name;
  std::string schema;    // Set if `name` is the relation's own.
  std::string relation;  // Its own name, whatever its alias.
  std::vector<NamedColumn> columns;
  ExprPtr presence;       // A column that is NULL only where an outer join found no row. Null if none is known.
  bool optional = false;  // On the nullable side of an outer join.
  bool scalar = false;    // A function of one value, which its name stands for too.
};

struct Namespace {
  std::vector<FromName> items;
  std::vector<NamedColumn> columns;  // What `*` and unqualified names see.
};

// A part of a FROM clause.
struct Joined {
  std::vector<Source> sources;
  std::vector<ExprPtr> where;
  Namespace names;
};

// A draft query (see finish.h) and the names of its outputs.
struct BoundQuery {
  Query query;
  std::vector<std::string> names;
};

struct WithQuery {
  enum class State : uint8_t { kWaiting, kBinding, kRecursing, kBound };

  const PgQuery__CommonTableExpr* definition = nullptr;
  State state = State::kWaiting;
  BoundQuery bound;  // While recursing, the term that the recursion starts from.
  uint32_t recursion = 0;
  bool refers_to_itself = false;
};

// The part of a SELECT being bound, and what may be called in it.
struct Clause {
  std::string_view name;
  bool aggregates = false;
  bool windows = false;
  bool sets = false;
};

// GROUPING(args), whose result is in `slot`.
struct GroupingCall {
  std::vector<ExprPtr> args;
  Slot slot = 0;
  Site site;
};

// A set-returning function in a select list. Those of one `round` run side by side, on the results of earlier rounds.
struct SetCall {
  Source source;
  size_t round = 0;
  Site site;
};

// A table in FROM, whose columns all follow from its primary key.
struct KeyedColumns {
  std::vector<ExprPtr> key;
  std::vector<ExprPtr> all;
};

// The names that one SELECT, WITH clause or function call brings in, and the calls that its expressions leave for
// later stages. Such a call is bound as a column that reads its result.
struct Scope {
  Scope* outer = nullptr;
  Namespace names;
  std::map<std::string, WithQuery, std::less<>> with;
  FromName parameters;  // Of a function, under its name.
  Clause clause;
  bool in_subquery = false;  // It is binding a subquery of an expression.
  size_t references = 0;     // To its columns, so far.

  Nodes window_definitions;
  std::vector<KeyedColumns> keyed;
  std::vector<AggregateCall> aggregates;
  std::vector<GroupingCall> groupings;
  std::vector<Windowing> windows;
  std::vector<SetCall> sets;
  std::vector<std::pair<const Node*, ExprPtr>> subqueries;  // And calls that hold one. Later clauses may repeat them.

  const FromName& Parameters() const { return outer == nullptr ? parameters : outer->Parameters(); }
};

}  // namespace viewkeeper::sql
