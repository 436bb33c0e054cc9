#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "views/catalog/catalog.h"
#include "views/expr/resolve.h"
#include "views/sql/declarations.h"
#include "views/sql/diagnostics.h"
#include "views/sql/rewriter.h"
#include "views/sql/scope.h"
#include "views/sql/type_names.h"

namespace viewkeeper::sql {

struct ClientSelect;

// Resolves the names and types of queries as PostgreSQL does, and lowers them to the forms of query.h. Each group of
// methods is defined in the file named above it. All of them throw a Failure on SQL that is wrong or not supported.
class Binder {
 public:
  // Requires: the catalog's tables are resolved.
  Binder(Declarations& declarations, Catalog& catalog);

  // Adds the materialized view to the catalog, after any that it reads.
  void AddView(Relation& view);
  // Binds the WHERE clause of `statement`, a SELECT from one table.
  Retention BindRetention(const Statement& statement);
  // Binds a client's SELECT, and fills in `result`. A parameter of unknown type gets the one that its first use asks
  // for, and the query is then fit only to be bound again. `values` is as in ClientRequest. Requires: a new Binder.
  void BindForClient(const Statement& statement, const Node& select, RowView values, ClientSelect& result);

 private:
  // What the user of a condition tells apart. Treating NULL as one of the others makes IN and ALL cheaper.
  enum class Truth : uint8_t { kExact, kNullAsFalse, kNullAsTrue };

  // How a SELECT's result is used.
  struct Use {
    bool ordered = true;         // Otherwise an ORDER BY with no LIMIT is dropped.
    bool keeps_unknown = false;  // Otherwise a quoted literal in the select list becomes text.
  };

  struct Target {
    std::string name;
    ExprPtr value;
    Site site;
  };

  // The expressions of a SELECT that are evaluated after grouping.
  struct Projection {
    std::vector<Target> targets;
    std::vector<ExprPtr> having;
    std::vector<SortKey> order;
    std::vector<SortKey> distinct_on;
  };

  // The inputs of a UNION ALL, whose outputs have the same types.
  struct Branches {
    std::vector<Query> queries;
    std::vector<std::string> names;
  };

  struct Reference {
    ExprPtr value;  // Keeps the address, by which references are found, from being used again.
    Site site;
    std::string name;
  };

  struct Argument {
    std::string name;  // Empty if it is given by position.
    ExprPtr value;
  };

  struct InlinedCall {
    const FunctionDecl* function = nullptr;
    std::vector<ExprPtr> args;  // One for each parameter; null where its default applies.
  };

  using GroupingSets = std::vector<std::vector<size_t>>;  // Each holds sorted indexes of keys.
  class GroupedReads;

  // binder.cc: views, slots and the nesting of queries.
  const BoundQuery& BindView(Relation& view, const Site& use);
  void Materialize(Relation& view, const BoundQuery& bound);
  void Rename(std::vector<std::string>& names, const std::vector<std::string>& aliases, std::string_view owner);
  ExprPtr BindConstantExpr(const Node& node, Scope& scope, std::string_view clause);
  ExprPtr Fold(const ExprPtr& constant) const;
  ExprPtr NewColumn(Type type, bool not_null = false);
  bool IsNotNull(const Expr& value) const;
  Source SourceOf(std::vector<Query> queries);
  Query NestOutputs(Query query);
  Query NestSlots(Query query);
  ExprPtr Settle(ExprPtr value) const;
  ExprPtr Convert(ExprPtr value, const Type& type, CastContext context) const;
  void CheckReadable(const ExprPtr& value, const Site& site) const;
  ExprPtr Comparable(ExprPtr value, const Site& site) const;
  std::optional<int64_t> BindCount(const Node* node, Scope& scope, std::string_view clause);
  Site At(int location) const { return location < 0 ? site_ : Site{site_.statement, location}; }
  Site At(const Node& node) const { return At(LocationOf(node)); }

  // bind_client.cc: what only a client's SELECT has.
  void RefuseWrite(std::string_view what) const;
  ExprPtr BindParameter(int32_t number, const Scope& scope);
  void InferParameters(Query query);
  ExprPtr CallSystem(const std::string& name, const std::vector<ExprPtr>& args);
  ExprPtr ApplyTypeFunction(const Type& type, std::string_view role, const ExprPtr& value);
  ExprPtr BindSystemSetCall(const Name& name, const std::vector<Argument>& args, Scope& scope);

