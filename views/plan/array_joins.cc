#include "views/plan/array_joins.h"

#include <algorithm>

#include "views/expr/set_function.h"
#include "views/plan/links.h"

namespace viewkeeper {
namespace {

// Whether the test is an `= ANY` that alone ties the source to those before it and to enclosing queries.
bool IsArrayJoin(const Query& query, size_t position, const std::vector<ExprPtr>& tests, const ExprPtr& test) {
  if (test->kind != Expr::Kind::kCall || test->function->name != "= ANY" || IsLikelyToFail(test)) return false;
  const SlotSet own = SlotsOf(query.sources[position]);
  const SlotSet later = SlotsOf({query.sources.begin() + static_cast<ptrdiff_t>(position) + 1, query.sources.end()});
  const auto is_own = [&](const ExprPtr& side) { return IsLocal(side, own) && !IsLocal(side, {}); };
  const auto is_earlier = [&](const ExprPtr& side) {
    const SlotSet slots = FreeSlots(side);
    return !slots.empty() && IsLocal(side, slots) && !Overlap(slots, own) && !Overlap(slots, later);
  };
  return std::ranges::any_of(test->args, is_own) && std::ranges::any_of(test->args, is_earlier) &&
         std::ranges::none_of(LinksOf(tests, own), is_earlier, &Link::other);
}

}  // namespace

void ArrayJoins::AddRelation(const Source& source) {
  if (!source.columns.empty()) relations_[source.columns[0]->slot] = SelectAll(source).sources[0];
}

Source ArrayJoins::WithNewSlots(Source source, Substitution& renamed) {
  for (ExprPtr& column : source.columns) {
    const Slot slot = column->slot;
    renamed[slot] = column = MakeColumn(column->type, next_slot_++);
  }
  return source;
}

// Its columns are the element and the array, like the sides of the test.
std::optional<Source> ArrayJoins::MakeBridge(const ExprPtr& array) {
  const auto holder = std::ranges::find_if(relations_, [&](const auto& entry) {
    const SlotSet slots = SlotsOf(entry.second);
    // Where a left join finds no row, COALESCE could give an array that no row has.
    return IsLocal(array, slots) && IsNullWith(array, slots);
  });
  if (holder == relations_.end() || array->type.id == TypeId::kRecord) return std::nullopt;
  Substitution renamed;
  Query pairs{.sources = {WithNewSlots(holder->second, renamed)}, .grouping = Grouping()};
  const ExprPtr inner_array = Substitute(array, renamed);
  auto unnest = std::make_shared<const SetFunction>(ResolveSetFunction(resolver_, "unnest", {inner_array}, {}));

  const ExprPtr element = MakeColumn(unnest->columns[0].type, next_slot_++);
  pairs.sources.push_back({.kind = Source::Kind::kFunction, .columns = {element}, .functions = {std::move(unnest)}});
  Source bridge{.kind = Source::Kind::kQueries};
  for (const ExprPtr& value : {element, inner_array}) {
    pairs.grouping->keys.push_back({value, next_slot_});
    pairs.outputs.push_back(MakeColumn(value->type, next_slot_++));
    bridge.columns.push_back(MakeColumn(value->type, next_slot_++));
  }
  bridge.queries = {std::make_shared<const Query>(std::move(pairs))};
  return bridge;
}

// The bridge and the joined relation must find their match together, so they become one subquery.
void ArrayJoins::BridgeLeftJoin(Source& joined, Source bridge, std::vector<ExprPtr> equalities) {
  const size_t near = Overlap(FreeSlots(equalities[0]), SlotsOf(joined)) ? 0 : 1;
  const ExprPtr far_end = bridge.columns[1 - near];
  Substitution renamed;
  Query both = SelectAll(WithNewSlots(joined, renamed));
  both.sources.push_back(std::move(bridge));
  both.where = {Substitute(equalities[near], renamed)};
  both.outputs.push_back(far_end);
  joined.kind = Source::Kind::kQueries;
  joined.queries = {std::make_shared<const Query>(std::move(both))};
  joined.columns.push_back(MakeColumn(far_end->type, next_slot_++));
  joined.on.push_back(Substitute(equalities[1 - near], {{far_end->slot, joined.columns.back()}}));
}

void ArrayJoins::Bridge(Query& query) {
  for (size_t position = 0; position < query.sources.size(); ++position) {
    Source& source = query.sources[position];
    if (source.kind != Source::Kind::kTable) continue;
    std::vector<ExprPtr>& tests = source.left_join ? source.on : query.where;
    const auto found =
        std::ranges::find_if(tests, [&](const ExprPtr& test) { return IsArrayJoin(query, position, tests, test); });
    if (found == tests.end()) continue;
    const std::vector<ExprPtr> sides = (*found)->args;
    std::optional<Source> bridge = MakeBridge(sides[1]);
    if (!bridge) continue;
    const std::vector<ExprPtr> equalities = {resolver_.Operator("=", sides[0], bridge->columns[0]),
                                             resolver_.Operator("=", sides[1], bridge->columns[1])};
    tests.erase(found);
    if (source.left_join) {
      BridgeLeftJoin(source, std::move(*bridge), equalities);
    } else {
      tests.insert(tests.end(), equalities.begin(), equalities.end());
      query.sources.push_back(std::move(*bridge));
    }
  }
}

}  // namespace viewkeeper
