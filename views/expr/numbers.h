#pragma once

#include <cmath>
#include <cstdint>

#include "views/value/faults.h"
#include "views/value/type.h"

// PostgreSQL's checks on the results of arithmetic.

namespace viewkeeper {

[[noreturn]] void ThrowIntegerOverflow(TypeId type);

inline int64_t CheckInteger(TypeId type, __int128 number) {
  const bool fits = type == TypeId::kInt4   ? number == static_cast<int32_t>(number)
                    : type == TypeId::kInt8 ? number == static_cast<int64_t>(number)
                                            : number == static_cast<int16_t>(number);
  if (!fits) [[unlikely]]
    ThrowIntegerOverflow(type);
  return static_cast<int64_t>(number);
}

// Throws on an infinity or a zero that the operands do not account for.
double CheckFloat(double result, bool may_be_infinite, bool may_be_zero);

template <typename Float>
double AddFloats(double left, double right) {
  return CheckFloat(static_cast<Float>(left + right), std::isinf(left) || std::isinf(right), true);
}

}  // namespace viewkeeper
