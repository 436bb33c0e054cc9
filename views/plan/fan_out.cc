#include "views/plan/fan_out.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "views/expr/spread.h"
#include "views/plan/rewrite.h"
#include "views/plan/stage_text.h"

namespace viewkeeper {
namespace {

using enum FanOut::Extent;

constexpr const char* kNeedsEquality = "only an equality between columns or expressions of two tables narrows a join";
constexpr const char* kNeedsLink =
    "a subquery is kept by deltas or in an index only if equalities alone tie it to the outer query";

FanOut::Extent ExtentOf(const Plan& plan, const RelationPlan& relation, Path path) {
  const auto fixes = [&](uint32_t column) {
    if (path.kind == Path::Kind::kGroup) return std::ranges::count(*relation.group, column) > 0;
    return path.kind == Path::Kind::kIndex &&
           Find(plan.indexes[path.index].key, MakeColumn(relation.columns[column].type, column));
  };
  if (path.kind == Path::Kind::kKey || (relation.key && std::ranges::all_of(*relation.key, fixes))) return kOneKey;
  return path.kind == Path::Kind::kGroup ? kSiblings : path.kind == Path::Kind::kIndex ? kSharedValue : kWholeTable;
}

bool ListsRows(const Block& block) {
  return block.grouping && std::ranges::any_of(block.grouping->calls, [](const AggregateCall& call) {
           return !call.distinct && call.aggregate.name.ends_with("_agg");
         });
}

// Why the block reads more rows than it gives. Empty if it does not.
std::string WhyItRereads(const Block& block) {
  if (block.windowing) {
    return "a window function recomputes its whole partition; a finer PARTITION BY costs less";
  }
  if (block.pick) return block.pick->limit ? kNeedsLink : "";
  if (!block.grouping || ListsRows(block)) return "";
  for (const AggregateCall& call : block.grouping->calls) {
    const Aggregate& aggregate = call.aggregate;
    if (aggregate.upkeep != Aggregate::Upkeep::kNone || (IsExactSpread(aggregate) && !call.distinct)) continue;
    const bool rounds = aggregate.type.Is(TypeId::kFloat4) || aggregate.type.Is(TypeId::kFloat8);
    if (rounds && aggregate.args.size() == 1)
      return fmt::format("{}() of floats depends on their order; cast them to numeric to keep it by deltas",
                         aggregate.name);
    return fmt::format("{}({}) cannot be kept by deltas; a finer GROUP BY costs less", aggregate.name,
                       call.distinct ? "DISTINCT" : "");
  }
  return kNeedsLink;
}

bool ComparesWithOthers(const Step& step) {
  const SlotSet own(step.slots.begin(), step.slots.end());
  return std::ranges::any_of(step.match, [&](const ExprPtr& test) { return !Within(FreeSlots(test), own); });
}

class Surveyor {
 public:
  Surveyor(const Plan& plan, const StagePlan& stage, FanOut& fan_out) : plan_(plan), stage_(stage), fan_out_(fan_out) {}

  void Run() {
    for (const TriggerPlan& trigger : stage_.triggers) AddTrigger(trigger);
    AddBlock(stage_.block, "");
    for (const Block& subplan : stage_.subplans) AddBlock(subplan, "");
  }

 private:
  // Without a hint there is no warning. Of several with one cause, the first will do.
  void Note(FanOut::Extent extent, const FanOut::Warning& warning) {
    fan_out_.worst = std::max(fan_out_.worst, extent);
    if (extent != kOneKey && !warning.hint.empty() &&
        std::ranges::count(fan_out_.warnings, warning.hint, &FanOut::Warning::hint) == 0)
      fan_out_.warnings.push_back(warning);
  }

  void AddTrigger(const TriggerPlan& trigger) {
    const RelationPlan& changed = plan_.relations[trigger.relation];
    if (trigger.target == TriggerPlan::Target::kEverything)
      Note(kWholeView, {fmt::format("a change to {} recomputes the whole view", changed.name),
                        fmt::format("no equality ties {} to the other tables", changed.name)});
    if (trigger.target != TriggerPlan::Target::kHop) return;
    const RelationPlan& found = plan_.relations[stage_.triggers[trigger.next].relation];
    const FanOut::Extent extent = ExtentOf(plan_, found, trigger.path);
    Note(extent, {fmt::format("a change to {} recomputes every row of {} that it joins", changed.name, found.name),
                  extent == kSiblings ? ""
                                      : fmt::format("an update of {} does so only if it changes one of: {}",
                                                    changed.name, ColumnList(changed.columns, trigger.columns_read))});
  }

  // `why` is that of an enclosing block.
  void AddBlock(const Block& block, std::string why) {
    const bool stops_early = block.pick && block.pick->limit && block.one_partition && block.pick->order.empty() &&
                             block.steps.size() == 1 && block.steps[0].match.empty() && block.steps[0].blocks.empty();
    if (block.shortcut || stops_early) return;
    if (std::string own = WhyItRereads(block); !own.empty()) why = std::move(own);
    for (const Step& step : block.steps) {
      const bool recurses = step.kind == Source::Kind::kRecursive;
      for (const Block& nested : step.blocks)
        AddBlock(nested, recurses
                             ? "a recursion is run again from its start; in a LATERAL subquery it starts from one row"
                             : why);
      if (step.kind == Source::Kind::kTable)
        AddScan(step, why.empty() && !ListsRows(block) && ComparesWithOthers(step) ? kNeedsEquality : why);
    }
  }

  void AddScan(const Step& step, const std::string& why) {
    const RelationPlan& relation = plan_.relations[step.relation];
    const FanOut::Extent extent = ExtentOf(plan_, relation, step.path);
    if (extent == kOneKey) return;
    if (extent == kWholeTable) {
      return Note(stage_.key.empty() ? kWholeView : kWholeTable,
                  {"a change reads every row of " + relation.name,
                   why.empty() ? "an equality in the join, or a GROUP BY, would bound that" : why});
    }
    const std::string columns =
        absl::StrJoin(LookupColumns(plan_, step.relation, step.path), ", ",
                      [&](std::string* out, const ExprPtr& part) { *out += DescribeOverRow(relation, part); });
    Note(extent, {fmt::format("a change reads all rows of {} with the same {}", relation.name, columns), why});
  }

  const Plan& plan_;
  const StagePlan& stage_;
  FanOut& fan_out_;
};

}  // namespace

FanOut FindFanOut(const Plan& plan, uint32_t view) {
  FanOut fan_out;
  for (const StagePlan& stage : plan.stages) {
    if (stage.view == view) Surveyor(plan, stage, fan_out).Run();
  }
  return fan_out;
}

}  // namespace viewkeeper
