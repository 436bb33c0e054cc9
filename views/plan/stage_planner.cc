#include "views/plan/stage_planner.h"

#include <algorithm>

#include "views/base/check.h"
#include "views/expr/resolve.h"
#include "views/plan/normalize.h"
#include "views/plan/reduction.h"
#include "views/plan/unique_key.h"

namespace viewkeeper {
namespace {

constexpr size_t kStagesMax = 5'000;
// Each such split doubles the branches, so further wide joins are recomputed in place.
constexpr size_t kBranchesToSplitMax = 16;

bool CanAnchor(const Source& source) { return source.kind == Source::Kind::kTable && !source.left_join; }

// The columns that narrow a relation down the most.
std::vector<ExprPtr> FinestKey(const RelationPlan& relation, const Source& source) {
  const bool grouped = relation.group && !relation.group->empty();
  return ColumnsAt(source, relation.is_table || !grouped ? relation.key : relation.group).value_or(source.columns);
}

size_t CountJoins(const JoinOrder& order, Reach reach) {
  return static_cast<size_t>(std::ranges::count(order.joins, reach, &Join::reach));
}

// The left join as two queries, for the rows with a match and those without. The first can then start from the joined
// side, so that one of a carrier's million orders does not recompute the others.
std::vector<Query> SplitLeftJoin(const Query& query, size_t position, const Resolver& resolver) {
  const Source& source = query.sources[position];
  Query matched = query;
  matched.sources[position] = SelectAll(source).sources[0];
  matched.where.insert(matched.where.begin(), source.on.begin(), source.on.end());

  Query unmatched = query;
  unmatched.sources[position].on = {MakeConstant(Type::Of(TypeId::kBool), Value::Bool(false))};
  unmatched = Normalize(std::move(unmatched));
  Query matches = SelectAll(source);
  matches.where = source.on;
  unmatched.where.push_back(
      resolver.Not(std::make_shared<const Expr>(Expr{.kind = Expr::Kind::kExists,
                                                     .type = Type::Of(TypeId::kBool),
                                                     .query = std::make_shared<Query>(std::move(matches))})));
  return {std::move(matched), std::move(unmatched)};
}

// The outputs that hold the key, if all of it is selected. Reorders the key to agree with `wanted` where it can.
std::optional<std::vector<uint32_t>> SelectedKey(const Query& query, std::vector<ExprPtr>& key,
                                                 const std::optional<std::vector<uint32_t>>& wanted) {
  std::vector<ExprPtr> outputs;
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
    relation.columns.push_back({fmt::format("column{}", relation.columns.size() + 1), output->type});
  }
  std::vector<Branch> branches;
  AddBranches(std::move(query), branches);
  if (branches.size() == 1) relation.group = SelectedKey(branches[0].query, branches[0].key, wanted_group);

  // Planning a stage may add the stages that it reads, so this relation and its stages are numbered afterwards.
  std::vector<StagePlan> stages;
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
  if (HasStep(query)) {
    std::vector<ExprPtr> key = KeyOfStep(query);
    branches.push_back({std::move(query), std::move(key)});
    return;
  }
  const std::vector<Anchor> anchors = RankAnchors(query);
  const Anchor anchor = anchors.empty() ? Anchor{.order = OrderJoins(plan_, query)} : anchors[0];
  const auto wide = std::ranges::find_if(anchor.order.joins, [&](const Join& join) {
    return query.sources[join.source].left_join && join.reach == Reach::kMany;
  });
  if (wide == anchor.order.joins.end() || branches.size() >= kBranchesToSplitMax) {
    branches.push_back({std::move(query), anchor.key});
    return;
  }
  for (Query& part : SplitLeftJoin(query, wide->source, Resolver(plan_.catalog.conventions))) {
    AddBranches(Normalize(std::move(part)), branches);
  }
}

// Best first: the anchor from which each other source is found by its key is the finest.
std::vector<StagePlanner::Anchor> StagePlanner::RankAnchors(const Query& query) const {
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
std::vector<ExprPtr> StagePlanner::KeyOfStep(Query& query) {
  const auto varying_keys = [&] {
    std::vector<ExprPtr> keys = StepKeys(query);
    std::erase_if(keys, [](const ExprPtr& key) { return IsLocal(key, {}); });
    return keys;
  };
  const std::vector<ExprPtr> keys = varying_keys();
  const bool reduces = IsReduction(query);
  for (const Anchor& anchor : RankAnchors(query)) {
    const bool covered = !anchor.key.empty() && std::ranges::all_of(anchor.key, [&](const ExprPtr& part) {
      return Find(keys, part).has_value();
    });
    const bool narrow = CountJoins(anchor.order, Reach::kAll) + CountJoins(anchor.order, Reach::kMany) == 0;
    if (covered && (narrow || !reduces)) return anchor.key;
    if (reduces) break;
  }
  if (std::ranges::none_of(query.sources, ReadsStoredRows)) return {};
  const auto holds_keys = [&](const Source& source) {
    return CanAnchor(source) &&
           std::ranges::all_of(keys, [&](const ExprPtr& key) { return IsLocal(key, SlotsOf(source)); });
  };
  if (reduces ? !ReadsOneRelation(query) : !keys.empty() && std::ranges::none_of(query.sources, holds_keys)) {
    std::optional<Query> below = SplitAtStep(query, next_slot_);
    CHECK(below.has_value(), "a stage's query reads a slot that it does not set");
    query.sources[0].relation = Materialize(std::move(*below));
  }
  return varying_keys();
}

StagePlan StagePlanner::PlanStage(Branch branch) {
  StagePlan stage{.view = view_};
  for (const ExprPtr& part : branch.key) {
    plan_.views[view_].slot_names[next_slot_] = fmt::format("${}", stage.key.size() + 1);
    stage.key.push_back(MakeColumn(part->type, next_slot_++));
    branch.query.where.push_back(MakeKeyMatch(part, stage.key.back()));
  }
  BlockPlanner(plan_, stage, *this).PlanStage(std::move(branch.query));
  return stage;
}

}  // namespace viewkeeper
