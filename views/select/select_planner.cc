#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <map>

#include "views/expr/resolve.h"
#include "views/plan/block_parts.h"
#include "views/plan/normalize.h"
#include "views/plan/reduction.h"
#include "views/select/path_choice.h"

namespace viewkeeper {
namespace {

// Ordering joins takes time in the cube of their number, and running them takes stack.
constexpr size_t kJoinedMax = 64;
constexpr size_t kSourcesMax = 1000;
// Inlining subqueries makes an expression deeper than it was written, and evaluating it recurses.
constexpr size_t kExpressionDepthMax = 2000;

// How good a source is to take next, best first.
enum Cost : uint8_t {
  kByKey,
  kByEquality,
  kFewRows,
  kByRange,
  kFromBound,
  kByKeptRows,
  kInOrder,
  kFiltered,
  kEveryRow,
  kSetCall,   // Of the select list. Its rows follow each row of FROM.
  kLeftJoin,  // It drops no row.
};

void CheckSourceCount(const Query& query) {
  size_t total = 0;
  ForEachQuery(query, [&](const Query& nested) {
    total += nested.sources.size();
    if (nested.sources.size() <= kJoinedMax && total <= kSourcesMax) return;
    Throw(MakeError(sqlstate::kLimitExceeded, "the query joins more than {} relations, or reads more than {}",
                    kJoinedMax, kSourcesMax)
              .WithHint("declare a part of it as a materialized view"));
  });
}

bool IsLight(const ExprPtr& expr) {
  constexpr std::array<std::string_view, 12> kLight = {
      "=", "<>", "<", "<=", ">", ">=", "cast", "NOT", "->", "->>", "IS NULL", "IS NOT NULL"};
  if (expr->is_subquery()) return false;
  if (expr->kind == Expr::Kind::kCall && std::ranges::count(kLight, expr->function->name) == 0) return false;
  return std::ranges::all_of(expr->args, IsLight);
}

bool IsCheap(const SelectPlan& plan) {
  const Block& root = plan.root;
  const auto light = [](const std::vector<ExprPtr>& list) { return std::ranges::all_of(list, IsLight); };
  if (root.grouping || root.windowing || (root.pick && !(root.pick->order.empty() && root.pick->partition.empty())))
    return false;
  if (!light(root.gate) || !light(root.having) || !light(root.outputs)) return false;
  if (root.steps.empty()) return true;
  if (root.steps.size() > 1 || root.steps[0].kind != Source::Kind::kView || root.steps[0].left_join) return false;
  const ScanPlan& scan = plan.scans[root.steps[0].relation];
  return scan.path.whole_key && std::ranges::all_of(scan.path.pins, &ColumnTest::is_equality) && light(scan.conditions);
}

// A lone min or max of a column needs only the first row in that column's order.
void ReadOnlyExtreme(Query& query) {
  if (!query.grouping || !query.grouping->keys.empty() || query.grouping->calls.size() != 1) return;
  const AggregateCall& call = query.grouping->calls[0];
  const bool greatest = call.aggregate.name == "max";
  if ((!greatest && call.aggregate.name != "min") || call.filter || !call.order.empty()) return;
  const ExprPtr column = call.aggregate.args[0];
  if (query.sources.size() != 1 || query.sources[0].kind != Source::Kind::kTable || query.sources[0].left_join ||
      !Find(query.sources[0].columns, column)) {
    return;
  }
  Query first{.sources = std::move(query.sources),
              .where = std::exchange(query.where, {}),
              .pick = Pick{.order = {{column, {greatest, greatest}}}, .limit = 1},
              .outputs = {column}};
  first.where.push_back(Resolver(Conventions()).IsNull(column, true));
  query.sources = {{.kind = Source::Kind::kQueries, .queries = {std::make_shared<Query>(first)}, .columns = {column}}};
}

class SelectPlanner {
 public:
  SelectPlanner(const SelectCatalog& catalog, SelectPlan& plan) : catalog_(catalog), plan_(plan) {}

