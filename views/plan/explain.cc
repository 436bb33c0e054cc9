#include "views/plan/explain.h"

#include <array>
#include <numeric>

#include "views/plan/fan_out.h"
#include "views/plan/stage_text.h"

namespace viewkeeper {
namespace {

std::string DescribeFanOut(const FanOut& fan_out) {
  static constexpr std::array kExtents = {"one key", "the children of one row", "all rows that share a value",
                                          "a whole table", "the whole view"};
  std::string text = fmt::format("  worst fan-out: {}\n", kExtents[static_cast<size_t>(fan_out.worst)]);
  for (const FanOut::Warning& warning : fan_out.warnings)
    text += fmt::format("  warning: {}\n    hint: {}\n", warning.text, warning.hint);
  return text;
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
                          DescribeStage(plan, stage, Wording::kReadable));
    }
    text += DescribeFanOut(FindFanOut(plan, id)) + "\n";
  }
  for (size_t i = 0; i < plan.tables.size(); ++i) text += DescribeTable(plan, plan.relations[i]);
  return text;
}

}  // namespace viewkeeper