  // bind_select.cc
  BoundQuery BindSelect(const PgQuery__SelectStmt& select, Scope* outer, Use use);
  BoundQuery BindSubselect(const Node& node, Scope* outer, Use use);
  std::vector<Target> BindTargets(Nodes list, Scope& scope);
  const Target* FindTarget(const Node& node, const std::vector<Target>& targets, std::string_view clause) const;
  SortKey BindSortKey(const PgQuery__SortBy& sort, ExprPtr value) const;
  void BindOrdering(const PgQuery__SelectStmt& select, Scope& scope, Projection& projection);
  void AddSetCalls(Query& query, std::vector<SetCall> calls);
  void AddDistinct(Query& query, std::vector<SortKey>& order);
  void AddPick(Query& query, Pick pick);
  void AddLimitWithTies(Query& query, std::vector<SortKey> order, int64_t offset, int64_t limit, Use use);
  void AddLimit(const PgQuery__SelectStmt& select, Scope& scope, Query& query, Pick pick, Use use);

  // bind_set_operation.cc: UNION, INTERSECT, EXCEPT, VALUES and WITH.
  Query BindCombined(const PgQuery__SelectStmt& select, Scope& scope, std::vector<std::string>& names);
  Branches BindBranches(const PgQuery__SelectStmt& select, Scope& scope);
  Branches BindValues(const PgQuery__SelectStmt& select, Scope& scope);
  void Unify(std::vector<Query>& queries, std::string_view construct);
  Query CountSides(const PgQuery__SelectStmt& select, std::vector<Query> queries, size_t left_count);
  void BindWith(const PgQuery__WithClause& with, Scope& scope);
  void BindWithQuery(WithQuery& entry, Scope& scope, bool recursive);
  void BindRecursion(WithQuery& entry, Scope& scope);
  std::optional<BoundQuery> FindWithQuery(std::string_view name, Scope& scope);

  // bind_from.cc
  Joined BindFrom(Nodes list, Scope& scope);
  Joined BindFromItem(const Node& node, Scope& scope, const Namespace& before);
  Joined BindRelation(const PgQuery__RangeVar& reference, Scope& scope);
  Joined BindTable(const Relation& relation, Scope& scope);
  ExprPtr BindNullRow(const PgQuery__TypeName& name);
  void BindGeneratedColumns(const Relation& relation, FromName& item);
  Joined FromQuery(BoundQuery bound);
  Joined FromSource(Source source, const std::vector<std::string>& names) const;
  void SetAlias(Joined& joined, const std::string& name, const PgQuery__Alias* alias);

  // bind_join.cc
  Joined BindJoin(const PgQuery__JoinExpr& join, Scope& scope, const Namespace& before);
  std::vector<NamedColumn> BindUsing(const PgQuery__JoinExpr& join, Joined& left, Joined& right,
                                     std::vector<ExprPtr>& on);
  void MakeOptional(Joined& side, const std::vector<ExprPtr>& on);
  void LeftJoin(Joined& left, Joined right, std::vector<ExprPtr> on);
  void FullJoin(Joined& left, Joined right, const std::vector<ExprPtr>& on);
  void Extend(Namespace& names, Namespace more) const;

  // bind_column.cc
  ExprPtr BindColumn(const PgQuery__ColumnRef& reference, Scope& scope);
  ExprPtr FindColumn(const std::string& name, Scope& scope, const Site& site);
  const FromName& GetItem(std::span<const std::string> qualifier, Scope& scope, const Site& site);
  std::optional<std::vector<Target>> ExpandStar(const Node& node, Scope& scope);
  ExprPtr Refer(const NamedColumn& column, const Site& site);
  ExprPtr WholeRow(const FromName& item, const Site& site);
  std::vector<ExprPtr> BindRowItems(const Node& node, Scope& scope);
  ExprPtr SelectField(const ExprPtr& record, const std::string& name) const;
  ExprPtr BindSubscript(const ExprPtr& value, const PgQuery__AIndices& indices, Scope& scope);
  ExprPtr BindIndirection(const PgQuery__AIndirection& indirection, size_t steps, Scope& scope);

