#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "views/expr/function_table.h"
#include "views/expr/numbers.h"
#include "views/value/numeric_math.h"

namespace viewkeeper {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;
constexpr std::string_view kBadBuckets = "2201G";

int SignOf(double number) { return number < 0 ? -1 : int{number > 0}; }

double Power(double base, double exponent) {
  if (!std::isnan(base) && !std::isnan(exponent))
    CheckPower(SignOf(base), SignOf(exponent), std::floor(exponent) == exponent);
  const bool infinite = std::isinf(base) || std::isinf(exponent);
  return CheckFloat(std::pow(base, exponent), infinite, infinite || base == 0);
}

template <double (*Log)(double)>
double Logarithm(double number) {
  if (!std::isnan(number)) CheckLogarithm(SignOf(number));
  return Log(number);
}

// For a function that gives NaN outside its domain.
template <double (*Body)(double)>
double InDomain(double number) {
  const double result = Body(number);
  if (std::isnan(result) && !std::isnan(number)) Throw(sqlstate::kOutOfRange, "input is out of range");
  return result;
}

template <Rounding How>
Value ToWhole(Value number, const Call& call) {
  return RoundNumeric(number, 0, How, call.arena());
}

template <Rounding How>
Value ToScale(Value number, int64_t scale, const Call& call) {
  return RoundNumeric(number, static_cast<int32_t>(scale), How, call.arena());
}

int32_t LeastScale(Value number) {
  if (!IsFiniteNumeric(number) || NumericSign(number) == 0) return 0;
  const NumericDigits digits(number);
  return std::max(static_cast<int32_t>(digits.significant().size()) - digits.exponent(), 0);
}

uint64_t Magnitude(int64_t number) { return number < 0 ? 0 - static_cast<uint64_t>(number) : number; }

int64_t LeastMultiple(int64_t left, int64_t right, const Call& call) {
  if (left == 0 || right == 0) return 0;
  return CheckInteger(call.expr.type.id,
                      __int128{Magnitude(left) / std::gcd(Magnitude(left), Magnitude(right))} * Magnitude(right));
}

void CheckBuckets(int64_t count, bool has_nan, bool finite_bounds, bool equal_bounds) {
  if (count <= 0) Throw(kBadBuckets, "count must be greater than zero");
  if (has_nan) Throw(kBadBuckets, "operand, lower bound, and upper bound cannot be NaN");
  if (!finite_bounds) Throw(kBadBuckets, "lower and upper bounds must be finite");
  if (equal_bounds) Throw(kBadBuckets, "lower bound cannot equal upper bound");
}

int64_t FloatBucket(double number, double from, double to, int64_t count) {
  CheckBuckets(count, std::isnan(number) || std::isnan(from) || std::isnan(to),
               std::isfinite(from) && std::isfinite(to), from == to);
  if (from < to ? number < from : number > from) return 0;
  if (from < to ? number >= to : number <= to) return CheckInteger(TypeId::kInt4, count + 1);
  const double bucket = static_cast<double>(count) * (number - from) / (to - from) + 1;
  if (!(bucket <= INT32_MAX)) Throw(sqlstate::kNotSupported, "the bounds of width_bucket are too far apart");
  return static_cast<int64_t>(bucket);
}

int64_t NumericBucket(Value number, Value from, Value to, int64_t count, const Call& call) {
  const int direction = CompareNumerics(to, from);
  CheckBuckets(count, std::any_of(call.args, call.args + 3, IsNumericNaN), IsFiniteNumeric(from) && IsFiniteNumeric(to),
               direction == 0);
  if (CompareNumerics(number, from) * direction < 0) return 0;
  if (CompareNumerics(number, to) * direction >= 0) return CheckInteger(TypeId::kInt4, count + 1);
  Arena& arena = call.arena();
  const Value scaled = MultiplyNumerics(SubtractNumerics(number, from, arena), Value::Decimal(count, 0), arena);
  const Value share = DivideNumerics(scaled, SubtractNumerics(to, from, arena), arena);
  return CheckInteger(TypeId::kInt4, RoundNumeric(share, 0, Rounding::kDown, arena).unscaled() + 1);
}

void AddFloatFunctions(FunctionTable& table) {
  table.Add({
      {"round(float8) float8", [](double x) { return std::rint(x); }},
      {"trunc(float8) float8", [](double x) { return std::trunc(x); }},
      {"floor(float8) float8", [](double x) { return std::floor(x); }},
      {"ceil ceiling(float8) float8", [](double x) { return std::ceil(x); }},
      {"sign(float8) float8", [](double x) { return static_cast<double>(SignOf(x)); }},
      {"sqrt |/(float8) float8",
       [](double x) {
         CheckSqrt(SignOf(x));
         return std::sqrt(x);
       }},
      {"cbrt ||/(float8) float8", [](double x) { return std::cbrt(x); }},
      {"power pow ^(float8, float8) float8", KernelOf<Power>},
      {"exp(float8) float8", [](double x) { return CheckFloat(std::exp(x), std::isinf(x), std::isinf(x)); }},
      {"ln(float8) float8", KernelOf<Logarithm<std::log>>},
      {"log log10(float8) float8", KernelOf<Logarithm<std::log10>>},
      {"pi() float8", [] { return std::numbers::pi; }},
      {"degrees(float8) float8", [](double x) { return CheckFloat(x / kRadiansPerDegree, std::isinf(x), x == 0); }},
      {"radians(float8) float8", [](double x) { return CheckFloat(x * kRadiansPerDegree, std::isinf(x), x == 0); }},
      {"sin(float8) float8", KernelOf<InDomain<std::sin>>},
      {"cos(float8) float8", KernelOf<InDomain<std::cos>>},
      {"tan(float8) float8", KernelOf<InDomain<std::tan>>},
      {"asin(float8) float8", KernelOf<InDomain<std::asin>>},
      {"acos(float8) float8", KernelOf<InDomain<std::acos>>},
      {"atan(float8) float8", KernelOf<InDomain<std::atan>>},
      {"atan2(float8, float8) float8", [](double y, double x) { return std::atan2(y, x); }},
      {"width_bucket(float8, float8, float8, int4) int4", KernelOf<FloatBucket>},
  });
}

void AddNumericFunctions(FunctionTable& table) {
  table.Add({
      {"round(numeric) numeric", KernelOf<ToWhole<Rounding::kNearest>>},
      {"trunc(numeric) numeric", KernelOf<ToWhole<Rounding::kTowardZero>>},
      {"floor(numeric) numeric", KernelOf<ToWhole<Rounding::kDown>>},
      {"ceil ceiling(numeric) numeric", KernelOf<ToWhole<Rounding::kUp>>},
      {"round(numeric, int4) numeric", KernelOf<ToScale<Rounding::kNearest>>},
      {"trunc(numeric, int4) numeric", KernelOf<ToScale<Rounding::kTowardZero>>},
      {"sign(numeric) numeric", [](Value x) { return IsNumericNaN(x) ? x : Value::Decimal(NumericSign(x), 0); }},
      {"div(numeric, numeric) numeric",
       [](Value x, Value y, const Call& call) { return DivideNumerics(x, y, 0, Rounding::kTowardZero, call.arena()); }},
      {"scale(numeric) int4", [](Value x) { return IsFiniteNumeric(x) ? Value::Int(NumericScale(x)) : Value(); }},
      {"min_scale(numeric) int4", [](Value x) { return IsFiniteNumeric(x) ? Value::Int(LeastScale(x)) : Value(); }},
      {"trim_scale(numeric) numeric",
       [](Value x, const Call& call) { return ToScale<Rounding::kNearest>(x, LeastScale(x), call); }},
      {"sqrt(numeric) numeric", [](Value x, const Call& call) { return NumericSqrt(x, call.arena()); }},
      {"power pow ^(numeric, numeric) numeric",
       [](Value x, Value y, const Call& call) { return NumericPower(x, y, call.arena()); }},
      {"exp(numeric) numeric", [](Value x, const Call& call) { return NumericExp(x, call.arena()); }},
      {"ln(numeric) numeric", [](Value x, const Call& call) { return NumericLn(x, call.arena()); }},
      {"log log10(numeric) numeric",
       [](Value x, const Call& call) { return NumericLog(Value::Decimal(10, 0), x, call.arena()); }},
      {"log(numeric, numeric) numeric",
       [](Value base, Value x, const Call& call) { return NumericLog(base, x, call.arena()); }},
      {"width_bucket(numeric, numeric, numeric, int4) int4", KernelOf<NumericBucket>},
  });
}

}  // namespace

void AddMathFunctions(FunctionTable& table) {
  AddFloatFunctions(table);
  AddNumericFunctions(table);
  table.AddFor({"int4", "int8"}, {{"gcd($, $) $",
                                   [](int64_t x, int64_t y, const Call& call) {
                                     return CheckInteger(call.expr.type.id, std::gcd(Magnitude(x), Magnitude(y)));
                                   }},
                                  {"lcm($, $) $", KernelOf<LeastMultiple>}});
}

}  // namespace viewkeeper
