#include "views/plan/reduction.h"

#include <algorithm>

#include "views/expr/resolve.h"
#include "views/expr/spread.h"

namespace viewkeeper {
namespace {

SumArithmetic PlanSum(const Resolver& resolver, const Aggregate& aggregate) {
  const bool averages = aggregate.upkeep == Aggregate::Upkeep::kAverage;
  if (!averages && aggregate.upkeep != Aggregate::Upkeep::kSum) return {};
  const bool of_intervals = aggregate.type.Is(TypeId::kInterval);
  const Type type = Type::Of(of_intervals ? TypeId::kInterval : TypeId::kNumeric);
  const ExprPtr sum = MakeColumn(type, 0);
  const ExprPtr term = MakeColumn(type, 1);
  const ExprPtr count =
      resolver.Cast(MakeColumn(Type::Of(TypeId::kInt8), 1), Type::Of(of_intervals ? TypeId::kFloat8 : TypeId::kNumeric),
                    CastContext::kExplicit);
  return {
      .widen = resolver.Cast(aggregate.args[0], type, CastContext::kExplicit),
      .add = resolver.Operator("+", sum, term),
      .subtract = resolver.Operator("-", sum, term),
      .finish =
          resolver.Cast(averages ? resolver.Operator("/", sum, count) : sum, aggregate.type, CastContext::kExplicit),
  };
}

uint32_t AddSummary(Plan& plan, Selection selection, Grouping grouping) {
  SummaryPlan summary{std::move(selection), std::move(grouping)};
  summary.space = plan.NewSpace();
  const Resolver resolver(plan.catalog.conventions);
  for (const AggregateCall& call : summary.grouping.calls) summary.sums.push_back(PlanSum(resolver, call.aggregate));
  plan.summaries.push_back(std::move(summary));
  return static_cast<uint32_t>(plan.summaries.size() - 1);
}

bool JoinsSources(const Query& query, const ExprPtr& test) {
  return std::ranges::any_of(
      query.sources, [&](const Source& source) { return !WithoutConstants(LinksOf({test}, SlotsOf(source))).empty(); });
}

// Rewrites expressions to read the columns of a new source, and collects what those columns must hold.
class Cut {
 public:
  Cut(SlotSet own, Slot& next_slot) : own_(std::move(own)), next_slot_(next_slot) {}

  // Has the whole expression computed below the cut.
  void MoveBelow(ExprPtr& expr) {
    if (IsLocal(expr, {})) return;
    if (expr->kind == Expr::Kind::kColumn) return Keep(expr);
    if (const std::optional<size_t> known = Find(outputs_, expr)) {
      expr = columns_[*known];
      return;
    }
    outputs_.push_back(expr);
    expr = columns_.emplace_back(MakeColumn(expr->type, next_slot_++));
  }

  void Keep(const ExprPtr& column) {
    if (!own_.contains(column->slot) || Find(outputs_, column)) return;
    outputs_.push_back(column);
    columns_.push_back(column);
  }

  const std::vector<ExprPtr>& outputs() const { return outputs_; }
  const std::vector<ExprPtr>& columns() const { return columns_; }

