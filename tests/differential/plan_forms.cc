#include "tests/differential/plan_forms.h"

#include <algorithm>
#include <set>

#include "views/plan/plan.h"

namespace viewkeeper::differential {
namespace {

// Padded rows share a parent, so a table that is grouped by it then has a large group.
std::set<RelationId> WithLargeGroups(const Plan& plan, const Tables& tables, const std::vector<Round>& history) {
  std::set<RelationId> large;
  for (RelationId id = 0; id < plan.tables.size(); ++id) {
    const TableLayout& layout = plan.tables[id];
    const auto table = std::ranges::find(tables, layout.name, &TableSpec::name) - tables.begin();
    for (const Round& round : history) {
      const bool padded =
          std::ranges::any_of(round.rows[table], [](const Row& row) { return row[kPadding].has_value(); });
      if (padded && layout.columns[layout.group[0]].name == "parent") large.insert(id);
    }
  }
  return large;
}

void CountBlock(const Block& block, const std::set<RelationId>& large, Counters& counters) {
  const auto count = [&](const std::string& form, bool seen) { counters["plan: " + form] += seen ? 1 : 0; };
  for (const Step& step : block.steps) {
    const bool scans = step.kind == Source::Kind::kTable && !block.shortcut;
    count("read of all rows", scans && step.path.kind == Path::Kind::kAll);
    count("read by key", scans && step.path.kind == Path::Kind::kKey);
    count("read of a group", scans && step.path.kind == Path::Kind::kGroup);
    count("read by index", scans && step.path.kind == Path::Kind::kIndex);
    count("left join", step.left_join);
    count("subquery in place", step.kind == Source::Kind::kQueries);
    count("recursion", step.kind == Source::Kind::kRecursive);
    for (const Block& nested : step.blocks) CountBlock(nested, large, counters);
  }
  for (const auto& [kind, name] : std::map<Shortcut::Kind, std::string>{
           {Shortcut::Kind::kSummary, "summary"}, {Shortcut::Kind::kOrderedIndex, "ordered index"}}) {
    const bool taken = block.shortcut && block.shortcut->kind == kind;
    count(name, taken && !block.shortcut->large_groups_only);
    count(name + " of a large group",
          taken && block.shortcut->large_groups_only && large.contains(block.steps[0].relation));
  }
  count("first rows of a window", block.shortcut && block.windowing);
}

}  // namespace

void CountPlanForms(const Plan& plan, const Tables& tables, const std::vector<Round>& history, Counters& counters) {
  const auto count = [&](const std::string& form, bool seen) { counters["plan: " + form] += seen ? 1 : 0; };
  const std::set<RelationId> large = WithLargeGroups(plan, tables, history);
  for (const StagePlan& stage : plan.stages) {
    count("hidden stage", stage.output != plan.views[stage.view].relation);
    count("stages that share an output", !stage.group_prefix.empty());
    count("stage without a key", stage.key.empty());
    count("timers", stage.reads_clock);
    for (const TriggerPlan& trigger : stage.triggers) {
      count("trigger that names a key", trigger.target == TriggerPlan::Target::kStageKey);
      count("trigger that hops", trigger.target == TriggerPlan::Target::kHop);
      count("trigger that touches every key", trigger.target == TriggerPlan::Target::kEverything);
    }
    CountBlock(stage.block, large, counters);
    for (const Block& subplan : stage.subplans) CountBlock(subplan, large, counters);
  }
  for (const ViewPlan& view : plan.views) count(view.key ? "derived key" : "no key", true);
}

}  // namespace viewkeeper::differential
