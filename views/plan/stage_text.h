#pragma once

#include <map>
#include <string>
#include <vector>

#include "views/plan/plan.h"

namespace viewkeeper {

// The columns' names, separated by commas.
std::string ColumnList(const std::vector<Field>& columns, const std::vector<uint32_t>& positions);

// An expression over a row of the relation.
std::string DescribeOverRow(const RelationPlan& relation, const ExprPtr& expr);

// What a stage does, a line for each operation. Slots that `names` lacks are numbered as they come up.
std::string DescribeStage(const Plan& plan, const StagePlan& stage, std::map<Slot, std::string> names);

}  // namespace viewkeeper
