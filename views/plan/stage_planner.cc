#include "views/plan/stage_planner.h"

#include <algorithm>

#include "views/base/check.h"
#include "views/plan/child_joins.h"
#include "views/plan/normalize.h"
#include "views/plan/reduction.h"
#include "views/plan/unique_key.h"

namespace viewkeeper {
namespace {

constexpr size_t kStagesMax = 5'000;
// Trying each table as the start of a join takes time that grows with the cube of this.
constexpr size_t kJoinedTablesMax = 100;
// Each split of a left join may double the branches, so a view's further ones are recomputed in place.
constexpr size_t kSplitsMax = 16;

bool CanAnchor(const Source& source) { return source.kind == Source::Kind::kTable && !source.left_join; }

// The columns that narrow a relation down the most.
std::vector<ExprPtr> FinestKey(const RelationPlan& relation, const Source& source) {
  const bool grouped = relation.group && !relation.group->empty();
  return ColumnsAt(source, relation.is_table || !grouped ? relation.key : relation.group).value_or(source.columns);
}

size_t CountJoins(const JoinOrder& order, Reach reach) {
  return static_cast<size_t>(std::ranges::count(order.joins, reach, &Join::reach));
}

std::vector<ExprPtr> VaryingKeys(const Query& query) {
  std::vector<ExprPtr> keys = StepKeys(query);
  std::erase_if(keys, [](const ExprPtr& key) { return IsLocal(key, {}); });
  return keys;
}

// Only for showing plans. `value` may be null.
std::string ColumnName(const ViewPlan& view, const ExprPtr& value, size_t position) {
  const bool is_named = value && value->kind == Expr::Kind::kColumn && view.slot_names.contains(value->slot);
  return is_named ? view.slot_names.at(value->slot) : fmt::format("column{}", position + 1);
}

// The outputs that hold the key, if all of it is selected. Reorders the key to agree with `wanted` where it can.
std::optional<std::vector<uint32_t>> SelectedKey(const Query& query, std::vector<ExprPtr>& key,
                                                 const std::optional<std::vector<uint32_t>>& wanted) {
  std::vector<ExprPtr> outputs;
  outputs.reserve(query.outputs.size());
  for (const ExprPtr& output : query.outputs) outputs.push_back(BeforeGrouping(query, output));
  if (wanted && wanted->size() == key.size()) {
    std::vector<ExprPtr> reordered;
    for (const uint32_t column : *wanted) reordered.push_back(outputs[column]);
    if (std::ranges::all_of(key, [&](const ExprPtr& part) { return Find(reordered, part).has_value(); })) {
      key = std::move(reordered);
      return wanted;
    }
  }
  std::vector<uint32_t> columns;
  for (const ExprPtr& part : key) {
    const std::optional<size_t> position = Find(outputs, part);
    if (!position) return std::nullopt;
    columns.push_back(static_cast<uint32_t>(*position));
  }
  return columns;
}

}  // namespace

RelationId StagePlanner::PlanView(Query query, const std::optional<std::vector<uint32_t>>& wanted_group) {
  query = Normalize(std::move(query));
  RelationPlan relation{.key = DeriveKey(plan_, query)};
  const ViewPlan& view = plan_.views[view_];
  for (const ExprPtr& output : query.outputs) {
    relation.columns.push_back(
        {ColumnName(view, BeforeGrouping(query, output), relation.columns.size()), output->type});
  }
  std::vector<Branch> branches;
  AddBranches(std::move(query), branches);
  if (branches.size() == 1) relation.group = SelectedKey(branches[0].query, branches[0].key, wanted_group);

  // Planning a stage may add the stages that it reads, so this relation and its stages are numbered afterwards.
  std::vector<StagePlan> stages;
  stages.reserve(branches.size());
  for (Branch& branch : branches) stages.push_back(PlanStage(std::move(branch)));
  const auto id = static_cast<RelationId>(plan_.relations.size());
  relation.name = fmt::format("{}#{}", plan_.ViewOf(view).name, ++relations_);
  relation.space = plan_.NewSpace();
  plan_.relations.push_back(std::move(relation));
  for (size_t i = 0; i < stages.size(); ++i) {
    stages[i].output = id;
    if (stages.size() > 1)
      AppendKey(Type::Of(TypeId::kInt4), Value::Int(static_cast<int64_t>(i)), stages[i].group_prefix);
    plan_.stages.push_back(std::move(stages[i]));
  }
  if (plan_.stages.size() > kStagesMax) Throw(sqlstate::kLimitExceeded, "the views need over {} stages", kStagesMax);
  return id;
}

void StagePlanner::AddBranches(Query query, std::vector<Branch>& branches) {
  if (!HasStep(query) && query.sources.size() == 1 && query.sources[0].kind == Source::Kind::kQueries &&
      !query.sources[0].left_join) {
    for (const QueryPtr& part : query.sources[0].queries) {
      Query alone = query;
      alone.sources[0].queries = {part};
      AddBranches(Normalize(std::move(alone)), branches);
    }
    return;
  }
  MaterializeSources(plan_, query, *this);
  if (HasStep(query)) return AddBranchWithStep(std::move(query), branches);
  const Anchor anchor = BestAnchor(query);
  const size_t wide_joins = CountWideJoins(query, anchor.order);
  for (const Join& join : anchor.order.joins) {
    const Source& source = query.sources[join.source];
    const bool has_many = join.reach == Reach::kSiblings || join.reach == Reach::kMany;
    if (!source.left_join || source.kind != Source::Kind::kTable || !has_many || splits_ == kSplitsMax) continue;
    SplitJoin split = SplitLeftJoin(plan_, query, join.source);
    // Two sets of siblings multiply, whichever of them is started from.
    if (join.reach == Reach::kSiblings && split.matched &&
        CountWideJoins(*split.matched, BestAnchor(*split.matched).order) >= wide_joins) {
      break;
    }
    ++splits_;
    if (split.matched) AddBranches(std::move(*split.matched), branches);
    return AddBranches(std::move(split.unmatched), branches);
  }
  branches.push_back({std::move(query), anchor.key});
}

StagePlanner::Anchor StagePlanner::BestAnchor(const Query& query) const {
  std::vector<Anchor> anchors = RankAnchors(query);
  return anchors.empty() ? Anchor{.order = OrderJoins(plan_, query)} : std::move(anchors[0]);
}

// Best first: the anchor from which each other source is found by its key is the finest.
std::vector<StagePlanner::Anchor> StagePlanner::RankAnchors(const Query& query) const {
  if (static_cast<size_t>(std::ranges::count_if(query.sources, CanAnchor)) > kJoinedTablesMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "a query has inner joins of over {} tables", kJoinedTablesMax)
              .WithHint("declare a part of it as a materialized view"));
  }
  std::vector<Anchor> anchors;
  for (const Source& source : query.sources) {
    if (!CanAnchor(source)) continue;
    Anchor anchor{.key = FinestKey(plan_.relations[source.relation], source)};
    Query trial = query;
    for (const ExprPtr& part : anchor.key)
      trial.where.push_back(MakeKeyMatch(part, MakeColumn(part->type, next_slot_)));
    anchor.order = OrderJoins(plan_, trial);
    anchors.push_back(std::move(anchor));
  }
  std::ranges::stable_sort(anchors, {}, [](const Anchor& anchor) {
    return std::tuple(CountJoins(anchor.order, Reach::kAll), CountJoins(anchor.order, Reach::kMany),
                      CountJoins(anchor.order, Reach::kSiblings), anchor.key.empty());
  });
  return anchors;
}

