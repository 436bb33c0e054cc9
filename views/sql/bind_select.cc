#include <algorithm>

#include "views/sql/binder.h"
#include "views/sql/view_indexes.h"

namespace viewkeeper::sql {
namespace {

// Plain DISTINCT is a list of one empty node.
bool IsPlainDistinct(const PgQuery__SelectStmt& select) {
  return select.n_distinct_clause == 1 && select.distinct_clause[0]->node_case == PG_QUERY__NODE__NODE__NOT_SET;
}

bool Holds(const std::vector<SortKey>& keys, const Expr& value) {
  return std::ranges::any_of(keys, [&](const SortKey& key) { return SameExpr(*key.value, value); });
}

}  // namespace

BoundQuery Binder::BindSubselect(const Node& node, Scope* outer, Use use) {
  if (node.node_case != PG_NODE(SELECT_STMT)) RefuseWrite("a statement that changes rows");
  if (node.node_case != PG_NODE(SELECT_STMT)) site_.Refuse("a statement other than SELECT", "a view can only read");
  return BindSelect(*node.select_stmt, outer, use);
}

BoundQuery Binder::BindSelect(const PgQuery__SelectStmt& select, Scope* outer, Use use) {
  const auto level = effort_.Enter();
  const Override site(site_, select.n_target_list > 0 ? At(*select.target_list[0]) : site_);
  if (select.into_clause != nullptr || select.n_locking_clause > 0) RefuseWrite("SELECT with INTO or a lock");
  if (select.into_clause != nullptr) site_.Refuse("SELECT INTO", "remove INTO");
  if (select.n_locking_clause > 0) site_.Refuse("FOR UPDATE or FOR SHARE", "remove it; a view takes no locks");
  Scope with{.outer = outer};
  if (select.with_clause != nullptr) BindWith(*select.with_clause, with);
  Scope scope{.outer = &with, .window_definitions = PG_LIST(select, window_clause)};

  BoundQuery bound;
  Query& query = bound.query;
  Projection projection;
  if (select.larg != nullptr || select.n_values_lists > 0) {
    query = BindCombined(select, scope, bound.names);
    for (size_t i = 0; i < bound.names.size(); ++i) {
      projection.targets.push_back({bound.names[i], query.outputs[i], site_});
      scope.names.columns.push_back({bound.names[i], query.outputs[i]});
    }
    if (select.larg == nullptr) scope.names.items.push_back({.name = "*VALUES*", .columns = scope.names.columns});
    scope.clause = {"the ORDER BY of a set operation"};
  } else {
    Joined from = BindFrom(PG_LIST(select, from_clause), scope);
    scope.names = std::move(from.names);
    query = {.sources = std::move(from.sources), .where = std::move(from.where)};
    Append(query.where, BindConjuncts(select.where_clause, scope, {"WHERE"}));
    if (std::ranges::any_of(PG_LIST(select, group_clause),
                            [](const Node* item) { return item->node_case == PG_NODE(GROUPING_SET); })) {
      // A grouping set gives NULL for the keys that it leaves out.
      for (const Source& source : query.sources) {
        for (const ExprPtr& column : source.columns) not_null_[column->slot] = false;
      }
    }
    scope.clause = {.name = "SELECT", .aggregates = true, .windows = true, .sets = true};
    projection.targets = BindTargets(PG_LIST(select, target_list), scope);
    for (Target& target : projection.targets) {
      if (!use.keeps_unknown || select.n_group_clause > 0) target.value = Settle(target.value);
      bound.names.push_back(target.name);
    }
    projection.having = BindConjuncts(select.having_clause, scope, {.name = "HAVING", .aggregates = true});
  }
  BindOrdering(select, scope, projection);
  BindGrouping(select, scope, query, projection);

  for (Windowing& windowing : scope.windows) {
    if (HasStage(query)) query = NestSlots(std::move(query));
    query.windowing = std::move(windowing);
  }
  if (!scope.sets.empty() && !projection.distinct_on.empty()) {
    scope.sets[0].site.Refuse("a set-returning function beside DISTINCT ON", "move the function to FROM");
  }
  AddSetCalls(query, std::move(scope.sets));
  query.outputs.clear();
  for (const Target& target : projection.targets) {
    query.outputs.push_back(IsPlainDistinct(select) ? Comparable(target.value, target.site) : target.value);
  }
  if (IsPlainDistinct(select)) AddDistinct(query, projection.order);
  AddLimit(select, scope, query, {std::move(projection.distinct_on), std::move(projection.order)}, use);
  return bound;
}

std::vector<Binder::Target> Binder::BindTargets(Nodes list, Scope& scope) {
  std::vector<Target> targets;
  for (const Node* item : list) {
    const PgQuery__ResTarget& target = *item->res_target;
    const Override site(site_, At(target.location));
    const Node& value = *target.val;
    if (auto expanded = ExpandStar(value, scope)) {
      Append(targets, std::move(*expanded));
    } else {
      const bool bare = value.node_case == PG_NODE(COLUMN_REF);
      targets.push_back({*target.name != '\0' ? target.name : DefaultColumnName(value),
                         bare ? BindColumn(*value.column_ref, scope) : BindExpr(value, scope), site_});
    }
    CheckLength(targets.size(), "columns", site_);
  }
  return targets;
}

// The item of the select list that a bare name or a number stands for, or null.
const Binder::Target* Binder::FindTarget(const Node& node, const std::vector<Target>& targets,
                                         std::string_view clause) const {
  if (node.node_case == PG_NODE(A_CONST)) {
    if (node.a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL) {
      At(node).Fail(sqlstate::kSyntaxError, fmt::format("non-integer constant in {}", clause),
                    "a column's name goes in double quotes, or none");
    }
    const int32_t position = node.a_const->ival->ival;
    if (position < 1 || static_cast<size_t>(position) > targets.size()) {
      At(node).Fail(kBadColumnReference, fmt::format("{} position {} is not in select list", clause, position),
                    fmt::format("positions run from 1 to {}", targets.size()));
    }
    return &targets[static_cast<size_t>(position) - 1];
  }
  if (node.node_case != PG_NODE(COLUMN_REF) || node.column_ref->n_fields != 1) return nullptr;
  const std::string name = WordOf(node.column_ref->fields[0]);
  const Target* found = nullptr;
  for (const Target& target : targets) {
    if (target.name != name) continue;
    if (found != nullptr && !SameExpr(*found->value, *target.value)) {
      At(node).Fail(kAmbiguousColumn, fmt::format("{} {} is ambiguous", clause, name),
                    "give the position in the select list, or qualify the name");
    }
    found = &target;
  }
  return found;
}

SortKey Binder::BindSortKey(const PgQuery__SortBy& sort, ExprPtr value) const {
  PgQuery__SortByDir direction = sort.sortby_dir;
  if (sort.n_use_op > 0) {
    const std::string name = Name::Of(PG_LIST(sort, use_op)).name;
    if (name != "<" && name != ">") At(sort.location).Refuse(fmt::format("ORDER BY USING {}", name), "use ASC or DESC");
    if (name == ">") direction = PG_ENUM(SORT_BY_DIR, SORTBY_DESC);
  }
  return {Comparable(std::move(value), At(*sort.node)), OrderOf(direction, sort.sortby_nulls)};
}

void Binder::BindOrdering(const PgQuery__SelectStmt& select, Scope& scope, Projection& projection) {
  const auto bind = [&](const Node& node, std::string_view clause) {
    const Target* target = FindTarget(node, projection.targets, clause);
    return target != nullptr ? target->value : BindExpr(node, scope);
  };
  CheckLength(select.n_distinct_clause + select.n_sort_clause, "sort keys", site_);
  std::vector<SortKey> distinct;
  for (const Node* node : IsPlainDistinct(select) ? Nodes() : PG_LIST(select, distinct_clause)) {
    ExprPtr value = Comparable(bind(*node, "DISTINCT ON"), At(*node));
    if (!Holds(distinct, *value)) distinct.push_back({std::move(value)});
  }
  for (const Node* node : PG_LIST(select, sort_clause)) {
    const Node& operand = *node->sort_by->node;
    SortKey key = BindSortKey(*node->sort_by, bind(operand, "ORDER BY"));
    if (IsPlainDistinct(select) && std::ranges::none_of(projection.targets, [&](const Target& target) {
          return SameExpr(*Settle(target.value), *key.value);
        })) {
      At(operand).Fail(kBadColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list",
                       "select it too, or use DISTINCT ON");
    }
    if (Holds(projection.distinct_on, *key.value)) continue;
    const bool leading = projection.distinct_on.size() < distinct.size();
    if (leading && !Holds(distinct, *key.value)) {
      At(operand).Fail(kBadColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions",
                       "start ORDER BY with the DISTINCT ON expressions");
    }
    (leading ? projection.distinct_on : projection.order).push_back(std::move(key));
  }
  for (const SortKey& key : distinct) {
    if (!Holds(projection.distinct_on, *key.value)) projection.distinct_on.push_back(key);
  }
}

void Binder::AddSetCalls(Query& query, std::vector<SetCall> calls) {
  if (calls.empty()) return;
  if (HasStage(query)) query = NestSlots(std::move(query));
  std::ranges::stable_sort(calls, {}, &SetCall::round);
  for (size_t i = 0; i < calls.size(); ++i) {
    const Override site(site_, calls[i].site);
    if (i == 0 || calls[i].round != calls[i - 1].round) {
      query.sources.push_back(std::move(calls[i].source));
    } else {
      AddSideBySide(query.sources.back(), std::move(calls[i].source));
    }
  }
}

// Requires: each key of `order` is an output.
void Binder::AddDistinct(Query& query, std::vector<SortKey>& order) {
  std::vector<size_t> sorted_outputs;
  for (const SortKey& key : order) {
    const auto output = std::ranges::find_if(query.outputs, [&](const ExprPtr& e) { return SameExpr(*e, *key.value); });
    if (output == query.outputs.end()) {
      site_.Refuse("this ORDER BY with SELECT DISTINCT", "order by the name or position of an output column");
    }
    sorted_outputs.push_back(static_cast<size_t>(output - query.outputs.begin()));
  }
  query = NestOutputs(std::move(query));
  Grouping& grouping = query.grouping.emplace();
  for (ExprPtr& output : query.outputs) {
    const ExprPtr key = NewColumn(output->type, IsNotNull(*output));
    grouping.keys.push_back({std::exchange(output, key), key->slot});
  }
  // With no keys there would be a group even of no rows.
  if (grouping.keys.empty()) grouping.keys.push_back({MakeBool(true), NewColumn(Type::Of(TypeId::kBool))->slot});
  for (size_t i = 0; i < order.size(); ++i) order[i].value = query.outputs[sorted_outputs[i]];
}

// The pick's keys are expressions like the query's outputs.
void Binder::AddPick(Query& query, Pick pick) {
  if (HasStage(query)) {
    const size_t width = query.outputs.size();
    std::vector<std::pair<ExprPtr*, size_t>> moves;
    const auto select = [&](ExprPtr& key) {
      const auto output = std::ranges::find_if(query.outputs, [&](const ExprPtr& e) { return SameExpr(*e, *key); });
      moves.emplace_back(&key, output - query.outputs.begin());
      if (output == query.outputs.end()) query.outputs.push_back(key);
    };
    EditExprs(pick.partition, select);
    EditExprs(pick.order, select);
    query = NestOutputs(std::move(query));
    for (const auto& [key, output] : moves) *key = query.outputs[output];
    query.outputs.resize(width);
  }
  query.pick = std::move(pick);
}

// A row ties with one of the first n exactly if its rank is at most n.
void Binder::AddLimitWithTies(Query& query, std::vector<SortKey> order, int64_t offset, int64_t limit, Use use) {
  const size_t width = query.outputs.size();
  for (const SortKey& key : order) query.outputs.push_back(key.value);
  query = NestOutputs(std::move(query));
  for (size_t i = 0; i < order.size(); ++i) order[i].value = query.outputs[width + i];
  query.outputs.resize(width);

  const Type count = Type::Of(TypeId::kInt8);
  const ExprPtr rank = NewColumn(count, true);
  query.windowing = {.order = order, .calls = {{.kind = WindowCall::Kind::kRank, .slot = rank->slot}}};
  query = NestSlots(std::move(query));
  const int64_t last = offset + std::min(limit, INT64_MAX - offset);
  query.where = {resolver_.Operator("<=", rank, MakeConstant(count, Value::Int(last)))};
  if (use.ordered || offset > 0) AddPick(query, {.order = std::move(order), .offset = offset});
}

// `pick` holds the keys of DISTINCT ON, if any, and the rest of ORDER BY.
void Binder::AddLimit(const PgQuery__SelectStmt& select, Scope& scope, Query& query, Pick pick, Use use) {
  const std::optional<int64_t> limit = BindCount(select.limit_count, scope, "LIMIT");
  const int64_t offset = BindCount(select.limit_offset, scope, "OFFSET").value_or(0);
  const bool limited = limit || offset > 0;
  if (select.limit_option == PG_ENUM(LIMIT_OPTION, LIMIT_OPTION_WITH_TIES) && limit && *limit > 0) {
    if (!pick.partition.empty())
      At(*select.limit_count).Refuse("WITH TIES beside DISTINCT ON", "move DISTINCT ON to a subquery");
    return AddLimitWithTies(query, std::move(pick.order), offset, *limit, use);
  }
  if (!pick.partition.empty()) {
    std::vector<SortKey> distinct = pick.partition;
    pick.limit = 1;
    if (!limited) return AddPick(query, std::move(pick));
    // The keys ride along as outputs, to order the rows that the second pick counts.
    const size_t width = query.outputs.size();
    for (const SortKey& key : distinct) query.outputs.push_back(key.value);
    AddPick(query, std::move(pick));
    for (size_t i = 0; i < distinct.size(); ++i) distinct[i].value = query.outputs[width + i];
    query.outputs.resize(width);
    pick = {.order = std::move(distinct)};
  }
  pick.offset = offset;
  pick.limit = limit;
  if (limited || (use.ordered && !pick.order.empty())) AddPick(query, std::move(pick));
}

}  // namespace viewkeeper::sql
