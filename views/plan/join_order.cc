#include "views/plan/join_order.h"

#include <algorithm>
#include <tuple>

#include "views/base/check.h"

namespace viewkeeper {
namespace {

struct Condition {
  ExprPtr test;
  SlotSet slots;
};

// The conditions that read nothing of `unbound`.
std::vector<ExprPtr> Ready(const std::vector<Condition>& conditions, const SlotSet& unbound) {
  std::vector<ExprPtr> ready;
  for (const Condition& condition : conditions) {
    if (!Overlap(condition.slots, unbound)) ready.push_back(condition.test);
  }
  return ready;
}

std::vector<ExprPtr> TakeReady(std::vector<Condition>& conditions, const SlotSet& unbound) {
  std::vector<ExprPtr> ready = Ready(conditions, unbound);
  std::erase_if(conditions, [&](const Condition& condition) { return !Overlap(condition.slots, unbound); });
  return ready;
}

SlotSet Without(SlotSet slots, const Source& source) {
  for (const ExprPtr& column : source.columns) slots.erase(column->slot);
  return slots;
}

Reach ReachBy(const Plan& plan, const Source& source, const std::vector<ExprPtr>& conjuncts) {
  const std::vector<Link> links = LinksOf(conjuncts, SlotsOf(source));
  if (source.kind == Source::Kind::kTable) return ReachOf(plan, source, links);
  const bool narrowed = !WithoutConstants(links).empty() || !FreeSlots(SelectAll(source)).empty();
  return narrowed || !ReadsStoredRows(source) ? Reach::kSiblings : Reach::kAll;
}

}  // namespace

JoinOrder OrderJoins(const Query& query, JoinCost cost) {
  SlotSet unbound = SlotsOf(query.sources);
  std::vector<Condition> conditions;
  conditions.reserve(query.where.size());
  for (const ExprPtr& test : query.where) conditions.push_back({test, FreeSlots(test)});
  std::vector<SlotSet> needs;
  needs.reserve(query.sources.size());
  for (const Source& source : query.sources) needs.push_back(FreeSlots(source));

  JoinOrder order{.gate = TakeReady(conditions, unbound)};
  std::vector<bool> placed(query.sources.size());
  while (order.joins.size() < query.sources.size()) {
    std::optional<Join> best;
    int best_cost = 0;
    for (size_t i = 0; i < query.sources.size(); ++i) {
      const Source& source = query.sources[i];
      if (placed[i] || Overlap(needs[i], unbound)) continue;
      const int own_cost = cost(source, source.left_join ? source.on : Ready(conditions, Without(unbound, source)));
      if (!best || own_cost < best_cost) std::tie(best, best_cost) = std::tuple(Join{i}, own_cost);
    }
    CHECK(best.has_value(), "the sources of a query depend on each other in a circle");
    const Source& source = query.sources[best->source];
    placed[best->source] = true;
    unbound = Without(std::move(unbound), source);
    best->match = source.on;
    (source.left_join ? best->filter : best->match) = TakeReady(conditions, unbound);
    order.joins.push_back(std::move(*best));
  }
  return order;
}

JoinOrder OrderJoins(const Plan& plan, const Query& query) {
  JoinOrder order = OrderJoins(query, [&](const Source& source, const std::vector<ExprPtr>& conditions) {
    constexpr int kLater = static_cast<int>(Reach::kAll);
    const Reach reach = ReachBy(plan, source, conditions);
    // Inner joins to stored rows go first, since they may drop the row. The others keep the order written.
    const bool later = source.left_join || source.kind != Source::Kind::kTable;
    if (reach == Reach::kAll) return kLater + (later ? 2 : 1);
    return later ? kLater : static_cast<int>(reach);
  });
  for (Join& join : order.joins) join.reach = ReachBy(plan, query.sources[join.source], join.match);
  return order;
}

size_t CountWideJoins(const Query& query, const JoinOrder& order) {
  return static_cast<size_t>(std::ranges::count_if(order.joins, [&](const Join& join) {
    return join.reach > (query.sources[join.source].kind == Source::Kind::kTable ? Reach::kOne : Reach::kSiblings);
  }));
}

}  // namespace viewkeeper