  // bind_grouping.cc
  void BindGrouping(const PgQuery__SelectStmt& select, Scope& scope, Query& query, Projection& projection);
  GroupingSets BindGroupItem(const Node& node, Scope& scope, const Projection& projection, std::vector<GroupKey>& keys);
  size_t BindGroupKey(const Node& node, Scope& scope, const Projection& projection, std::vector<GroupKey>& keys);
  void AddGroupedSetCalls(Scope& scope, Query& query, const std::vector<GroupKey>& keys);
  Query UniteGroupingSets(const Query& input, const Grouping& all, const GroupingSets& sets, const Scope& scope);

  // bind_aggregate.cc
  void CheckReadsNoCall(const ExprPtr& value, const Scope& scope, const Site& site, std::string_view clause);
  ExprPtr BindAggregate(const PgQuery__FuncCall& call, Scope& scope);
  ExprPtr BindGroupingCall(const PgQuery__GroupingFunc& call, Scope& scope);
  ExprPtr BindFilter(const PgQuery__FuncCall& call, Scope& scope);

  // bind_window.cc
  ExprPtr BindWindowCall(const PgQuery__FuncCall& call, Scope& scope);
  Type ResolveWindowCall(const PgQuery__FuncCall& call, Scope& scope, WindowCall& bound);
  Windowing BindWindow(const PgQuery__WindowDef& window, Scope& scope);
  WindowFrame BindFrame(const PgQuery__WindowDef& window, const std::vector<SortKey>& order, Scope& scope);
  FrameBound BindFrameOffset(const Node& node, bool preceding, const std::vector<SortKey>& order,
                             WindowFrame::Mode mode, Scope& scope);

  // bind_expression.cc
  ExprPtr BindExpr(const Node& node, Scope& scope, Truth truth = Truth::kExact);
  ExprPtr BindRepeatable(const Node& node, Scope& scope);
  ExprPtr BindNode(const Node& node, Scope& scope, Truth truth);
  std::vector<ExprPtr> BindExprs(Nodes nodes, Scope& scope);
  ExprPtr BindCondition(const Node& node, Scope& scope, std::string_view construct, Truth truth = Truth::kNullAsFalse);
  std::vector<ExprPtr> BindConjuncts(const Node* node, Scope& scope, Clause clause);
  std::vector<ExprPtr> Conjuncts(const ExprPtr& condition) const;
  static Truth UnderNot(Truth truth);
  ExprPtr BindConstant(const PgQuery__AConst& constant) const;
  ExprPtr BindLogic(const PgQuery__BoolExpr& logic, Scope& scope, Truth truth);
  ExprPtr BindCase(const PgQuery__CaseExpr& choice, Scope& scope);
  ExprPtr BindClock(const PgQuery__SQLValueFunction& clock);
  size_t SizeOf(const ExprPtr& expr);

  // bind_cast.cc
  ExprPtr BindCast(const PgQuery__TypeCast& cast, Scope& scope);
  ExprPtr BindArrayAs(const PgQuery__AArrayExpr& array, const Type& type, Scope& scope);
  ExprPtr BindInterval(const PgQuery__TypeCast& cast, std::string_view unit, Scope& scope);
  ExprPtr CheckDomain(ExprPtr value, const PgQuery__TypeName& name, const Statement& written_in);
  void CheckBuiltinCast(const Type& from, const Type& to) const;

  // bind_comparison.cc
  ExprPtr BindOperator(const PgQuery__AExpr& expr, Scope& scope);
  ExprPtr Operator(const std::string& name, ExprPtr left, ExprPtr right) const;
  ExprPtr CompareRows(const std::string& name, const std::vector<ExprPtr>& left,
                      const std::vector<ExprPtr>& right) const;
  ExprPtr BindComparison(const std::string& name, const Node& left, const Node& right, Scope& scope);
  ExprPtr BindDistinctTest(const PgQuery__AExpr& expr, Scope& scope);
  ExprPtr BindInList(const PgQuery__AExpr& expr, Scope& scope);
  ExprPtr BindBetween(const PgQuery__AExpr& expr, Scope& scope);
  ExprPtr BindBooleanTest(const PgQuery__BooleanTest& test, Scope& scope);

  // bind_subquery.cc
  Query BindInnerQuery(const PgQuery__SubLink& link, Scope& scope);
  ExprPtr BindSubquery(const PgQuery__SubLink& link, Scope& scope, Truth truth);

