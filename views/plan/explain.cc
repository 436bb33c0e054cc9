#include "views/plan/explain.h"

#include <algorithm>
#include <numeric>

#include "views/plan/stage_text.h"

namespace viewkeeper {
namespace {

enum class FanOut : uint8_t { kOneKey, kSiblings, kMany, kWholeTable, kWholeView };

struct Cost {
  FanOut fan_out = FanOut::kOneKey;
  std::string text = "a change recomputes one key";

  void Raise(FanOut other, std::string reason) {
    if (other <= fan_out) return;
    fan_out = other;
    text = std::move(reason);
  }
};

void AddScans(const Plan& plan, const StagePlan& stage, const Block& block, Cost& cost) {
  for (const Step& step : block.steps) {
    for (const Block& nested : step.blocks) AddScans(plan, stage, nested, cost);
    if (step.kind != Source::Kind::kTable || block.shortcut) continue;
    const RelationPlan& relation = plan.relations[step.relation];
    if (step.path.kind == Path::Kind::kAll) {
      cost.Raise(stage.key.empty() ? FanOut::kWholeView : FanOut::kWholeTable,
                 fmt::format("a change reads every row of {}", relation.name));
    } else if (step.path.kind == Path::Kind::kIndex) {
      cost.Raise(FanOut::kMany, fmt::format("a change reads all rows of {} that share a value with it", relation.name));
    }
  }
}

Cost WorstCost(const Plan& plan, uint32_t view) {
  Cost cost;
  for (const StagePlan& stage : plan.stages) {
    if (stage.view != view) continue;
    for (const TriggerPlan& trigger : stage.triggers) {
      const std::string& changed = plan.relations[trigger.relation].name;
      if (trigger.target == TriggerPlan::Target::kEverything) {
        cost.Raise(FanOut::kWholeView, fmt::format("a change to {} recomputes every key", changed));
      } else if (trigger.target == TriggerPlan::Target::kHop) {
        const RelationPlan& found = plan.relations[stage.triggers[trigger.next].relation];
        if (trigger.path.kind == Path::Kind::kKey ||
            (trigger.path.kind == Path::Kind::kGroup && found.key == found.group))
          continue;
        cost.Raise(trigger.path.kind == Path::Kind::kGroup ? FanOut::kSiblings : FanOut::kMany,
                   fmt::format("a change to {} recomputes each row of {} that it joins", changed, found.name));
      }
    }
    AddScans(plan, stage, stage.block, cost);
    for (const Block& subplan : stage.subplans) AddScans(plan, stage, subplan, cost);
  }
  return cost;
}

std::string DescribeKeys(const View& view, const ViewPlan& planned) {
  std::string text = "  key: ";
  text += !planned.key           ? "none, so equal rows may repeat"
          : planned.key->empty() ? "none needed for one row"
                                 : ColumnList(view.columns, *planned.key);
  for (const ViewIndex& index : view.indexes) {
    text += "\n  index: ";
    for (const IndexColumn& column : index.columns) {
      text += fmt::format("{}{}{}{}", &column == index.columns.data() ? "" : ", ", view.columns[column.column].name,
                          column.order.descending ? " DESC" : "",
                          column.order.nulls_first == column.order.descending ? ""
                          : column.order.nulls_first                          ? " NULLS FIRST"
                                                                              : " NULLS LAST");
    }
  }
  return text + "\n";
}

std::string DescribeTable(const Plan& plan, const RelationPlan& table) {
  std::vector<uint32_t> all(table.columns.size());
  std::iota(all.begin(), all.end(), 0);
  std::string text = fmt::format("table {}\n  stored: {}\n  key: {}\n", table.name, ColumnList(table.columns, all),
                                 ColumnList(table.columns, *table.key));
  if (table.locator != 0) text += fmt::format("  grouped by: {}\n", ColumnList(table.columns, *table.group));
  for (const RelationPlan& owner : plan.relations) {
    if (table.member != 0 && owner.member == 0 && owner.space == table.space)
      text += fmt::format("  stored with: {}\n", owner.name);
  }
  const auto id = static_cast<RelationId>(&table - plan.relations.data());
  if (plan.retention.predicates.contains(id)) {
    text += fmt::format("  kept while: {}\n", DescribeOverRow(table, plan.retention.predicates.at(id)));
  }
  for (const Reference& reference : plan.retention.references) {
    if (reference.child != id) continue;
    text += fmt::format("  leaves with: {}, by {}\n", plan.relations[reference.parent].name,
                        ColumnList(table.columns, reference.columns));
  }
  return text;
}

std::string DescribeStorage(const RelationPlan& relation) {
  std::string text = fmt::format("{} {} {}", relation.space, relation.member, relation.locator);
  for (const Field& column : relation.columns) AppendType(column.type, text);
  return text;
}

}  // namespace

std::string Explain(const Plan& plan) {
  std::string text;
  for (uint32_t id = 0; id < plan.views.size(); ++id) {
    const ViewPlan& planned = plan.views[id];
    text += fmt::format("view {}\n{}", plan.ViewOf(planned).name, DescribeKeys(plan.ViewOf(planned), planned));
    for (const StagePlan& stage : plan.stages) {
      if (stage.view != id) continue;
      text += fmt::format("  plan of {}, {}{}:\n{}", plan.relations[stage.output].name,
                          stage.key.empty() ? "as a whole" : "for each key", stage.reads_clock ? ", with timers" : "",
                          DescribeStage(plan, stage, planned.slot_names));
    }
    const Cost cost = WorstCost(plan, id);
    text += fmt::format("  worst fan-out: {}\n", cost.text);
    if (cost.fan_out >= FanOut::kWholeTable) {
      text += "  warning: that work grows with the data; an equality in the join, or a PARTITION BY, would bound it\n";
    }
    text += "\n";
  }
  for (size_t i = 0; i < plan.tables.size(); ++i) text += DescribeTable(plan, plan.relations[i]);
  return text;
}

std::string Fingerprint(const Plan& plan, uint32_t view) {
  const ViewPlan& planned = plan.views[view];
  std::string text = DescribeKeys(plan.ViewOf(planned), planned) + std::to_string(planned.rows);
  for (const Field& column : plan.ViewOf(planned).columns) AppendSized(column.name, text);
  for (const StagePlan& stage : plan.stages) {
    if (stage.view == view) text += DescribeStorage(plan.relations[stage.output]) + DescribeStage(plan, stage, {});
  }
  return text;
}

std::string FingerprintTables(const Plan& plan) {
  std::string text;
  for (size_t i = 0; i < plan.tables.size(); ++i)
    text += DescribeTable(plan, plan.relations[i]) + DescribeStorage(plan.relations[i]);
  return text;
}

}  // namespace viewkeeper
