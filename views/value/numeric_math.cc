#include "views/value/numeric_math.h"

#include <cmath>
#include <numbers>

#include "views/value/faults.h"
#include "views/value/wide_numeric.h"

namespace viewkeeper {
namespace {

constexpr Value kZero = Value::Decimal(0, 0);
constexpr Value kOne = Value::Decimal(1, 0);

// e to a higher power overflows in PostgreSQL.
constexpr double kExponentMax = 6000;
// Whole powers are exact up to this many digits, and rounded through logarithms beyond.
constexpr int64_t kExactPowerDigitsMax = 300'000;

// Real numbers with enough bits for a result of `digits` digits to round correctly.
class Reals {
 public:
  explicit Reals(int64_t digits) : bits_(4 * std::max<int64_t>(digits, 0) + 256) {}

  mpf_class From(Value number) const {
    return {mpf_class(Unscaled(number), bits_) / mpf_class(PowerOfTen(NumericScale(number)), bits_), bits_};
  }

  static Value Round(const mpf_class& number, int32_t scale, Arena& arena) {
    const mpz_class doubled(mpf_class(number * PowerOfTen(scale) * 2, number.get_prec()));
    return PackNumeric(DivideRounding(doubled, 2, Rounding::kNearest), scale, arena);
  }

  // Taylor's series for a halved argument, squared back.
  mpf_class Exp(const mpf_class& power) const {
    const int halvings = 32 + static_cast<int>(std::sqrt(bits_));
    const mpf_class small(power >> halvings, bits_ + halvings);
    mpf_class sum(1, bits_ + halvings);
    mpf_class term = sum;
    for (int n = 1; term != 0 && Exponent(term) > -static_cast<int64_t>(bits_ + halvings); ++n) {
      term *= small;
      term /= n;
      sum += term;
    }
    for (int i = 0; i < halvings; ++i) sum *= sum;
    return sum;
  }

  // Halley's method triples the good bits at each step.
  mpf_class Ln(const mpf_class& number) const {
    int64_t exponent = 0;
    const double mantissa = mpf_get_d_2exp(&exponent, number.get_mpf_t());
    mpf_class guess(std::log(mantissa) + static_cast<double>(exponent) * std::numbers::ln2, bits_);
    for (mp_bitcnt_t good = 20; good < bits_; good *= 3) {
      const mpf_class power = Exp(guess);
      guess += 2 * (number - power) / (number + power);
    }
    return guess;
  }

 private:
  static int64_t Exponent(const mpf_class& number) {
    int64_t exponent = 0;
    mpf_get_d_2exp(&exponent, number.get_mpf_t());
    return exponent;
  }

