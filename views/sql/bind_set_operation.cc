#include <algorithm>

#include "views/sql/binder.h"

namespace viewkeeper::sql {
namespace {

bool IsUnion(const PgQuery__SelectStmt& select) { return select.op == PG_ENUM(SET_OPERATION, SETOP_UNION); }
bool IsIntersect(const PgQuery__SelectStmt& select) { return select.op == PG_ENUM(SET_OPERATION, SETOP_INTERSECT); }

std::string_view OperationName(const PgQuery__SelectStmt& select) {
  if (IsUnion(select)) return "UNION";
  return IsIntersect(select) ? "INTERSECT" : "EXCEPT";
}

bool SortsOrLimits(const PgQuery__SelectStmt& select) {
  return select.n_sort_clause > 0 || select.limit_count != nullptr || select.limit_offset != nullptr;
}

// Where the leftmost select list starts, or -1.
int StartOf(const PgQuery__SelectStmt& select) {
  if (select.larg != nullptr) return StartOf(*select.larg);
  return select.n_target_list > 0 ? LocationOf(*select.target_list[0]) : -1;
}

}  // namespace

// A set operation or VALUES, without its ORDER BY and LIMIT.
Query Binder::BindCombined(const PgQuery__SelectStmt& select, Scope& scope, std::vector<std::string>& names) {
  const bool values = select.larg == nullptr;
  Branches all = values ? BindValues(select, scope) : BindBranches(*select.larg, scope);
  names = std::move(all.names);
  const size_t left_count = all.queries.size();
  const Override site(site_, At(values ? -1 : StartOf(*select.rarg)));
  if (!values) {
    Append(all.queries, BindBranches(*select.rarg, scope).queries);
    Unify(all.queries, OperationName(select));
  }
  const bool keeps_all = values || (IsUnion(select) && select.all);
  if (!keeps_all) {
    for (const ExprPtr& output : all.queries[0].outputs) Comparable(output, site_);
    if (!IsUnion(select)) return CountSides(select, std::move(all.queries), left_count);
  }
  Query query{.sources = {SourceOf(std::move(all.queries))}};
  query.outputs = query.sources[0].columns;
  std::vector<SortKey> no_order;
  if (!keeps_all) AddDistinct(query, no_order);
  return query;
}

// One side of a set operation. A chain of UNION ALL is flattened.
Binder::Branches Binder::BindBranches(const PgQuery__SelectStmt& select, Scope& scope) {
  BoundQuery bound = BindSelect(select, &scope, {.keeps_unknown = true});
  if (!IsUnion(select) || !select.all || SortsOrLimits(select))
    return {{std::move(bound.query)}, std::move(bound.names)};
  Branches branches{.names = std::move(bound.names)};
  for (const QueryPtr& branch : bound.query.sources[0].queries) branches.queries.push_back(*branch);
  return branches;
}

Binder::Branches Binder::BindValues(const PgQuery__SelectStmt& select, Scope& scope) {
  const Override clause(scope.clause, {"VALUES"});
  const Override site(site_, At(*Items(select.values_lists[0]).front()));
  Branches rows;
  for (const Node* row : PG_LIST(select, values_lists))
    rows.queries.push_back({.outputs = BindExprs(Items(row), scope)});
  Unify(rows.queries, "VALUES");
  for (size_t i = 0; i < rows.queries[0].outputs.size(); ++i) rows.names.push_back(fmt::format("column{}", i + 1));
  return rows;
}

// Converts the outputs of all the queries to common types.
void Binder::Unify(std::vector<Query>& queries, std::string_view construct) {
  const size_t width = queries[0].outputs.size();
  if (std::ranges::any_of(queries, [&](const Query& query) { return query.outputs.size() != width; })) {
    site_.Fail(sqlstate::kSyntaxError,
               construct == "VALUES" ? "VALUES lists must all be the same length"
                                     : fmt::format("each {} query must have the same number of columns", construct),
               fmt::format("the first has {}", width));
  }
  effort_.Spend(queries.size());
  for (size_t i = 0; i < width; ++i) {
    std::vector<ExprPtr> values;
    values.reserve(queries.size());
    for (const Query& query : queries) {
      CheckReadable(query.outputs[i], site_);
      values.push_back(query.outputs[i]);
    }
    Blaming(site_, [&] {
      const Type type = resolver_.CommonType(construct, values);
      for (Query& query : queries) query.outputs[i] = Convert(query.outputs[i], type, CastContext::kImplicit);
    });
  }
}

// INTERSECT and EXCEPT count each distinct row on both sides, then repeat it as often as the counts say.
Query Binder::CountSides(const PgQuery__SelectStmt& select, std::vector<Query> queries, size_t left_count) {
  for (size_t i = 0; i < queries.size(); ++i) {
    queries[i].outputs.push_back(MakeInt(i < left_count ? 1 : 0));
    queries[i].outputs.push_back(MakeInt(i < left_count ? 0 : 1));
  }
  Query query{.sources = {SourceOf(std::move(queries))}};
  const std::vector<ExprPtr> columns = query.sources[0].columns;
  query.outputs.assign(columns.begin(), columns.end() - 2);
  std::vector<SortKey> no_order;
  AddDistinct(query, no_order);
  const auto count = [&](const ExprPtr& flag) {
    Aggregate sum = ResolveAggregate(resolver_, "sum", {flag});
    ExprPtr result = NewColumn(sum.type);
    query.grouping->calls.push_back({.aggregate = std::move(sum), .slot = result->slot});
    return result;
  };
  const ExprPtr left = count(columns[columns.size() - 2]);
  const ExprPtr right = count(columns.back());
  if (!select.all) {
    query.having = {resolver_.Operator(">", left, MakeInt(0)),
                    resolver_.Operator(IsIntersect(select) ? ">" : "=", right, MakeInt(0))};
    return query;
  }
  const ExprPtr copies =
      IsIntersect(select) ? resolver_.Extreme({left, right}, false) : resolver_.Operator("-", left, right);
  std::vector<std::string> names;
  query = NestSlots(std::move(query));
  query.sources.push_back(SetSource("generate_series", {MakeInt(1), copies}, {}, names));
  return query;
}

void Binder::BindWith(const PgQuery__WithClause& with, Scope& scope) {
  for (const Node* node : PG_LIST(with, ctes)) {
    const PgQuery__CommonTableExpr& definition = *node->common_table_expr;
    if (scope.with.contains(definition.ctename)) {
      At(*node).Fail(kDuplicateAlias, fmt::format("WITH query name {} is specified more than once", definition.ctename),
                     "rename one of them");
    }
    WithQuery entry{.definition = &definition};
    if (!with.recursive) BindWithQuery(entry, scope, false);
    scope.with.emplace(definition.ctename, std::move(entry));
  }
  // With RECURSIVE, each sees all the others, and is bound when first needed.
  for (auto& [name, entry] : scope.with) {
    if (entry.state == WithQuery::State::kWaiting) BindWithQuery(entry, scope, true);
  }
}

void Binder::BindWithQuery(WithQuery& entry, Scope& scope, bool recursive) {
  const PgQuery__CommonTableExpr& definition = *entry.definition;
  const Override site(site_, At(definition.location));
  if (definition.search_clause != nullptr || definition.cycle_clause != nullptr) {
    site_.Refuse("SEARCH or CYCLE", "carry the path in an array column, and test it with <> ALL");
  }
  entry.state = WithQuery::State::kBinding;
  const Node& body = *definition.ctequery;
  if (recursive && body.node_case == PG_NODE(SELECT_STMT) && IsUnion(*body.select_stmt)) BindRecursion(entry, scope);
  if (!entry.refers_to_itself) {
    entry.bound = BindSubselect(body, &scope, {});
    Rename(entry.bound.names, Strings(PG_LIST(definition, aliascolnames)), definition.ctename);
  }
  entry.state = WithQuery::State::kBound;
}

// Binds a UNION as a recursion, if its right side turns out to read the query itself.
void Binder::BindRecursion(WithQuery& entry, Scope& scope) {
  const PgQuery__CommonTableExpr& definition = *entry.definition;
  const PgQuery__SelectStmt& select = *definition.ctequery->select_stmt;
  Scope with{.outer = &scope};
  if (select.with_clause != nullptr) BindWith(*select.with_clause, with);
  entry.bound = BindSelect(*select.larg, &with, {});
  Rename(entry.bound.names, Strings(PG_LIST(definition, aliascolnames)), definition.ctename);
  entry.state = WithQuery::State::kRecursing;
  entry.recursion = recursions_++;
  const Query step = BindSelect(*select.rarg, &with, {.keeps_unknown = true}).query;
  if (!entry.refers_to_itself) return;

  if (SortsOrLimits(select))
    site_.Refuse("ORDER BY or LIMIT in a recursive query", "put it in the query that reads this one");
  if (step.grouping && !step.grouping->calls.empty()) {
    site_.Fail(kBadRecursion, "aggregate functions are not allowed in a recursive query's recursive term",
               "aggregate in the query that reads this one");
  }
  std::vector<Query> terms = {entry.bound.query, step};
  Unify(terms, "UNION");
  for (size_t i = 0; i < terms[0].outputs.size(); ++i) {
    const Type& first = entry.bound.query.outputs[i]->type;
    const Type& overall = terms[0].outputs[i]->type;
    if (!select.all) Comparable(terms[0].outputs[i], site_);
    if (first == overall) continue;
    site_.Fail(sqlstate::kTypeMismatch,
               fmt::format("recursive query {} column {} has type {} in non-recursive term but type {} overall",
                           definition.ctename, i + 1, first.Name(), overall.Name()),
               "cast the output of the non-recursive term to the correct type");
  }
  Source source = SourceOf(std::move(terms));
  source.kind = Source::Kind::kRecursive;
  source.relation = entry.recursion;
  source.distinct = !select.all;
  source.alias = definition.ctename;
  entry.bound.query = {.sources = {source}, .outputs = source.columns};
}

// Within its own recursion, a query is a lone kWorkTable source.
std::optional<BoundQuery> Binder::FindWithQuery(std::string_view name, Scope& scope) {
  bool in_subquery = false;
  for (Scope* level = &scope; level != nullptr; level = level->outer) {
    const auto found = level->with.find(name);
    in_subquery |= level->in_subquery;
    if (found == level->with.end()) continue;
    WithQuery& entry = found->second;
    if (entry.state == WithQuery::State::kWaiting) BindWithQuery(entry, *level, true);
    if (entry.state == WithQuery::State::kBound) return entry.bound;
    if (entry.state == WithQuery::State::kBinding || entry.refers_to_itself || in_subquery) {
      site_.Fail(kBadRecursion, fmt::format("recursive reference to query {} is not allowed here", name),
                 "write it as: first term UNION [ALL] a term that reads it once, in FROM");
    }
    entry.refers_to_itself = true;
    Source rows{.kind = Source::Kind::kWorkTable, .relation = entry.recursion};
    for (const ExprPtr& output : entry.bound.query.outputs) rows.columns.push_back(NewColumn(output->type));
    return BoundQuery{{.sources = {rows}}, entry.bound.names};
  }
  return std::nullopt;
}

}  // namespace viewkeeper::sql