  Block PlanBlock(Query query) {
    ReadOnlyExtreme(query);
    const JoinOrder order = OrderJoins(query, [&](const Source& source, const std::vector<ExprPtr>& conditions) {
      return CostOf(query, source, conditions) + (source.left_join ? kLeftJoin : 0);
    });
    Block block{
        .gate = PlanConditions(order.gate), .one_partition = HasOnePartition(query), .carried = CarriedSlots(query)};
    const SlotSet read = SlotsRead(query);
    for (const Join& join : order.joins) block.steps.push_back(PlanStep(query, join, read, block.steps.empty()));
    const auto plan = [&](ExprPtr& expr) { expr = PlanExpr(expr); };
    ForEachRowInput(query, plan);
    std::ranges::for_each(query.outputs, plan);
    block.grouping = std::move(query.grouping);
    block.windowing = std::move(query.windowing);
    block.pick = std::move(query.pick);
    block.having = PlanConditions(query.having);
    block.outputs = std::move(query.outputs);
    return block;
  }

 private:
  bool IsConstant(const SlotSet& read) const { return read.empty() || *read.rbegin() < plan_.parameter_count; }

  bool IsConstant(const ColumnTest& test) const {
    return std::ranges::all_of(test.values, [&](const ExprPtr& value) { return IsConstant(FreeSlots(value)); });
  }

  // The equalities by which an outer row finds its rows.
  std::vector<ColumnTest> LookupOf(std::vector<ColumnTest> tests) const {
    std::erase_if(tests, [&](const ColumnTest& test) { return !test.is_equality() || IsConstant(test); });
    return tests;
  }

  ViewPath PathFor(const Query& query, const Source& source, const std::vector<ColumnTest>& tests, bool first) const {
    if (source.kind != Source::Kind::kTable || !catalog_.IsView(source.relation)) return {};
    const bool sorts = first && !source.left_join && query.pick && query.pick->partition.empty();
    return ChoosePath(catalog_.relations[source.relation], tests,
                      sorts ? OrderOnColumns(source, query.pick->order) : std::vector<IndexColumn>(),
                      sorts && query.pick->limit);
  }

  Cost CostOf(const Query& query, const Source& source, const std::vector<ExprPtr>& conditions) const {
    const std::vector<ColumnTest> tests = ColumnTestsOf(source, conditions);
    if (source.kind != Source::Kind::kTable) {
      if (source.kind == Source::Kind::kFunction && source.alias.empty()) return kSetCall;
      const auto is_short = [](const QueryPtr& nested) {
        return (nested->pick && nested->pick->limit && nested->pick->partition.empty()) ||
               (nested->grouping && nested->grouping->keys.empty());
      };
      if (!ReadsStoredRows(source) || std::ranges::all_of(source.queries, is_short)) return kFewRows;
      return tests.empty() && IsConstant(FreeSlots(SelectAll(source))) ? kFiltered : kByKeptRows;
    }
    const ViewPath path = PathFor(query, source, tests, true);
    if (path.whole_key) return kByKey;
    if (!path.pins.empty()) return kByEquality;
    if (!path.bounds.empty()) return HasBothBounds(path) ? kByRange : kFromBound;
    if (!LookupOf(tests).empty()) return kByKeptRows;
    if (path.gives_order) return kInOrder;
    return conditions.empty() ? kEveryRow : kFiltered;
  }

  Step PlanStep(Query& query, const Join& join, const SlotSet& read, bool first) {
    Source source = query.sources[join.source];
    std::vector<ExprPtr> match = join.match;
    const std::vector<ExprPtr> gate = TakeGate(match, SlotsOf(source));
    source.on.clear();
    ForEachExpr(source, [&](ExprPtr& argument) { argument = PlanExpr(argument); });
    Step step = StepFor(source, read);
    if (source.kind == Source::Kind::kQueries) {
      for (const Link& link : LinksOf(match, SlotsOf(source))) {
        if (PushDown(link, source)) std::erase(match, link.conjunct);
      }
    }
    for (const QueryPtr& nested : source.queries) step.blocks.push_back(PlanBlock(*nested));

    if (source.kind == Source::Kind::kTable) {
      ScanPlan scan = PlanScan(query, source, match, first);
      if (scan.path.gives_order) query.pick->order.clear();
      step = AddScan(std::move(scan), step);
    } else if (!source.queries.empty() && IsConstant(FreeSlots(SelectAll(source)))) {
      step = AddSubqueryScan(source, match, step);
    }
    step.gate = PlanConditions(gate);
    step.match = PlanConditions(match);
    step.filter = PlanConditions(join.filter);
    return step;
  }