  mp_bitcnt_t bits_;
};

Value Magnitude(Value number, Arena& arena) { return NumericSign(number) < 0 ? NegateNumeric(number, arena) : number; }

bool IsWhole(Value number, Arena& arena) {
  return CompareNumerics(number, RoundNumeric(number, 0, Rounding::kTowardZero, arena)) == 0;
}

// The power of ten of the first digit of ln(number), roughly.
int32_t LnWeight(Value number, Arena& arena) {
  const Value distance = Magnitude(SubtractNumerics(number, kOne, arena), arena);
  if (NumericSign(distance) == 0) return 0;
  if (CompareNumerics(distance, Value::Decimal(1, 1)) <= 0) return NumericDigits(distance).exponent() - 1;
  const Reals reals(0);
  return static_cast<int32_t>(std::log10(std::abs(reals.Ln(reals.From(number)).get_d())));
}

int32_t PowerWeight(double natural_exponent) { return static_cast<int32_t>(natural_exponent * std::numbers::log10e); }

// To the eight digits from which PostgreSQL chooses the scale of a power.
double EstimateLnOfPower(Value base, Value exponent, Arena& arena) {
  const int32_t scale = std::min(8 - LnWeight(base, arena), kNumericScaleMax);
  const Reals reals(scale);
  const Value ln = Reals::Round(reals.Ln(reals.From(base)), scale, arena);
  return NumericToDouble(RoundNumeric(MultiplyNumerics(ln, exponent, arena), scale, Rounding::kNearest, arena));
}

Value InfinitePower(Value base, Value exponent, int sign, Arena& arena) {
  const int size = CompareNumerics(Magnitude(base, arena), kOne);
  if (size == 0 || NumericSign(exponent) == 0) return kOne;
  return (size > 0) == (NumericSign(exponent) > 0) ? NumericInfinity(sign) : kZero;
}

Value ExactPower(Value base, int64_t exponent, int32_t scale, Arena& arena) {
  mpz_class power;
  mpz_pow_ui(power.get_mpz_t(), Unscaled(base).get_mpz_t(), std::abs(exponent));
  const mpz_class unit = PowerOfTen(NumericScale(base) * std::abs(exponent));
  return PackNumeric(DivideRounding((exponent < 0 ? unit : power) * PowerOfTen(scale), exponent < 0 ? power : unit,
                                    Rounding::kNearest),
                     scale, arena);
}

}  // namespace

void CheckSqrt(int sign) {
  if (sign < 0) Throw("2201F", "cannot take square root of a negative number");
}

void CheckLogarithm(int sign) {
  if (sign <= 0) Throw("2201E", "cannot take logarithm of {}", sign == 0 ? "zero" : "a negative number");
}

void CheckPower(int base_sign, int exponent_sign, bool exponent_is_whole) {
  if (base_sign == 0 && exponent_sign < 0) Throw("2201F", "zero raised to a negative power is undefined");
  if (base_sign < 0 && !exponent_is_whole) {
    Throw("2201F", "a negative number raised to a non-integer power yields a complex result");
  }
}

Value NumericSqrt(Value number, Arena& arena) {
  return NumericSqrt(number, ChooseScale(2 * NumericWeight(number) + 1, NumericScale(number)), arena);
}

Value NumericSqrt(Value number, int32_t scale, Arena& arena) {
  CheckSqrt(NumericSign(number));
  if (!IsFiniteNumeric(number)) return number;
  const mpz_class finer = sqrt(Unscaled(number) * PowerOfTen(2 * scale + 2) / PowerOfTen(NumericScale(number)));
  return PackNumeric(DivideRounding(finer, 10, Rounding::kNearest), scale, arena);
}

Value NumericExp(Value number, Arena& arena) {
  if (!IsFiniteNumeric(number)) return NumericSign(number) < 0 ? kZero : number;
  const double estimate = std::max(NumericToDouble(number), -kExponentMax);
  if (estimate >= kExponentMax) ThrowNumericOverflow();
  const int32_t scale = ChooseScale(PowerWeight(estimate), NumericScale(number));
  if (estimate == -kExponentMax) return Value::Decimal(0, scale);
  const Reals reals(scale + PowerWeight(estimate));
  return Reals::Round(reals.Exp(reals.From(number)), scale, arena);
}

Value NumericLn(Value number, Arena& arena) {
  if (IsNumericNaN(number)) return number;
  CheckLogarithm(NumericSign(number));
  if (!IsFiniteNumeric(number)) return number;
  const int32_t scale = ChooseScale(LnWeight(number, arena), NumericScale(number));
  const Reals reals(scale);
  return Reals::Round(reals.Ln(reals.From(number)), scale, arena);
}

Value NumericLog(Value base, Value number, Arena& arena) {
  if (IsNumericNaN(base) || IsNumericNaN(number)) return NumericNaN();
  CheckLogarithm(std::min(NumericSign(base), NumericSign(number)));
  if (!IsFiniteNumeric(base)) return IsFiniteNumeric(number) ? kZero : NumericNaN();
  if (!IsFiniteNumeric(number)) return number;
  if (CompareNumerics(base, kOne) == 0) ThrowDivisionByZero();
  const int32_t base_weight = LnWeight(base, arena);
  const int32_t scale =
      ChooseScale(LnWeight(number, arena) - base_weight, std::max(NumericScale(base), NumericScale(number)));
  const Reals reals(scale + 2 * std::abs(base_weight));
  return Reals::Round(reals.Ln(reals.From(number)) / reals.Ln(reals.From(base)), scale, arena);
}

Value NumericPower(Value base, Value exponent, Arena& arena) {
  if (IsNumericNaN(base) || IsNumericNaN(exponent)) {
    return CompareNumerics(base, kOne) == 0 || CompareNumerics(exponent, kZero) == 0 ? kOne : NumericNaN();
  }
  const bool whole = IsWhole(exponent, arena);
  CheckPower(NumericSign(base), NumericSign(exponent), whole);
  const bool negative =
      NumericSign(base) < 0 && NumericSign(NumericRemainder(exponent, Value::Decimal(2, 0), arena)) != 0;
  if (!IsFiniteNumeric(base) || !IsFiniteNumeric(exponent))
    return InfinitePower(base, exponent, negative ? -1 : 1, arena);
  const int64_t count = whole ? NumericToInt(exponent, arena).value_or(INT64_MAX) : INT64_MAX;
  const bool repeated = count == static_cast<int32_t>(count);
  int32_t scale = ChooseScale(0, NumericScale(base));
  if (repeated &&
      std::abs(count) * (std::ssize(NumericDigits(base).all()) + NumericScale(base)) <= kExactPowerDigitsMax) {
    return ExactPower(base, count, scale, arena);
  }
  if (NumericSign(base) == 0) return Value::Decimal(0, repeated ? scale : ChooseScale(0, 0));
  const Value magnitude = Magnitude(base, arena);
  const double estimate = EstimateLnOfPower(magnitude, exponent, arena);
  if (std::abs(estimate) > (repeated ? kNumericWholeDigitsMax * std::numbers::ln10 : kExponentMax)) {
    if (estimate > 0) ThrowNumericOverflow();
    return Value::Decimal(0, repeated ? scale : ChooseScale(PowerWeight(-kExponentMax), 0));
  }
  if (!repeated) scale = ChooseScale(PowerWeight(estimate), std::max(NumericScale(base), NumericScale(exponent)));
  Value result = RoundNumeric(kOne, scale, Rounding::kNearest, arena);
  if (CompareNumerics(magnitude, kOne) != 0) {
    const Reals reals(scale + PowerWeight(estimate) + std::max(NumericDigits(exponent).exponent(), 0));
    result = Reals::Round(reals.Exp(reals.Ln(reals.From(magnitude)) * reals.From(exponent)), scale, arena);
  }
  return negative ? NegateNumeric(result, arena) : result;
}

}  // namespace viewkeeper
