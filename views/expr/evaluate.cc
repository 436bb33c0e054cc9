#include "views/expr/evaluate.h"

#include "views/base/interruption.h"

namespace viewkeeper {
namespace {

Value CallWith(const Expr& call, Value* args, EvalContext& context) {
  constexpr size_t kUnnotedBytes = 1024;
  bool has_null = false;
  size_t bytes = 0;
  Value* next = args;
  for (const ExprPtr& arg : call.args) {
    *next = arg->kind == Expr::Kind::kConstant ? arg->constant : Evaluate(*arg, context);
    bytes += next->byte_count();
    has_null |= next++->is_null();
  }
  if (bytes > kUnnotedBytes) [[unlikely]]
    Interruption::NoteWork(bytes);
  return has_null && call.function->strict ? Value() : call.function->kernel(call, args, context);
}

Value EvaluateCall(const Expr& call, EvalContext& context) {
  constexpr size_t kFew = 3;
  if (call.args.size() > kFew)
    return CallWith(call, context.arena.AllocateArray<Value>(call.args.size()).data(), context);
  Value args[kFew];
  return CallWith(call, args, context);
}

// AND is settled by a false argument, and OR by a true one.
Value EvaluateLogic(const Expr& expr, bool settling, EvalContext& context) {
  Value result = Value::Bool(!settling);
  for (const ExprPtr& arg : expr.args) {
    const Value value = Evaluate(*arg, context);
    if (value.is_null()) {
      result = value;
    } else if (value.is_true() == settling) {
      return value;
    }
  }
  return result;
}

}  // namespace

Value EvaluateComposite(const Expr& expr, EvalContext& context) {
  switch (expr.kind) {
    case Expr::Kind::kConstant:
      return expr.constant;
    case Expr::Kind::kColumn:
      if (context.frame[expr.slot].is_error()) Throw(context.frame[expr.slot].error());
      return context.frame[expr.slot];
    case Expr::Kind::kCall:
      return EvaluateCall(expr, context);
    case Expr::Kind::kAnd:
    case Expr::Kind::kOr:
      return EvaluateLogic(expr, expr.kind == Expr::Kind::kOr, context);
    case Expr::Kind::kCase:
      for (size_t i = 0; i + 1 < expr.args.size(); i += 2) {
        if (Evaluate(*expr.args[i], context).is_true()) return Evaluate(*expr.args[i + 1], context);
      }
      return Evaluate(*expr.args.back(), context);
    case Expr::Kind::kCoalesce:
      for (const ExprPtr& arg : expr.args) {
        if (const Value value = Evaluate(*arg, context); !value.is_null()) return value;
      }
      return {};
    case Expr::Kind::kNow:
      return context.now;
    case Expr::Kind::kScalar:
    case Expr::Kind::kExists:
    case Expr::Kind::kArray:
      break;
  }
  return context.subqueries->Run(expr);
}

}  // namespace viewkeeper
