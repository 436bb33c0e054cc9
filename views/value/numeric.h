#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "views/base/arena.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// A numeric is a kDecimal if its digits fit an int64. Otherwise it is kBytes:
//
//   'N' | 'I' | 'J'                                     NaN, Infinity, -Infinity
//   '+' or '-' | varint scale | ASCII digits, the first not 0
//
// No function here takes a NULL. They throw where PostgreSQL raises an error.

inline constexpr int32_t kNumericScaleMax = 16383;
inline constexpr int32_t kNumericWholeDigitsMax = 131072;

inline Value NumericNaN() { return Value::Bytes("N"); }
inline Value NumericInfinity(int sign) { return Value::Bytes(sign < 0 ? "J" : "I"); }
inline bool IsFiniteNumeric(Value number) { return !number.has_bytes() || number.bytes().size() > 1; }
inline bool IsNumericNaN(Value number) { return number.has_bytes() && number.bytes() == "N"; }

// From a big-endian two's-complement integer, to be divided by ten to the power of `scale`, which may be negative.
Value NumericFromBytes(std::string_view bytes, int32_t scale, Arena& arena);
Value NumericFromInt128(__int128 unscaled, uint32_t scale, Arena& arena);
Value ParseNumeric(std::string_view text, Arena& arena);
void AppendNumeric(Value number, std::string& out);
// The nearest double, or an infinity beyond the range of doubles.
double NumericToDouble(Value number);
// Rounded; empty if it does not fit or is not finite.
std::optional<int64_t> NumericToInt(Value number, Arena& arena);

// Rounds to the type's scale and checks its precision, if it has them.
Value FitNumeric(const Type& type, Value number, Arena& arena);

int NumericSign(Value number);  // 0 for NaN.
int32_t NumericScale(Value number);

// The digits of a finite number without its sign, its point and leading zeros. Zero has none.
class NumericDigits {
 public:
  explicit NumericDigits(Value number);
  NumericDigits(const NumericDigits&) = delete;
  NumericDigits& operator=(const NumericDigits&) = delete;

  std::string_view all() const { return digits_; }
  std::string_view significant() const { return digits_.substr(0, digits_.find_last_not_of('0') + 1); }
  // The magnitude is 0.digits times ten to this power.
  int32_t exponent() const { return static_cast<int32_t>(digits_.size()) - scale_; }

 private:
  char buffer_[20];
  std::string_view digits_;
  int32_t scale_;
};

enum class Rounding : uint8_t { kNearest, kTowardZero, kDown, kUp };

int CompareNumerics(Value left, Value right);
Value NegateNumeric(Value number, Arena& arena);
Value AddNumerics(Value left, Value right, Arena& arena);
Value SubtractNumerics(Value left, Value right, Arena& arena);
Value MultiplyNumerics(Value left, Value right, Arena& arena);
// At the scale that PostgreSQL's `/` chooses, which is DivisionScale().
Value DivideNumerics(Value left, Value right, Arena& arena);
Value DivideNumerics(Value left, Value right, int32_t scale, Rounding rounding, Arena& arena);
int32_t DivisionScale(Value left, Value right);
Value NumericRemainder(Value left, Value right, Arena& arena);
// PostgreSQL holds digits in groups of four, and its choices of scale show it. This is the power of 10,000 of the
// first.
int32_t NumericWeight(Value number);
// To `scale` digits after the point, or before it if negative.
Value RoundNumeric(Value number, int32_t scale, Rounding rounding, Arena& arena);

}  // namespace viewkeeper
