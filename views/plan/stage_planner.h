#pragma once

#include <optional>
#include <vector>

#include "views/plan/block_planner.h"

namespace viewkeeper {

// Cuts one view's query into stages, and chooses each stage's key so that a change recomputes little.
class StagePlanner : public Materializer {
 public:
  StagePlanner(Plan& plan, uint32_t view, Slot slot_count) : plan_(plan), view_(view), next_slot_(slot_count) {}

  // Where it can, the returned relation is grouped by `wanted_group`.
  RelationId PlanView(Query query, const std::optional<std::vector<uint32_t>>& wanted_group);

  RelationId Materialize(Query query) override { return PlanView(std::move(query), std::nullopt); }
  Slot& next_slot() override { return next_slot_; }

 private:
  // A query and the expressions, all over one of its sources, that cut it into independent parts.
  struct Branch {
    Query query;
    std::vector<ExprPtr> key;
  };

  // A source to start from, and how far the joins from it reach.
  struct Anchor {
    std::vector<ExprPtr> key;
    JoinOrder order;
  };

  void AddBranches(Query query, std::vector<Branch>& branches);
  void AddBranchWithStep(Query query, std::vector<Branch>& branches);
  std::vector<Anchor> RankAnchors(const Query& query) const;
  Anchor BestAnchor(const Query& query) const;
  StagePlan PlanStage(Branch branch);

  Plan& plan_;
  uint32_t view_;
  Slot next_slot_;
  int relations_ = 0;
  size_t splits_ = 0;
};

}  // namespace viewkeeper
