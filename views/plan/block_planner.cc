#include "views/plan/block_planner.h"

#include <algorithm>
#include <utility>

#include "views/plan/block_parts.h"
#include "views/plan/clock.h"
#include "views/plan/reduction.h"

namespace viewkeeper {
namespace {

// Whether the query's first rows are found by key or among siblings.
bool StartsNarrow(const Plan& plan, const Query& query) {
  const JoinOrder order = OrderJoins(plan, query);
  return order.joins.empty() || order.joins[0].reach <= Reach::kSiblings;
}

bool ShouldMaterialize(const Plan& plan, const Query& query, Source source) {
  if (source.queries.empty() || !ReadsStoredRows(source) || !FreeSlots(SelectAll(source)).empty()) return false;
  if (source.kind == Source::Kind::kRecursive)
    return query.sources.size() > 1 || HasStep(query) || !FreeSlots(query).empty();
  const std::vector<Link> links =
      WithoutConstants(LinksOf(source.left_join ? source.on : query.where, SlotsOf(source)));
  for (const Link& link : links) PushDown(link, source);
  return !std::ranges::all_of(source.queries, [&](const QueryPtr& subquery) {
    return StartsNarrow(plan, *subquery) || (!HasStep(*subquery) && !FreeSlots(*subquery).empty());
  });
}

void Materialize(Source& source, Materializer& materializer) {
  source.relation = materializer.Materialize(SelectAll(source));
  source.kind = Source::Kind::kTable;
  source.queries.clear();
}

bool OnlyTestsForRows(const Query& query) {
  return query.pick && query.pick->offset == 0 && query.pick->order.empty() && query.pick->partition.empty() &&
         query.having.empty() && query.outputs.empty() && query.pick->limit == 1;
}

void MakeDistinct(Query& query, Slot& next_slot) {
  query.grouping.emplace();
  if (query.outputs.empty()) query.grouping->keys.push_back({MakeTrue(), next_slot++});
  for (ExprPtr& output : query.outputs) {
    query.grouping->keys.push_back({output, next_slot});
    output = MakeColumn(output->type, next_slot++);
  }
}

}  // namespace

void MaterializeSources(const Plan& plan, Query& query, Materializer& materializer) {
  for (Source& source : query.sources) {
    if (ShouldMaterialize(plan, query, source)) Materialize(source, materializer);
  }
  // Subqueries that are only joined to each other leave nothing to start from.
  const auto is_start = [](const Source& source) { return source.kind == Source::Kind::kTable && !source.left_join; };
  if (std::ranges::any_of(query.sources, is_start) || !FreeSlots(query).empty()) return;
  const auto first = std::ranges::find_if(query.sources, [](const Source& source) {
    return source.kind == Source::Kind::kQueries && !source.left_join && ReadsStoredRows(source) &&
           FreeSlots(source).empty();
  });
  if (first != query.sources.end()) Materialize(*first, materializer);
}

void BlockPlanner::PlanStage(Query query) {
  only_subqueries_ = query.sources.empty();
  stage_.block = PlanBlock(std::move(query));
  stage_.slot_count = materializer_.next_slot();
}

Block BlockPlanner::PlanNested(Query query) {
  MaterializeSources(plan_, query, materializer_);
  TurnSpreadsIntoSums(query, plan_.catalog.conventions, materializer_.next_slot());
  if (!IsReduction(query) || CountWideJoins(query, OrderJoins(plan_, query)) == 0) return PlanBlock(std::move(query));
  // Stored once for each value sought, the answer disturbs the many keys that share it only when it flips.
  const bool is_shared_test = OnlyTestsForRows(query) && std::ranges::none_of(query.where, IsLikelyToFail) &&
                              triggers_.ReachBack(LinksOf(query.where, SlotsOf(query.sources))) != Reach::kOne;
  if (is_shared_test || !ReadsOneRelation(query)) {
    if (std::optional<Query> below = SplitAtStep(query, materializer_.next_slot())) {
      if (is_shared_test) MakeDistinct(*below, materializer_.next_slot());
      query.sources[0].relation = materializer_.Materialize(std::move(*below));
    }
  }
  return PlanBlock(std::move(query));
}

Block BlockPlanner::PlanBlock(Query query) {
  const JoinOrder order = OrderJoins(plan_, query);
  Block block{
      .gate = PlanConditions(order.gate, {}), .one_partition = HasOnePartition(query), .carried = CarriedSlots(query)};
  const SlotSet read = SlotsRead(query);

  for (const Join& join : order.joins) {
    Source source = query.sources[join.source];
    const SlotSet own = SlotsOf(source);
    std::vector<ExprPtr> match = join.match;
    std::vector<ExprPtr> gate = TakeGate(match, own);
    source.on.clear();
    ForEachExpr(source, [&](ExprPtr& argument) { argument = PlanExpr(argument); });
    Step& step = block.steps.emplace_back(StepFor(source, read));
    step.gate = PlanConditions(std::move(gate), {});
    if (source.kind == Source::Kind::kTable) {
      PlanScan(query, join, match, block);
    } else {
      PlanSubqueries(std::move(source), match, step);
    }
    step.match = PlanConditions(std::move(match), own);
    step.filter = PlanConditions(join.filter, own);
  }

  if (query.grouping) {
    for (const GroupKey& key : query.grouping->keys) triggers_.Define(key.slot, key.value);
  }
  ForEachRowInput(query, [&](ExprPtr& input) { input = PlanExpr(input); });
  block.grouping = std::move(query.grouping);
  block.windowing = std::move(query.windowing);
  block.pick = std::move(query.pick);
  for (const ExprPtr& test : query.having) block.having.push_back(PlanExpr(test));
  for (const ExprPtr& output : query.outputs) block.outputs.push_back(PlanExpr(output));
  return block;
}

// Chooses the last step's path, and takes from `match` the conditions that the path already ensures.
void BlockPlanner::PlanScan(const Query& query, const Join& join, std::vector<ExprPtr>& match, Block& block) {
  const Source& source = query.sources[join.source];
  Step& step = block.steps.back();
  std::vector<ExprPtr> found_by;
  if (IsReduction(query) && ReadsOneRelation(query)) block.shortcut = PlanShortcut(plan_, query, join, found_by);

  AccessPath access{.links = WithoutConstants(LinksOf(match, SlotsOf(source)))};
  if (!block.shortcut || block.shortcut->large_groups_only) {
    access = ChooseAccess(plan_, source, LinksOf(match, SlotsOf(source)));
    step.path = access.path;
    for (const Link& link : access.links) {
      step.key.push_back({PlanExpr(link.other), link.null_matches});
      found_by.push_back(link.own);
    }
  }
  if (block.shortcut) {
    for (KeyPart& part : block.shortcut->key) part.value = PlanExpr(part.value);
  }
  triggers_.AddScan(source, match, found_by, SlotsRead(query));
  for (const Link& link : access.links) std::erase(match, link.conjunct);
}

void BlockPlanner::PlanSubqueries(Source source, std::vector<ExprPtr>& match, Step& step) {
  if (source.kind == Source::Kind::kQueries) {
    for (const Link& link : LinksOf(match, SlotsOf(source))) {
      if (PushDown(link, source)) std::erase(match, link.conjunct);
    }
  }
  for (const QueryPtr& subquery : source.queries) step.blocks.push_back(PlanNested(*subquery));
  if (source.kind == Source::Kind::kQueries && source.queries.size() == 1) {
    for (size_t i = 0; i < source.columns.size(); ++i)
      triggers_.Define(source.columns[i]->slot, source.queries[0]->outputs[i]);
  }
}

// A row's own conditions go first, as triggers assume, and those with subqueries last, as they cost most.
std::vector<ExprPtr> BlockPlanner::PlanConditions(std::vector<ExprPtr> conditions, const SlotSet& own) {
  std::ranges::stable_sort(conditions, {},
                           [&](const ExprPtr& test) { return std::pair(!IsLocal(test, own), HasSubquery(test)); });
  for (ExprPtr& test : conditions) test = PlanExpr(test);
  return conditions;
}

ExprPtr BlockPlanner::PlanExpr(const ExprPtr& expr) {
  stage_.reads_clock |= ReadsClock(expr);
  return WatchClock(PlanSubqueriesIn(expr), plan_.catalog.conventions);
}

ExprPtr BlockPlanner::PlanSubqueriesIn(const ExprPtr& expr) {
  if (!expr->query) return EditArgs(expr, [&](ExprPtr& arg) { arg = PlanSubqueriesIn(arg); });
  auto planned = std::make_shared<Expr>(*expr);
  Query query = *expr->query;
  const bool outermost = std::exchange(only_subqueries_, false);
  // Stored on its own, an uncorrelated subquery disturbs its readers only when its value really changes.
  if (!outermost && FreeSlots(query).empty() && std::ranges::any_of(query.sources, ReadsStoredRows)) {
    planned->kind = Expr::Kind::kScalar;
    query = SelectAll({.relation = materializer_.Materialize(Query{.outputs = {expr}}),
                       .columns = {MakeColumn(expr->type, materializer_.next_slot()++)}});
  }
  Block block = PlanNested(std::move(query));
  only_subqueries_ = outermost;
  planned->query = nullptr;
  planned->subplan = static_cast<uint32_t>(stage_.subplans.size());
  stage_.subplans.push_back(std::move(block));
  return planned;
}

}  // namespace viewkeeper
