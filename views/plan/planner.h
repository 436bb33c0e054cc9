#pragma once

#include <string>
#include <vector>

#include "views/base/error.h"
#include "views/plan/plan.h"

namespace viewkeeper {

// Decides what is stored and how each view follows it. The result does not depend on the order of the declarations.
Result<Plan> MakePlan(Catalog catalog, const std::vector<std::string>& keep_columns);

// The plan that one of Catalog::views would have if only it and those that it reads were declared. Only for comparing.
Result<Plan> PlanAlone(Catalog catalog, uint32_t view);

}  // namespace viewkeeper
