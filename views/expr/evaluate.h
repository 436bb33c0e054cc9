#pragma once

#include <cstdint>

#include "views/base/arena.h"
#include "views/expr/expression.h"
#include "views/value/conventions.h"

namespace viewkeeper {

class SubqueryRunner {
 public:
  virtual ~SubqueryRunner() = default;
  virtual Value Run(const Expr& subquery) = 0;
};

struct EvalContext {
  Arena& arena;  // Holds computed values.
  const Conventions& conventions;
  Value* frame = nullptr;  // Indexed by Slot.
  SubqueryRunner* subqueries = nullptr;
  Value now;
};

Value EvaluateComposite(const Expr& expr, EvalContext& context);

// Throws a Failure where PostgreSQL raises an error, and on reading a column that holds one.
inline Value Evaluate(const Expr& expr, EvalContext& context) {
  if (expr.kind == Expr::Kind::kColumn && !context.frame[expr.slot].is_error()) return context.frame[expr.slot];
  return EvaluateComposite(expr, context);
}

}  // namespace viewkeeper
