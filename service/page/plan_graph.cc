#include "service/page/plan_graph.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "views/expr/set_function.h"
#include "views/plan/plan.h"
#include "views/plan/stage_text.h"

namespace viewkeeper {
namespace {

using Nodes = std::vector<PlanNode>;

PlanNode Operation(std::string name, std::string detail, Nodes inputs = {}) {
  return {.kind = "operation", .name = std::move(name), .detail = std::move(detail), .inputs = std::move(inputs)};
}

// Puts an operation between `nodes` and whatever reads them.
void Then(std::string name, std::string detail, Nodes& nodes) {
  PlanNode next = Operation(std::move(name), std::move(detail), std::exchange(nodes, {}));
  nodes.push_back(std::move(next));
}

std::string AggregateNames(const Grouping& grouping) {
  std::vector<std::string> names;
  for (const AggregateCall& call : grouping.calls) {
    if (std::ranges::count(names, call.aggregate.name) == 0) names.emplace_back(call.aggregate.name);
  }
  return absl::StrJoin(names, ", ");
}

class GraphBuilder {
 public:
  GraphBuilder(const Plan& plan, size_t view) : plan_(plan), view_(view) {}

  PlanNode Relation(RelationId id) {
    const RelationPlan& relation = plan_.relations[id];
    const bool is_view = std::ranges::count(plan_.views, id, &ViewPlan::relation) > 0;
    PlanNode node{.kind = relation.is_table ? "table" : is_view ? "view" : "stage", .name = relation.name};
    if (!drawn_.insert(id).second) return node;
    for (const StagePlan& stage : plan_.stages) {
      if (stage.output != id || stage.view != view_) continue;
      node.detail = stage.key.empty() ? "kept as a whole" : "kept for each key";
      if (stage.reads_clock) node.detail += ", with timers";
      node.steps += DescribeStage(plan_, stage, Wording::kReadable);
      AddBlock(stage.block, node.inputs);
      for (const Block& subplan : stage.subplans) {
        Nodes subquery;
        AddBlock(subplan, subquery);
        node.inputs.push_back(
            Operation(fmt::format("subquery {}", &subplan - stage.subplans.data() + 1), "", std::move(subquery)));
      }
    }
    return node;
  }

 private:
  void AddBlock(const Block& block, Nodes& out) {
    Nodes nodes;
    for (const Step& step : block.steps) AddStep(block, step, nodes);
    if (nodes.size() > 1) {
      const auto left_joins = static_cast<size_t>(std::ranges::count(block.steps, true, &Step::left_join));
      Then(left_joins + 1 == block.steps.size() ? "left join" : "join", "", nodes);
    }
    const bool is_kept = block.shortcut && !block.shortcut->large_groups_only;
    if (block.grouping) Then(is_kept ? "group, by deltas" : "group", AggregateNames(*block.grouping), nodes);
    if (block.windowing) Then("window", "", nodes);
    if (const std::optional<Pick>& pick = block.pick) {
      Then(pick->limit ? fmt::format("first {}", *pick->limit) : "sort", is_kept ? "from an ordered index" : "", nodes);
    }
    std::ranges::move(nodes, std::back_inserter(out));
  }

  void AddStep(const Block& block, const Step& step, Nodes& out) {
    Nodes nodes;
    for (const Block& nested : step.blocks) AddBlock(nested, nodes);
    if (step.kind == Source::Kind::kTable) {
      nodes.push_back(Relation(step.relation));
      nodes.back().detail = Access(block, step);
    } else if (step.kind == Source::Kind::kRecursive) {
      Then("recursion", "", nodes);
    } else if (step.kind == Source::Kind::kWorkTable) {
      Then("rows last added", "", nodes);
    } else if (step.kind == Source::Kind::kFunction) {
      Then(std::string(step.functions.front()->name), "function", nodes);
    } else if (nodes.size() != 1) {
      Then(nodes.empty() ? "values" : "union all", "", nodes);
    }
    std::ranges::move(nodes, std::back_inserter(out));
  }

  std::string Access(const Block& block, const Step& step) const {
    if (block.shortcut && !block.shortcut->large_groups_only) return "changed rows only";
    if (step.path.kind == Path::Kind::kIndex) return "by an index";
    const RelationPlan& relation = plan_.relations[step.relation];
    const auto& columns = step.path.kind == Path::Kind::kKey ? relation.key : relation.group;
    if (step.path.kind == Path::Kind::kAll || step.key.empty() || !columns) return "every row";
    return "by " + ColumnList(relation.columns, *columns);
  }

  const Plan& plan_;
  const size_t view_;
  std::set<RelationId> drawn_;  // A stage's own inputs are drawn only where it first appears.
};

}  // namespace

PlanNode PlanGraph(const Schema& schema, const std::string& name) {
  const Plan& plan = schema.plan();
  for (size_t view = 0; view < plan.views.size(); ++view) {
    if (plan.ViewOf(plan.views[view]).name == name) return GraphBuilder(plan, view).Relation(plan.views[view].relation);
  }
  return {.kind = "view", .name = name};
}

}  // namespace viewkeeper
