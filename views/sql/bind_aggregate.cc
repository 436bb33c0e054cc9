#include <algorithm>

#include "views/sql/binder.h"
#include "views/sql/hypothetical_rank.h"

namespace viewkeeper::sql {
namespace {

// Each key nests the comparison one level deeper.
constexpr size_t kHypotheticalKeysMax = 32;

bool SameCall(const AggregateCall& left, const AggregateCall& right) {
  const bool same_filter =
      left.filter && right.filter ? SameExpr(*left.filter, *right.filter) : left.filter == right.filter;
  return left.aggregate.name == right.aggregate.name && left.distinct == right.distinct && same_filter &&
         SameExprs(left.aggregate.args, right.aggregate.args) && SameKeys(left.order, right.order);
}

// An aggregate belongs to the innermost query whose columns its arguments read.
class OwnerFinder {
 public:
  explicit OwnerFinder(Scope& scope) {
    for (Scope* level = &scope; level != nullptr; level = level->outer) before_.emplace_back(level, level->references);
  }

  // Call it once the arguments are bound.
  Scope& Find(std::string_view what, const Site& site) const {
    const auto read =
        std::ranges::find_if(before_, [](const auto& level) { return level.first->references != level.second; });
    Scope& owner = *(read == before_.end() ? before_.front() : *read).first;
    if (owner.clause.aggregates) return owner;
    site.Fail(kGroupingError, fmt::format("{} are not allowed in {}", what, owner.clause.name),
              owner.clause.name == "WHERE" ? "test it in HAVING" : "compute it in a subquery first");
  }

