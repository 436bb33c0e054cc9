#include <functional>

#include "views/expr/function_table.h"
#include "views/expr/numbers.h"
#include "views/value/numeric.h"

namespace viewkeeper {
namespace {

template <typename Operation>
int64_t OnIntegers(int64_t left, int64_t right, const Call& call) {
  return CheckInteger(call.expr.type.id, Operation()(static_cast<__int128>(left), right));
}

template <typename Operation>
int64_t DivideIntegers(int64_t left, int64_t right, const Call& call) {
  if (right == 0) ThrowDivisionByZero();
  return right == -1 ? OnIntegers<Operation>(left, right, call) : Operation()(left, right);
}

// Shifts wrap, and take their count modulo the width of the machine's register.
template <typename Integer, bool Left>
int64_t Shift(int64_t number, int64_t count) {
  count &= sizeof(Integer) == 8 ? 63 : 31;
  return Left ? static_cast<Integer>(number << count) : number >> count;
}

// Rounding the exact-enough double result gives what float arithmetic would.
template <typename Float>
double MultiplyFloats(double left, double right) {
  return CheckFloat(static_cast<Float>(left * right), std::isinf(left) || std::isinf(right), left == 0 || right == 0);
}

template <typename Float>
double DivideFloats(double left, double right) {
  if (right == 0 && !std::isnan(left)) ThrowDivisionByZero();
  return CheckFloat(static_cast<Float>(left / right), std::isinf(left), left == 0 || std::isinf(right));
}

template <typename Float>
double SubtractFloats(double left, double right) {
  return AddFloats<Float>(left, -right);
}

template <Value (*Operation)(Value, Value, Arena&)>
Value OnNumerics(Value left, Value right, const Call& call) {
  return Operation(left, right, call.arena());
}

void AddIntegerOperators(FunctionTable& table) {
  for (const std::string_view types :
       {"(int2, int2) int2", "(int2, int4) int4", "(int4, int2) int4", "(int4, int4) int4", "(int2, int8) int8",
        "(int4, int8) int8", "(int8, int2) int8", "(int8, int4) int8", "(int8, int8) int8"}) {
    table.AddFor({types}, {{"+$", KernelOf<OnIntegers<std::plus<>>>},
                           {"-$", KernelOf<OnIntegers<std::minus<>>>},
                           {"*$", KernelOf<OnIntegers<std::multiplies<>>>},
                           {"/$", KernelOf<DivideIntegers<std::divides<>>>}});
  }
  table.AddFor(
      {"int2", "int4", "int8"},
      {
          {"% mod($, $) $", KernelOf<DivideIntegers<std::modulus<>>>},
          {"-($) $", [](int64_t n, const Call& call) { return OnIntegers<std::minus<>>(0, n, call); }},
          {"abs @($) $", [](int64_t n, const Call& call) { return n < 0 ? OnIntegers<std::minus<>>(0, n, call) : n; }},
          {"&($, $) $", KernelOf<OnIntegers<std::bit_and<>>>},
          {"|($, $) $", KernelOf<OnIntegers<std::bit_or<>>>},
          {"#($, $) $", KernelOf<OnIntegers<std::bit_xor<>>>},
          {"~($) $", [](int64_t n) { return ~n; }},
      });
  table.Add({
      {"<<(int2, int4) int2", KernelOf<Shift<int16_t, true>>},
      {"<<(int4, int4) int4", KernelOf<Shift<int32_t, true>>},
      {"<<(int8, int4) int8", KernelOf<Shift<int64_t, true>>},
      {">>(int2, int4) int2", KernelOf<Shift<int16_t, false>>},
      {">>(int4, int4) int4", KernelOf<Shift<int32_t, false>>},
      {">>(int8, int4) int8", KernelOf<Shift<int64_t, false>>},
  });
}

template <typename Float>
void AddFloatOperators(FunctionTable& table, std::initializer_list<std::string_view> types) {
  table.AddFor(types, {{"+$", KernelOf<AddFloats<Float>>},
                       {"-$", KernelOf<SubtractFloats<Float>>},
                       {"*$", KernelOf<MultiplyFloats<Float>>},
                       {"/$", KernelOf<DivideFloats<Float>>}});
}

}  // namespace

void AddArithmetic(FunctionTable& table) {
  AddIntegerOperators(table);
  AddFloatOperators<float>(table, {"(float4, float4) float4"});
  AddFloatOperators<double>(table, {"(float4, float8) float8", "(float8, float4) float8", "(float8, float8) float8"});
  table.AddFor({"float4", "float8"}, {{"-($) $", [](double x) { return CheckFloat(-x, true, true); }},
                                      {"abs @($) $", [](double x) { return std::abs(x); }}});
  table.AddFor({"int2", "int4", "int8", "float4", "float8", "numeric"}, {{"+($) $", [](Value x) { return x; }}});
  table.Add({
      {"+(numeric, numeric) numeric", KernelOf<OnNumerics<AddNumerics>>},
      {"-(numeric, numeric) numeric", KernelOf<OnNumerics<SubtractNumerics>>},
      {"*(numeric, numeric) numeric", KernelOf<OnNumerics<MultiplyNumerics>>},
      {"/(numeric, numeric) numeric", KernelOf<OnNumerics<DivideNumerics>>},
      {"% mod(numeric, numeric) numeric", KernelOf<OnNumerics<NumericRemainder>>},
      {"-(numeric) numeric", [](Value x, const Call& call) { return NegateNumeric(x, call.arena()); }},
      {"abs @(numeric) numeric",
       [](Value x, const Call& call) { return NumericSign(x) < 0 ? NegateNumeric(x, call.arena()) : x; }},
  });
}

}  // namespace viewkeeper
