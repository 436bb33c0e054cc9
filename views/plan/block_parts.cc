#include "views/plan/block_parts.h"

#include <algorithm>
#include <iterator>

namespace viewkeeper {
namespace {

// The link's own side as an expression over the sources of one of the subqueries, if testing it there drops the same
// rows as testing it outside.
ExprPtr Inside(const Source& source, const Query& subquery, const Link& link) {
  ExprPtr own = BeforeGrouping(subquery, Substitute(link.own, OutputsOf(source, subquery)));
  if (!own || HasSubquery(own) || HasSubquery(link.other)) return nullptr;
  return !HasStep(subquery) || Find(StepKeys(subquery), own) ? own : nullptr;
}

std::vector<Slot> SlotsToFill(const Source& source, const SlotSet& read) {
  std::vector<Slot> slots;
  slots.reserve(source.columns.size());
  for (const ExprPtr& column : source.columns)
    slots.push_back(read.contains(column->slot) ? column->slot : Step::kUnread);
  while (!slots.empty() && slots.back() == Step::kUnread) slots.pop_back();
  return slots;
}

}  // namespace

bool PushDown(const Link& link, Source& source) {
  bool everywhere = true;
  for (QueryPtr& subquery : source.queries) {
    const ExprPtr own = Inside(source, *subquery, link);
    everywhere = everywhere && own;
    if (!own) continue;
    auto narrowed = std::make_shared<Query>(*subquery);
    narrowed->where.push_back(EditArgs(link.conjunct, [&](ExprPtr& side) { side = side == link.own ? own : side; }));
    subquery = std::move(narrowed);
  }
  return everywhere;
}

Step StepFor(const Source& source, const SlotSet& read) {
  return {.kind = source.kind,
          .relation = source.relation,
          .functions = source.functions,
          .ordinality = source.ordinality,
          .distinct = source.distinct,
          .slots = SlotsToFill(source, read),
          .left_join = source.left_join};
}

std::vector<ExprPtr> TakeGate(std::vector<ExprPtr>& match, const SlotSet& own) {
  std::vector<ExprPtr> gate;
  std::erase_if(match,
                [&](const ExprPtr& test) { return !Overlap(FreeSlots(test), own) && (gate.push_back(test), true); });
  return gate;
}

std::vector<Slot> CarriedSlots(const Query& query) {
  const SlotSet read_later =
      SlotsRead(Query{{}, {}, query.grouping, query.windowing, query.pick, query.having, query.outputs});
  std::vector<Slot> carried;
  std::ranges::set_intersection(read_later, SlotsOf(query.sources), std::back_inserter(carried));
  return carried;
}

}  // namespace viewkeeper