 private:
  std::vector<std::pair<Scope*, size_t>> before_;
};

}  // namespace

void CheckAggregateForm(const PgQuery__FuncCall& call, const std::string& name, const Site& site) {
  if (call.agg_within_group && IsHypotheticalRank(name)) {
    if (call.n_args == call.n_agg_order) return;
    site.Fail(sqlstate::kUndefinedFunction,
              fmt::format("{} has {} arguments for {} sort keys", name, call.n_args, call.n_agg_order),
              "give one argument for each key in WITHIN GROUP");
  }
  const bool ordered_set = IsOrderedSetAggregate(name);
  if (ordered_set && !call.agg_within_group) {
    site.Fail(sqlstate::kWrongObjectType, fmt::format("WITHIN GROUP is required for ordered-set aggregate {}", name),
              "add WITHIN GROUP (ORDER BY ...)");
  }
  if (call.agg_within_group && (!ordered_set || call.n_agg_order != 1)) {
    site.Refuse(fmt::format("this WITHIN GROUP for {}", name),
                "percentile_cont, percentile_disc and mode take it, with one key");
  }
  if (call.n_args == 0 && !call.agg_star && !ordered_set) {
    site.Fail(sqlstate::kWrongObjectType, fmt::format("{}() needs an argument", name), "to count rows, write count(*)");
  }
}

// For where the results of the scope's aggregates and window functions are not yet computed.
void Binder::CheckReadsNoCall(const ExprPtr& value, const Scope& scope, const Site& site, std::string_view clause) {
  const auto is_result = [&](const Expr& expr) {
    const auto among = [&](const auto& calls) {
      return std::ranges::any_of(calls, [&](const auto& call) { return call.slot == expr.slot; });
    };
    return expr.kind == Expr::Kind::kColumn &&
           (among(scope.aggregates) || among(scope.groupings) ||
            std::ranges::any_of(scope.windows, [&](const Windowing& windowing) { return among(windowing.calls); }));
  };
  if (!Contains(value, effort_, is_result)) return;
  site.Fail(kGroupingError, fmt::format("aggregate and window functions are not allowed in {}", clause),
            "compute it in a subquery first");
}

ExprPtr Binder::BindFilter(const PgQuery__FuncCall& call, Scope& scope) {
  if (call.agg_filter == nullptr) return nullptr;
  const Override clause(scope.clause, {"FILTER"});
  return BindCondition(*call.agg_filter, scope, "FILTER");
}

ExprPtr Binder::BindAggregate(const PgQuery__FuncCall& call, Scope& scope) {
  const std::string name = Name::Of(PG_LIST(call, funcname)).name;
  CheckAggregateForm(call, name, site_);
  const OwnerFinder finder(scope);
  AggregateCall bound{.distinct = call.agg_distinct != 0};
  std::vector<ExprPtr> args;
  {
    const Override clause(scope.clause, {"the arguments of an aggregate"});
    args = ByPosition(name, BindArguments(call, scope));
    for (const Node* node : PG_LIST(call, agg_order)) {
      const Node& operand = *node->sort_by->node;
      const bool repeats = bound.distinct && call.n_args > 0 && SameSyntax(operand.base, call.args[0]->base);
      bound.order.push_back(BindSortKey(*node->sort_by, repeats ? args[0] : BindExpr(operand, scope)));
    }
  }
  bound.filter = BindFilter(call, scope);
  Scope& owner = finder.Find("aggregate functions", site_);
  const auto add = [&](AggregateCall added) {
    for (const ExprPtr& arg : added.aggregate.args)
      CheckReadsNoCall(arg, owner, site_, "the arguments of an aggregate");
    for (const AggregateCall& known : owner.aggregates) {
      if (SameCall(known, added)) return columns_[known.slot];
    }
    ExprPtr result = NewColumn(added.aggregate.type, added.aggregate.name == "count");
    added.slot = result->slot;
    owner.aggregates.push_back(std::move(added));
    CheckLength(owner.aggregates.size(), "aggregates", site_);
    return result;
  };
  if (call.agg_within_group) {
    const bool hypothetical = IsHypotheticalRank(name);
    const auto is_column = [](const Expr& expr) { return expr.kind == Expr::Kind::kColumn; };
    if (std::ranges::any_of(args, [&](const ExprPtr& arg) { return Contains(arg, effort_, is_column); })) {
      site_.Refuse(fmt::format("{} with a {} that reads a column", name, hypothetical ? "value" : "fraction"),
                   "give a constant");
    }
    if (hypothetical) {
      if (args.size() > kHypotheticalKeysMax) {
        site_.Fail(sqlstate::kLimitExceeded,
                   fmt::format("{} exceeds the limit of {} sort keys", name, kHypotheticalKeysMax),
                   "order by fewer keys");
      }
      for (const SortKey& key : bound.order) CheckReadsNoCall(key.value, owner, site_, "WITHIN GROUP");
      return LowerHypotheticalRank(resolver_, name, args, bound, add);
    }
    args.push_back(bound.order[0].value);
  }
  for (const SortKey& key : bound.order) {
    if (!bound.distinct || std::ranges::any_of(args, [&](const ExprPtr& arg) { return SameExpr(*arg, *key.value); }))
      continue;
    site_.Fail(kBadColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list",
               "order by the argument itself");
  }
  for (const ExprPtr& arg : bound.distinct ? args : std::vector<ExprPtr>()) Comparable(arg, site_);
  bound.aggregate = ResolveAggregate(resolver_, name, std::move(args));
  if (call.agg_within_group) bound.order[0].value = bound.aggregate.args.back();
  return add(std::move(bound));
}

ExprPtr Binder::BindGroupingCall(const PgQuery__GroupingFunc& call, Scope& scope) {
  if (call.n_args >= 32)
    site_.Fail(sqlstate::kTooManyArguments, "GROUPING must have fewer than 32 arguments", "call it twice");
  const OwnerFinder finder(scope);
  std::vector<ExprPtr> args = BindExprs(PG_LIST(call, args), scope);
  ExprPtr result = NewColumn(Type::Of(TypeId::kInt4), true);
  Scope& owner = finder.Find("grouping operations", site_);
  for (const GroupingCall& known : owner.groupings) {
    if (SameExprs(known.args, args)) return columns_[known.slot];
  }
  owner.groupings.push_back({std::move(args), result->slot, site_});
  CheckLength(owner.groupings.size(), "calls of GROUPING", site_);
  return result;
}

}  // namespace viewkeeper::sql
