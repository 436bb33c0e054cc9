#pragma once

#include <cstdint>

#include "views/expr/evaluate.h"

namespace viewkeeper {

inline constexpr int64_t kNever = INT64_MAX;

// A value that moves with the clock, and is not merely compared, is refreshed this often.
inline constexpr int64_t kClockTickUs = 60'000'000;

// The context in which expressions from WatchClock() must be evaluated.
struct ClockedContext : EvalContext {
  int64_t wake_at = kNever;  // A timestamptz no later than the first at which something evaluated would differ.
};

// An expression with the same value that also lowers ClockedContext::wake_at. Subqueries are not entered.
ExprPtr WatchClock(const ExprPtr& expr, const Conventions& conventions);

// The expression that WatchClock() was given.
ExprPtr Unwatched(const ExprPtr& expr);

}  // namespace viewkeeper
