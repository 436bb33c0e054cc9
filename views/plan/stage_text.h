#pragma once

#include <string>
#include <vector>

#include "views/plan/plan.h"

namespace viewkeeper {

// The columns' names, separated by commas.
std::string ColumnList(const std::vector<Field>& columns, const std::vector<uint32_t>& positions);

// What a path finds rows by, as expressions over a row.
std::vector<ExprPtr> LookupColumns(const Plan& plan, RelationId relation, Path path);

// An expression over a row of the relation.
std::string DescribeOverRow(const RelationPlan& relation, const ExprPtr& expr);

enum class Wording : uint8_t {
  kReadable,  // Uses the query's own names, and leaves out what merely passes values on.
  kExact,     // Uses no alias, and leaves nothing out.
};

// What a stage does, a line for each operation.
std::string DescribeStage(const Plan& plan, const StagePlan& stage, Wording wording);

}  // namespace viewkeeper
