#include "views/plan/fingerprint.h"

#include "views/base/archive.h"
#include "views/plan/clock.h"
#include "views/plan/stage_text.h"

namespace viewkeeper {
namespace {

std::string ConventionsText(const Plan& plan) {
  return fmt::format("{} {}\n", plan.catalog.conventions.time_zone_name(), plan.catalog.conventions.locale());
}

std::string ColumnsText(const std::vector<Field>& columns, bool with_names) {
  std::string text;
  for (const Field& column : columns) {
    if (with_names) AppendSized(column.name, text);
    AppendType(column.type, text);
  }
  return text;
}

// `expr` is over a row, and may be null.
std::string Text(const ExprPtr& expr) {
  if (!expr) return "none;";
  std::string text = Describe(*expr, [](const Expr& column) { return fmt::format("#{}", column.slot); });
  AppendType(expr->type, text);
  return text + ';';
}

std::string Text(const std::vector<ExprPtr>& list) {
  std::string text = "[";
  for (const ExprPtr& expr : list) text += Text(expr);
  return text + ']';
}

std::string Text(SortOrder order) { return fmt::format("{:d}{:d}", order.descending, order.nulls_first); }

std::string Text(const Plan& plan, const Selection& selection) {
  return fmt::format("{}{} {}{}{}", ConventionsText(plan), plan.relations[selection.relation].name, Text(selection.key),
                     Text(selection.filter), selection.large_groups_only);
}

std::string RowsText(const Plan& plan, uint32_t id) {
  const ViewPlan& planned = plan.views[id];
  const View& view = plan.ViewOf(planned);
  std::string text = ConventionsText(plan) + Pack(view.name) + Pack(planned.key) + ColumnsText(view.columns, true);
  for (const StagePlan& stage : plan.stages) {
    if (stage.view != id) continue;
    text += Fingerprint(plan.relations[stage.output]) + Pack(stage.key.size()) +
            DescribeStage(plan, stage, Wording::kExact);
    // These decide which errors belong to no key.
    for (const TriggerPlan& trigger : stage.triggers)
      text += Text(trigger.filter) + Text(trigger.found_by) + Text(trigger.joined_by);
  }
  return text;
}

void AddConjuncts(const ExprPtr& test, std::vector<ExprPtr>& conjuncts) {
  if (test->kind != Expr::Kind::kAnd) return conjuncts.push_back(test);
  for (const ExprPtr& part : test->args) AddConjuncts(part, conjuncts);
}

}  // namespace

std::string Fingerprint(const Plan& plan, uint32_t view) {
  const ViewPlan& planned = plan.views[view];
  std::string text = RowsText(plan, view) + Pack(planned.key_not_null);
  for (const ViewIndex& index : plan.ViewOf(planned).indexes) {
    text += "\nindex";
    for (const auto& [column, order] : index.columns) text += fmt::format(" {}:{}", column, Text(order));
  }
  return text;
}

// The columns of a hidden stage are named after aliases.
std::string Fingerprint(const RelationPlan& relation) {
  return Pack(relation.name) + ColumnsText(relation.columns, relation.is_table) + Pack(relation.key) +
         Pack(relation.group) + Pack(relation.member);
}

std::string Fingerprint(const Plan& plan, const IndexPlan& index) {
  std::string text = fmt::format("index {} {}", Text(plan, index), index.with_expired);
  for (const SortKey& key : index.order) text += Text(key.value) + Text(key.order);
  return text;
}

std::string Fingerprint(const Plan& plan, const SummaryPlan& summary) {
  std::string text = "summary " + Text(plan, summary);
  for (const GroupKey& key : summary.grouping.keys) text += Text(key.value);
  for (const AggregateCall& call : summary.grouping.calls)
    text += fmt::format(" {} {}{}{}", call.aggregate.name, call.distinct, Text(call.aggregate.args), Text(call.filter));
  return text;
}

std::string Meaning(const Plan& alone) {
  std::string text;
  for (size_t table = 0; table < alone.tables.size(); ++table) text += Fingerprint(alone.relations[table]);
  for (uint32_t view = 0; view < alone.views.size(); ++view) text += RowsText(alone, view);
  return text;
}

std::set<std::string> RetentionRules(const Plan& plan, RelationId table) {
  const RelationPlan& rows = plan.relations[table];
  std::vector<ExprPtr> tests;
  if (const auto found = plan.retention.predicates.find(table); found != plan.retention.predicates.end())
    AddConjuncts(Unwatched(found->second), tests);
  std::set<std::string> rules;
  for (const ExprPtr& test : tests) rules.insert(ConventionsText(plan) + DescribeOverRow(rows, test));
  for (const Reference& reference : plan.retention.references) {
    if (reference.child == table)
      rules.insert(plan.relations[reference.parent].name + " by " + ColumnList(rows.columns, reference.columns));
  }
  return rules;
}

}  // namespace viewkeeper
