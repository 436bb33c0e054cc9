#include "views/expr/numbers.h"

namespace viewkeeper {

void ThrowIntegerOverflow(TypeId type) { Throw(sqlstate::kOutOfRange, "{} out of range", Type::Of(type).Name()); }

double CheckFloat(double result, bool may_be_infinite, bool may_be_zero) {
  if (std::isinf(result) && !may_be_infinite) Throw(sqlstate::kOutOfRange, "value out of range: overflow");
  if (result == 0 && !may_be_zero) Throw(sqlstate::kOutOfRange, "value out of range: underflow");
  // One NaN, so that equal rows have equal bytes.
  return std::isnan(result) ? NAN : result;
}

}  // namespace viewkeeper
