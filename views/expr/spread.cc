#include "views/expr/spread.h"

#include "views/value/numeric.h"
#include "views/value/numeric_math.h"

namespace viewkeeper {

bool IsExactSpread(const Aggregate& aggregate) {
  return aggregate.type.Is(TypeId::kNumeric) && (IsDeviation(aggregate.name) || aggregate.name.starts_with("var"));
}

Value SpreadOf(std::string_view name, int64_t count, Value sum, Value squares, Arena& arena) {
  const int64_t freedom = count - (IsOfSample(name) ? 1 : 0);
  if (freedom <= 0) return {};
  if (!IsFiniteNumeric(sum)) return NumericNaN();
  const Value numerator = SubtractNumerics(MultiplyNumerics(Value::Decimal(count, 0), squares, arena),
                                           MultiplyNumerics(sum, sum, arena), arena);
  if (NumericSign(numerator) <= 0) return Value::Decimal(0, 0);
  const Value variance = DivideNumerics(numerator, NumericFromInt128(__int128{count} * freedom, 0, arena), arena);
  return IsDeviation(name) ? NumericSqrt(variance, NumericScale(variance), arena) : variance;
}

ExprPtr MakeSpreadOf(std::string_view name, ExprPtr count, ExprPtr sum, ExprPtr squares) {
  const auto kernel = [](const Expr& call, const Value* args, EvalContext& context) {
    return SpreadOf(call.function->name, args[0].as_int(), args[1], args[2], context.arena);
  };
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::kCall,
           .type = Type::Of(TypeId::kNumeric),
           .args = {std::move(count), std::move(sum), std::move(squares)},
           .function = std::make_shared<const Function>(Function{std::string(name), true, kernel})});
}

}  // namespace viewkeeper