// May move the query's FROM into a stage of its own.
void StagePlanner::AddBranchWithStep(Query query, std::vector<Branch>& branches) {
  TurnSpreadsIntoSums(query, plan_.catalog.conventions, next_slot_);
  const std::vector<ExprPtr> keys = VaryingKeys(query);
  const bool reduces = IsReduction(query);
  const auto is_key = [&](const ExprPtr& part) { return Find(keys, part).has_value(); };
  for (const Anchor& anchor : RankAnchors(query)) {
    if (anchor.key.empty() || !std::ranges::all_of(anchor.key, is_key)) continue;
    if (!reduces || CountWideJoins(query, anchor.order) == 0) return branches.push_back({std::move(query), anchor.key});
    if (std::optional<Query> joined = GroupBeforeJoining(query, anchor.order, next_slot_))
      return AddBranches(std::move(*joined), branches);
  }
  if (std::ranges::none_of(query.sources, ReadsStoredRows)) return branches.push_back({std::move(query), {}});
  const auto holds_keys = [&](const Source& source) {
    return CanAnchor(source) &&
           std::ranges::all_of(keys, [&](const ExprPtr& key) { return IsLocal(key, SlotsOf(source)); });
  };
  if (reduces ? !ReadsOneRelation(query) : !keys.empty() && std::ranges::none_of(query.sources, holds_keys)) {
    std::optional<Query> below = SplitAtStep(query, next_slot_);
    CHECK(below.has_value(), "a stage's query reads a slot that it does not set");
    query.sources[0].relation = Materialize(std::move(*below));
  }
  std::vector<ExprPtr> key = VaryingKeys(query);
  branches.push_back({std::move(query), std::move(key)});
}

StagePlan StagePlanner::PlanStage(Branch branch) {
  StagePlan stage{.view = view_};
  for (const ExprPtr& part : branch.key) {
    stage.key.push_back(MakeColumn(part->type, next_slot_++));
    branch.query.where.push_back(MakeKeyMatch(part, stage.key.back()));
  }
  BlockPlanner(plan_, stage, *this).PlanStage(std::move(branch.query));
  return stage;
}

}  // namespace viewkeeper