  ExprPtr BindQuantified(const PgQuery__SubLink& link, const Query& query, Scope& scope, Truth truth);

  // bind_call.cc
  ExprPtr BindCall(const PgQuery__FuncCall& call, Scope& scope);
  std::vector<Argument> BindArguments(const PgQuery__FuncCall& call, Scope& scope);
  std::vector<ExprPtr> ByPosition(std::string_view function, std::vector<Argument> args) const;
  ExprPtr CallBuiltin(const Name& name, std::vector<ExprPtr> args) const;
  Source SetSource(const std::string& name, std::vector<ExprPtr> args, Nodes definitions,
                   std::vector<std::string>& names);
  ExprPtr AddSetCall(Source source, const std::vector<std::string>& names, Scope& scope);
  Joined BindFunctionItem(const PgQuery__RangeFunction& item, Scope& scope);
  Source BindFromCall(const Node& node, Nodes definitions, Scope& scope, std::vector<std::string>& names);
  void AddSideBySide(Source& all, Source more) const;
  bool Reads(const ExprPtr& value, const Source& source);

  // bind_sql_function.cc
  std::optional<InlinedCall> FindFunction(const Name& name, const std::vector<Argument>& args);
  std::optional<int> Fit(InlinedCall& call, const std::vector<Argument>& args) const;
  BoundQuery BindBody(InlinedCall& call);
  const Node& BodyOf(const FunctionDecl& function);
  ExprPtr ConvertDeclared(ExprPtr value, const PgQuery__TypeName& name, CastContext context);
  void ConvertResult(const FunctionDecl& function, BoundQuery& body);
  ExprPtr AnyNullArgument(const InlinedCall& call) const;
  ExprPtr InlineValue(InlinedCall call);
  BoundQuery InlineSet(InlinedCall call);

  Declarations& declarations_;
  Catalog& catalog_;
  Resolver resolver_;
  TypeNames types_;

  Site site_;  // What is being bound. An error from the resolver is placed here.
  Effort effort_;
  std::vector<ExprPtr> columns_;  // For each slot, a column that reads it.
  std::vector<bool> not_null_;    // For each slot, as of the joins bound so far.
  uint32_t recursions_ = 0;
  ClientSelect* client_ = nullptr;
  RowView client_values_;
  bool needs_constant_ = false;  // A parameter here stands for its value.

  std::map<const Relation*, BoundQuery> views_;
  std::set<const void*> in_progress_;  // The views and functions being bound, to find cycles.
  std::map<const FunctionDecl*, std::unique_ptr<Statement>> bodies_;
  std::map<const Expr*, Reference> references_;
  std::map<ExprPtr, size_t> sizes_;
  std::map<std::shared_ptr<const TypeDetail>, Error> unreadable_;  // Generated columns that cannot be computed.
};

ExprPtr MakeBool(bool value);
ExprPtr MakeInt(int32_t value);
ExprPtr MakeLiteral(std::string_view text);  // Of unknown type.
ExprPtr MakeNull(Type type = {});

// An expression that reads whatever the source does.
ExprPtr Inputs(const Source& source);
bool HasStage(const Query& query);  // A grouping, a windowing or a pick.
bool SameExprs(const std::vector<ExprPtr>& left, const std::vector<ExprPtr>& right);
bool SameKeys(const std::vector<SortKey>& left, const std::vector<SortKey>& right);
// Throws if a list of keys or calls, whose items are compared with each other, has more than kColumnsMax.
void CheckLength(size_t length, std::string_view what, const Site& site);
bool IsWindowFunction(std::string_view name);
// Checks the use of `*` and WITHIN GROUP, which only some aggregates take.
void CheckAggregateForm(const PgQuery__FuncCall& call, const std::string& name, const Site& site);

template <typename T>
void Append(std::vector<T>& to, std::vector<T> more) {
  to.insert(to.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

// Runs `body`, and blames `site` for an error that has no place yet.
template <typename Body>
auto Blaming(const Site& site, Body&& body) {
  try {
    return body();
  } catch (const Failure& failure) {
    if (!failure.error().place.empty()) throw;
    Throw(Error(failure.error()).At(site.Place()));
  }
}

}  // namespace viewkeeper::sql
