#pragma once

#include <string>
#include <vector>

#include "views/base/error.h"
#include "views/plan/plan.h"

namespace viewkeeper {

// Decides what is stored and how each view follows it. The result does not depend on the order of the declarations.
Result<Plan> MakePlan(Catalog catalog, const std::vector<std::string>& keep_columns);

}  // namespace viewkeeper
