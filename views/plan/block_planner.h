#pragma once

#include "views/plan/join_order.h"
#include "views/plan/triggers.h"

namespace viewkeeper {

// Stores the result of an uncorrelated query, in stages of its own.
class Materializer {
 public:
  virtual ~Materializer() = default;
  virtual RelationId Materialize(Query query) = 0;
  virtual Slot& next_slot() = 0;
};

// Replaces by stored relations those subqueries in FROM that could not be run for one key at a time.
void MaterializeSources(const Plan& plan, Query& query, Materializer& materializer);

// Fills in one stage's blocks and triggers.
class BlockPlanner {
 public:
  // Requires: the stage has its key.
  BlockPlanner(Plan& plan, StagePlan& stage, Materializer& materializer)
      : plan_(plan), stage_(stage), materializer_(materializer), triggers_(plan, stage) {}

  // Requires: MaterializeSources() has been applied, and the conditions include those on the stage's key.
  void PlanStage(Query query);

 private:
  Block PlanNested(Query query);
  Block PlanBlock(Query query);
  void PlanScan(const Query& query, const Join& join, std::vector<ExprPtr>& match, Block& block);
  void PlanSubqueries(Source source, std::vector<ExprPtr>& match, Step& step);
  ExprPtr PlanExpr(const ExprPtr& expr);
  ExprPtr PlanSubqueriesIn(const ExprPtr& expr);
  std::vector<ExprPtr> PlanConditions(std::vector<ExprPtr> conditions, const SlotSet& own);

  Plan& plan_;
  StagePlan& stage_;
  Materializer& materializer_;
  TriggerPlanner triggers_;
  bool only_subqueries_ = false;  // The stage exists to hold the values of its subqueries.
};

}  // namespace viewkeeper
