#pragma once

#include <string>

#include "views/plan/plan.h"

namespace viewkeeper {

// For people: each view's key, indexes, stages and worst fan-out, then each table's layout.
std::string Explain(const Plan& plan);

}  // namespace viewkeeper