 private:
  SlotSet own_;
  Slot& next_slot_;
  std::vector<ExprPtr> outputs_;
  std::vector<ExprPtr> columns_;
};

}  // namespace

bool IsReduction(const Query& query) {
  if (query.grouping) {
    return std::ranges::none_of(query.grouping->calls, [](const AggregateCall& call) {
      return call.aggregate.upkeep == Aggregate::Upkeep::kNone;
    });
  }
  return (query.pick && query.pick->limit) || (query.windowing && query.windowing->rows_needed);
}

void TurnSpreadsIntoSums(Query& query, const Conventions& conventions, Slot& next_slot) {
  const auto is_spread = [](const AggregateCall& call) { return !call.distinct && IsExactSpread(call.aggregate); };
  if (!query.grouping || std::ranges::none_of(query.grouping->calls, is_spread)) return;
  const Resolver resolver(conventions);
  Query turned = query;
  std::vector<AggregateCall>& calls = turned.grouping->calls;
  std::erase_if(calls, is_spread);
  if (!IsReduction(turned)) return;
  Substitution results;
  for (const AggregateCall& call : query.grouping->calls) {
    if (!is_spread(call)) continue;
    const auto add = [&](std::string_view name, const ExprPtr& argument) {
      calls.push_back(
          {.aggregate = ResolveAggregate(resolver, name, {argument}), .filter = call.filter, .slot = next_slot});
      return MakeColumn(calls.back().aggregate.type, next_slot++);
    };
    const ExprPtr number = resolver.Cast(call.aggregate.args[0], Type::Of(TypeId::kNumeric), CastContext::kExplicit);
    const ExprPtr count = add("count", number);
    const ExprPtr sum = add("sum", number);
    results[call.slot] =
        MakeSpreadOf(call.aggregate.name, count, sum, add("sum", resolver.Operator("*", number, number)));
  }
  Substitute(turned, results);
  query = std::move(turned);
}

bool ReadsOneRelation(const Query& query) {
  if (query.sources.size() != 1 || query.sources[0].kind != Source::Kind::kTable) return false;
  const Source& source = query.sources[0];
  if (source.left_join && !(query.where.empty() && query.grouping && query.grouping->keys.empty())) return false;
  const SlotSet own = SlotsOf(source);
  bool local = std::ranges::all_of(source.left_join ? source.on : query.where, [&](const ExprPtr& test) {
    return IsLocal(test, own) || AsLink(test, own) || !Overlap(FreeSlots(test), own);
  });
  Query copy = query;
  ForEachRowInput(copy, [&](ExprPtr& input) { local = local && IsLocal(input, own); });
  return local;
}

bool HasOnePartition(const Query& query) {
  std::vector<ExprPtr> fixed;
  for (const Link& link : LinksOf(query.where, SlotsOf(query.sources))) fixed.push_back(link.own);
  return std::ranges::all_of(StepKeys(query), [&](const ExprPtr& key) { return IsLocal(key, {}) || Find(fixed, key); });
}

std::optional<Shortcut> PlanShortcut(Plan& plan, const Query& query, const Join& join, std::vector<ExprPtr>& found_by) {
  if (join.reach == Reach::kOne || !HasOnePartition(query)) return std::nullopt;
  const Source& source = query.sources[0];
  const SlotSet own = SlotsOf(source);
  Shortcut shortcut{.large_groups_only = join.reach == Reach::kSiblings && plan.relations[source.relation].is_table};
  Selection selection{.relation = source.relation, .large_groups_only = shortcut.large_groups_only};
  std::vector<ExprPtr> placing;
  for (const Link& link : WithoutConstants(LinksOf(join.match, own))) {
    placing.push_back(link.own);
    selection.key.push_back(OverRow(source, link.own));
    shortcut.key.push_back({link.other, link.null_matches});
  }
  for (const ExprPtr& test : join.match) {
    if (IsLocal(test, own)) selection.filter.push_back(OverRow(source, test));
  }
  Query over_row = query;
  ForEachRowInput(over_row, [&](ExprPtr& input) { input = OverRow(source, input); });
  if (query.grouping) {
    shortcut.id = AddSummary(plan, std::move(selection), std::move(*over_row.grouping));
  } else {
    IndexPlan index{std::move(selection)};
    for (const SortKey& key : query.pick ? query.pick->order : query.windowing->order) {
      if (Find(placing, key.value)) continue;
      placing.push_back(key.value);
      index.order.push_back({OverRow(source, key.value), key.order});
    }
    // With no order and no filter, the first rows found will do.
    if (index.order.empty() && index.filter.empty() && join.reach == Reach::kSiblings) return std::nullopt;
    shortcut.kind = Shortcut::Kind::kOrderedIndex;
    shortcut.id = AddIndex(plan, std::move(index));
  }
  found_by.insert(found_by.end(), placing.begin(), placing.end());
  return shortcut;
}

std::optional<Query> SplitAtStep(Query& query, Slot& next_slot) {
  const SlotSet own = SlotsOf(query.sources);
  Query below{.sources = query.sources};
  Query above = query;
  above.where.clear();
  Slot slot = next_slot;
  Cut cut(own, slot);
  const bool is_correlated = !FreeSlots(query).empty();
  for (const ExprPtr& test : query.where) {
    const SlotSet slots = FreeSlots(test);
    if (Within(slots, own) && is_correlated && IsLikelyToFail(test) && !JoinsSources(query, test)) {
      // As a column, its error reaches only the outer rows that ask for this one.
      cut.MoveBelow(above.where.emplace_back(test));
    } else if (Within(slots, own)) {
      below.where.push_back(test);
    } else if (!Overlap(slots, own)) {
      above.where.push_back(test);
    } else if (const std::optional<Link> link = AsLink(test, own)) {
      above.where.push_back(EditArgs(test, [&](ExprPtr& side) {
        if (side == link->own) cut.MoveBelow(side);
      }));
    } else {
      return std::nullopt;
    }
  }
  ForEachRowInput(above, [&](ExprPtr& input) { cut.MoveBelow(input); });
  const SlotSet read_after = FreeSlots(Query{.having = query.having, .outputs = query.outputs});
  for (const Source& source : query.sources) {
    for (const ExprPtr& column : source.columns) {
      if (read_after.contains(column->slot)) cut.Keep(column);
    }
  }
  below.outputs = cut.outputs();
  if (!FreeSlots(below).empty()) return std::nullopt;
  above.sources = {Source{.columns = cut.columns()}};
  query = std::move(above);
  next_slot = slot;
  return below;
}

}  // namespace viewkeeper