  // Takes from `match` the conditions that the path ensures.
  ScanPlan PlanScan(const Query& query, const Source& source, std::vector<ExprPtr>& match, bool first) {
    const bool is_view = catalog_.IsView(source.relation);
    const std::vector<ColumnTest> tests = ColumnTestsOf(source, match);
    ScanPlan scan{.kind = is_view ? ScanPlan::Kind::kView : ScanPlan::Kind::kTable,
                  .relation = source.relation,
                  .alias = source.alias,
                  .path = PathFor(query, source, tests, first),
                  .conditions = PlanConditions(match),
                  .lookup = LookupOf(tests)};
    const auto is_constant = [&](const ColumnTest& test) { return IsConstant(test); };
    scan.reusable = (!is_view || !scan.lookup.empty()) && std::ranges::all_of(scan.path.pins, is_constant) &&
                    std::ranges::all_of(scan.path.bounds, is_constant);
    for (const ColumnTest& pin : scan.path.pins) std::erase(match, pin.conjunct);
    plan_.reads_views |= is_view;
    return scan;
  }

  Step AddSubqueryScan(const Source& source, const std::vector<ExprPtr>& match, const Step& step) {
    Block block{.steps = {step}};
    block.steps[0].left_join = false;
    plan_.subplans.push_back({std::move(block)});
    return AddScan({.kind = ScanPlan::Kind::kSubplan,
                    .relation = static_cast<uint32_t>(plan_.subplans.size() - 1),
                    .alias = source.alias,
                    .reusable = true,
                    .lookup = LookupOf(ColumnTestsOf(source, match))},
                   step);
  }

  // Returns a step that reads it into the slots of `step`.
  Step AddScan(ScanPlan scan, const Step& step) {
    if (!scan.reusable) scan.lookup.clear();
    for (std::vector<ColumnTest>* tests : {&scan.path.pins, &scan.path.bounds, &scan.lookup}) {
      for (ColumnTest& test : *tests) {
        for (ExprPtr& value : test.values) value = PlanExpr(value);
        test.conjunct = PlanExpr(test.conjunct);
      }
    }
    plan_.scans.push_back(std::move(scan));
    return {.kind = Source::Kind::kView,
            .relation = static_cast<uint32_t>(plan_.scans.size() - 1),
            .slots = step.slots,
            .left_join = step.left_join};
  }

  // Those with subqueries go last, as they cost most.
  std::vector<ExprPtr> PlanConditions(std::vector<ExprPtr> conditions) {
    std::ranges::stable_sort(conditions, {}, HasSubquery);
    for (ExprPtr& test : conditions) test = PlanExpr(test);
    return conditions;
  }

  ExprPtr PlanExpr(const ExprPtr& expr) {
    ++plan_.parts;
    if (++depth_ > kExpressionDepthMax) {
      Throw(MakeError(sqlstate::kLimitExceeded, "an expression is over {} levels deep once subqueries are inlined",
                      kExpressionDepthMax)
                .WithHint("declare a part of it as a materialized view"));
    }
    const absl::Cleanup leave = [&] { --depth_; };
    if (!expr->query) return EditArgs(expr, [&](ExprPtr& arg) { arg = PlanExpr(arg); });
    if (const auto known = subqueries_.find(expr); known != subqueries_.end()) return known->second;
    Subplan subplan{PlanBlock(*expr->query), IsConstant(FreeSlots(expr))};
    const Expr planned{.kind = expr->kind, .type = expr->type, .subplan = static_cast<uint32_t>(plan_.subplans.size())};
    plan_.subplans.push_back(std::move(subplan));
    return subqueries_[expr] = std::make_shared<const Expr>(planned);
  }

  const SelectCatalog& catalog_;
  SelectPlan& plan_;
  size_t depth_ = 0;
  std::map<ExprPtr, ExprPtr> subqueries_;  // As planned.
};

std::optional<ColumnOrigin> OriginOf(const Query& query, const ExprPtr& output) {
  for (const Source& source : query.sources) {
    const std::optional<size_t> column = Find(source.columns, output);
    if (column && source.kind == Source::Kind::kTable) return {{source.relation, static_cast<uint32_t>(*column)}};
  }
  return std::nullopt;
}

}  // namespace

SelectPlan PlanSelect(const SelectCatalog& catalog, const Query& query, Slot slot_count, Slot parameter_count) {
  SelectPlan plan{.slot_count = slot_count, .parameter_count = parameter_count};
  CheckSourceCount(query);
  const Query flat = Normalize(query);
  CheckSourceCount(flat);
  for (const ExprPtr& output : flat.outputs) plan.origins.push_back(OriginOf(flat, output));
  plan.root = SelectPlanner(catalog, plan).PlanBlock(flat);
  plan.cheap = IsCheap(plan);
  return plan;
}

}  // namespace viewkeeper
