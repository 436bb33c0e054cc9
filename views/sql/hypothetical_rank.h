#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>
#include <vector>

#include "views/catalog/query.h"
#include "views/expr/resolve.h"

namespace viewkeeper::sql {

bool IsHypotheticalRank(std::string_view name);

// `name(row) WITHIN GROUP (ORDER BY ...) FILTER (...)` in terms of counts, which `add` turns into columns. `call` holds
// the order and the filter. Requires: a value in `row` for each key.
ExprPtr LowerHypotheticalRank(const Resolver& resolver, std::string_view name, const std::vector<ExprPtr>& row,
                              const AggregateCall& call, absl::FunctionRef<ExprPtr(AggregateCall)> add);

}  // namespace viewkeeper::sql
