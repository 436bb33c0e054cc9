#pragma once

#include "views/value/numeric.h"

namespace viewkeeper {

// Each result is correctly rounded, at the scale that PostgreSQL 15 chooses.

Value NumericSqrt(Value number, Arena& arena);
Value NumericSqrt(Value number, int32_t scale, Arena& arena);
Value NumericExp(Value number, Arena& arena);
Value NumericLn(Value number, Arena& arena);
Value NumericLog(Value base, Value number, Arena& arena);
Value NumericPower(Value base, Value exponent, Arena& arena);

// What the double precision functions have in common with these.
void CheckSqrt(int sign);
void CheckLogarithm(int sign);
void CheckPower(int base_sign, int exponent_sign, bool exponent_is_whole);

}  // namespace viewkeeper
