#pragma once

#include <optional>
#include <vector>

#include "views/plan/plan.h"

namespace viewkeeper {

// Outputs in which no two of the query's rows can agree, if that can be proved. None are needed for a single row.
std::optional<std::vector<uint32_t>> DeriveKey(const Plan& plan, const Query& query);

}  // namespace viewkeeper
