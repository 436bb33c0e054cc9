#include <algorithm>
#include <array>

#include "views/value/faults.h"
#include "views/value/numeric.h"
#include "views/value/wide_numeric.h"

namespace viewkeeper {
namespace {

// An int64 times any of these fits an int128 with room for a sum.
constexpr auto kPowers = [] {
  std::array<int64_t, 19> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

bool IsSmallShift(int64_t digits) { return digits >= 0 && digits < std::ssize(kPowers); }

bool AreSmall(Value left, Value right) {
  return !left.has_bytes() && !right.has_bytes() && IsSmallShift(std::abs(int64_t{left.scale()} - right.scale()));
}

__int128 SmallAt(Value number, uint32_t scale) {
  return static_cast<__int128>(number.unscaled()) * kPowers[scale - number.scale()];
}

mpz_class WideAt(Value number, int32_t scale) { return Unscaled(number) * PowerOfTen(scale - NumericScale(number)); }

bool AreFinite(Value left, Value right) { return IsFiniteNumeric(left) && IsFiniteNumeric(right); }
bool HaveNaN(Value left, Value right) { return IsNumericNaN(left) || IsNumericNaN(right); }

template <typename Integer>
Integer Quotient(const Integer& dividend, const Integer& divisor, Rounding rounding) {
  Integer quotient = dividend / divisor;
  const Integer remainder = dividend - quotient * divisor;
  if (remainder == 0) return quotient;
  const int sign = (dividend < 0) == (divisor < 0) ? 1 : -1;
  const auto magnitude = [](const Integer& number) { return number < 0 ? Integer(-number) : number; };
  if ((rounding == Rounding::kNearest && magnitude(remainder) * 2 >= magnitude(divisor)) ||
      (rounding == Rounding::kUp && sign > 0) || (rounding == Rounding::kDown && sign < 0)) {
    quotient += sign;
  }
  return quotient;
}

struct LeadingGroup {
  int32_t weight = 0;
  int32_t value = 0;
};

LeadingGroup FindLeadingGroup(Value number) {
  if (!IsFiniteNumeric(number) || NumericSign(number) == 0) return {};
  const NumericDigits digits(number);
  LeadingGroup group{.weight = (digits.exponent() - 1) >> 2};
  for (int32_t i = 0; i < digits.exponent() - group.weight * 4; ++i) {
    group.value = group.value * 10 + (i < std::ssize(digits.all()) ? digits.all()[i] - '0' : 0);
  }
  return group;
}

}  // namespace

mpz_class DivideRounding(const mpz_class& dividend, const mpz_class& divisor, Rounding rounding) {
  return Quotient(dividend, divisor, rounding);
}

int CompareNumerics(Value left, Value right) {
  if (AreSmall(left, right)) {
    const uint32_t scale = std::max(left.scale(), right.scale());
    const __int128 difference = SmallAt(left, scale) - SmallAt(right, scale);
    return difference < 0 ? -1 : static_cast<int>(difference > 0);
  }
  const auto rank = [](Value number) {
    return IsNumericNaN(number) ? 3 : NumericSign(number) * (IsFiniteNumeric(number) ? 1 : 2);
  };
  if (rank(left) != rank(right) || std::abs(rank(left)) != 1) return rank(left) - rank(right);
  const NumericDigits a(left);
  const NumericDigits b(right);
  const int order =
      a.exponent() != b.exponent() ? a.exponent() - b.exponent() : a.significant().compare(b.significant());
  return order * rank(left);
}

Value NegateNumeric(Value number, Arena& arena) {
  if (!number.has_bytes()) return NumericFromInt128(-static_cast<__int128>(number.unscaled()), number.scale(), arena);
  if (IsFiniteNumeric(number)) return PackNumeric(-Unscaled(number), NumericScale(number), arena);
  return IsNumericNaN(number) ? number : NumericInfinity(-NumericSign(number));
}

Value AddNumerics(Value left, Value right, Arena& arena) {
  if (AreSmall(left, right)) {
    const uint32_t scale = std::max(left.scale(), right.scale());
    return NumericFromInt128(SmallAt(left, scale) + SmallAt(right, scale), scale, arena);
  }
  if (AreFinite(left, right)) {
    const int32_t scale = std::max(NumericScale(left), NumericScale(right));
    return PackNumeric(WideAt(left, scale) + WideAt(right, scale), scale, arena);
  }
  if (IsFiniteNumeric(left)) return right;
  return IsFiniteNumeric(right) || left.IdenticalTo(right) ? left : NumericNaN();
}

Value SubtractNumerics(Value left, Value right, Arena& arena) {
  return AddNumerics(left, NegateNumeric(right, arena), arena);
}

Value MultiplyNumerics(Value left, Value right, Arena& arena) {
  const int32_t scale = NumericScale(left) + NumericScale(right);
  if (AreSmall(left, right) && scale <= kNumericScaleMax) {
    return NumericFromInt128(static_cast<__int128>(left.unscaled()) * right.unscaled(), scale, arena);
  }
  if (!AreFinite(left, right)) {
    const int sign = NumericSign(left) * NumericSign(right);
    return sign == 0 ? NumericNaN() : NumericInfinity(sign);
  }
  const int32_t kept = std::min(scale, kNumericScaleMax);
  return PackNumeric(DivideRounding(Unscaled(left) * Unscaled(right), PowerOfTen(scale - kept), Rounding::kNearest),
                     kept, arena);
}

int32_t NumericWeight(Value number) { return FindLeadingGroup(number).weight; }

int32_t DivisionScale(Value left, Value right) {
  const LeadingGroup dividend = FindLeadingGroup(left);
  const LeadingGroup divisor = FindLeadingGroup(right);
  const int32_t weight = dividend.weight - divisor.weight - (dividend.value <= divisor.value ? 1 : 0);
  return ChooseScale(4 * weight, std::max(NumericScale(left), NumericScale(right)));
}

Value DivideNumerics(Value left, Value right, Arena& arena) {
  return DivideNumerics(left, right, DivisionScale(left, right), Rounding::kNearest, arena);
}

Value DivideNumerics(Value left, Value right, int32_t scale, Rounding rounding, Arena& arena) {
  if (HaveNaN(left, right)) return NumericNaN();
  if (NumericSign(right) == 0) ThrowDivisionByZero();
  if (!IsFiniteNumeric(right)) return IsFiniteNumeric(left) ? Value::Decimal(0, 0) : NumericNaN();
  if (!IsFiniteNumeric(left)) return NumericInfinity(NumericSign(left) * NumericSign(right));
  const int32_t shift = scale + NumericScale(right) - NumericScale(left);
  if (AreSmall(left, right) && IsSmallShift(shift)) {
    return NumericFromInt128(Quotient<__int128>(SmallAt(left, left.scale() + shift), right.unscaled(), rounding), scale,
                             arena);
  }
  return PackNumeric(DivideRounding(Unscaled(left) * PowerOfTen(std::max(shift, 0)),
                                    Unscaled(right) * PowerOfTen(std::max(-shift, 0)), rounding),
                     scale, arena);
}

Value NumericRemainder(Value left, Value right, Arena& arena) {
  if (HaveNaN(left, right)) return NumericNaN();
  if (NumericSign(right) == 0) ThrowDivisionByZero();
  if (!AreFinite(left, right)) return IsFiniteNumeric(left) ? left : NumericNaN();
  const int32_t scale = std::max(NumericScale(left), NumericScale(right));
  if (AreSmall(left, right)) return NumericFromInt128(SmallAt(left, scale) % SmallAt(right, scale), scale, arena);
  return PackNumeric(WideAt(left, scale) % WideAt(right, scale), scale, arena);
}

Value RoundNumeric(Value number, int32_t scale, Rounding rounding, Arena& arena) {
  if (!IsFiniteNumeric(number)) return number;
  scale = std::clamp(scale, -kNumericWholeDigitsMax - 1, kNumericScaleMax);
  const int32_t dropped = NumericScale(number) - scale;
  if (dropped == 0) return number;
  if (!number.has_bytes() && scale >= 0 && IsSmallShift(std::abs(dropped))) {
    if (dropped < 0) return NumericFromInt128(SmallAt(number, scale), scale, arena);
    return Value::Decimal(Quotient(number.unscaled(), kPowers[dropped], rounding), scale);
  }
  if (dropped < 0) return PackNumeric(WideAt(number, scale), scale, arena);
  return PackNumeric(DivideRounding(Unscaled(number), PowerOfTen(dropped), rounding), scale, arena);
}

}  // namespace viewkeeper
