#pragma once

#include <string_view>

#include "views/expr/aggregate.h"

// Variances and standard deviations. `name` is the aggregate's.

namespace viewkeeper {

inline bool IsOfSample(std::string_view name) { return !name.ends_with("_pop"); }
inline bool IsDeviation(std::string_view name) { return name.starts_with("stddev"); }

// Whether it is one over integers or numerics, which the count, the sum and the sum of squares decide exactly.
bool IsExactSpread(const Aggregate& aggregate);

Value SpreadOf(std::string_view name, int64_t count, Value sum, Value squares, Arena& arena);
// The same as an expression.
ExprPtr MakeSpreadOf(std::string_view name, ExprPtr count, ExprPtr sum, ExprPtr squares);

}  // namespace viewkeeper
