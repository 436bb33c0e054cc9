#pragma once

#include <gmpxx.h>

#include <algorithm>

#include "views/value/numeric.h"

namespace viewkeeper {

// The slow path of numeric arithmetic. For this folder's sources only, as no other sees GMP.

mpz_class PowerOfTen(int64_t exponent);
// The digits of a finite number, as an integer.
mpz_class Unscaled(Value number);
// `scale` may be negative. Throws beyond numeric's range.
Value PackNumeric(const mpz_class& unscaled, int64_t scale, Arena& arena);
mpz_class DivideRounding(const mpz_class& dividend, const mpz_class& divisor, Rounding rounding);

// The scale at which a result with about `whole_digits` before its point has 16 digits, and no fewer than its inputs.
inline int32_t ChooseScale(int32_t whole_digits, int32_t input_scale) {
  return std::min(std::max(16 - whole_digits, input_scale), 1000);
}

[[noreturn]] void ThrowNumericOverflow();

}  // namespace viewkeeper
