#include "views/plan/unique_key.h"

#include <algorithm>
#include <numeric>

#include "views/plan/links.h"

namespace viewkeeper {
namespace {

// Works out which of a query's rows are pinned down once some expressions have fixed values.
class Determination {
 public:
  Determination(const Plan& plan, const Query& query) : query_(query) {
    for (const Source& source : query.sources) {
      std::optional<std::vector<uint32_t>> key;
      if (source.kind == Source::Kind::kTable) key = plan.relations[source.relation].key;
      if (source.kind == Source::Kind::kQueries && source.queries.size() == 1)
        key = DeriveKey(plan, *source.queries[0]);
      if (source.ordinality) key = {static_cast<uint32_t>(source.columns.size() - 1)};
      keys_.push_back(ColumnsAt(source, key));
      lateral_.push_back(FreeSlots(SelectAll(source)));
    }
  }

  // Whether at most one joined row has given values of `known`.
  bool PinsOneRow(std::vector<ExprPtr> known) const {
    SlotSet open = SlotsOf(query_.sources);
    std::vector<bool> pinned(query_.sources.size());
    const auto is_known = [&](const ExprPtr& expr) { return Find(known, expr) || !Overlap(FreeSlots(expr), open); };
    for (bool changed = true; changed;) {
      changed = false;
      for (size_t i = 0; i < query_.sources.size(); ++i) {
        const Source& source = query_.sources[i];
        if (pinned[i]) continue;
        // A left join's ON says nothing about an unmatched row, unless the whole left side of it is fixed.
        const bool on_holds = source.left_join && !Overlap(FreeSlots(source), open);
        for (const Link& link : LinksOf(on_holds ? source.on : query_.where, SlotsOf(source))) {
          if (is_known(link.own) || !is_known(link.other)) continue;
          known.push_back(link.own);
          changed = true;
        }
        if (keys_[i] && !Overlap(lateral_[i], open) && std::ranges::all_of(*keys_[i], is_known)) {
          for (const ExprPtr& column : source.columns) open.erase(column->slot);
          pinned[i] = changed = true;
        }
      }
    }
    return std::ranges::all_of(pinned, std::identity());
  }

 private:
  const Query& query_;
  std::vector<std::optional<std::vector<ExprPtr>>> keys_;
  std::vector<SlotSet> lateral_;
};

// The outputs that are the step's keys, in the keys' order.
std::optional<std::vector<uint32_t>> SelectedStepKeys(const Query& query) {
  std::vector<ExprPtr> outputs;
  outputs.reserve(query.outputs.size());
  for (const ExprPtr& output : query.outputs) outputs.push_back(BeforeGrouping(query, output));
  std::vector<uint32_t> key;
  for (const ExprPtr& part : StepKeys(query)) {
    const std::optional<size_t> position = Find(outputs, part);
    if (!position) return std::nullopt;
    key.push_back(static_cast<uint32_t>(*position));
  }
  return key;
}

}  // namespace

std::optional<std::vector<uint32_t>> DeriveKey(const Plan& plan, const Query& query) {
  if (query.grouping) return SelectedStepKeys(query);
  if (query.pick && query.pick->limit == 1) {
    if (auto key = SelectedStepKeys(query)) return key;
  }
  const Determination determination(plan, query);
  const auto is_key = [&](const std::vector<uint32_t>& columns) {
    std::vector<ExprPtr> known;
    known.reserve(columns.size());
    for (const uint32_t column : columns) known.push_back(query.outputs[column]);
    return determination.PinsOneRow(std::move(known));
  };
  std::vector<uint32_t> key(query.outputs.size());
  std::iota(key.begin(), key.end(), 0);
  if (!is_key(key)) return std::nullopt;
  // From the back, so that of two columns that would do, the earlier stays.
  for (size_t i = key.size(); i-- > 0;) {
    std::vector<uint32_t> shorter = key;
    shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(i));
    if (is_key(shorter)) key = std::move(shorter);
  }
  return key;
}

}  // namespace viewkeeper
