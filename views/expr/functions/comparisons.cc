#include <algorithm>
#include <functional>

#include "views/expr/function_table.h"
#include "views/expr/overloads.h"
#include "views/value/key_codec.h"

namespace viewkeeper {
namespace {

template <typename Test>
bool CompareIntegers(int64_t left, int64_t right) {
  return Test()(left, right);
}

template <typename Test>
bool CompareValues(Value left, Value right, const Call& call) {
  return Test()(Compare(call.type(0), left, right), 0);
}

// No collation calls different texts equal.
template <typename Test>
bool CompareBytes(Text left, Text right) {
  return Test()(left, right);
}

template <typename Test>
void AddComparison(FunctionTable& table, std::string_view name) {
  const auto signature = [&](std::string_view operands) { return fmt::format("{}({}) bool", name, operands); };
  table.AddFor({"int2", "int4", "int8"}, {{signature("$, int2"), KernelOf<CompareIntegers<Test>>},
                                          {signature("$, int4"), KernelOf<CompareIntegers<Test>>},
                                          {signature("$, int8"), KernelOf<CompareIntegers<Test>>}});
  table.AddFor({"bool", "date", "time", "timestamp", "timestamptz", "anyenum"},
               {{signature("$, $"), KernelOf<CompareIntegers<Test>>}});
  table.AddFor({"float4", "float8"}, {{signature("$, float4"), KernelOf<CompareValues<Test>>},
                                      {signature("$, float8"), KernelOf<CompareValues<Test>>}});
  table.AddFor(
      {"numeric", "bpchar", "citext", "bytea", "uuid", "interval", "jsonb", "inet", "anyarray", "record"},
      {Definition(signature("$, $"), KernelOf<CompareValues<Test>>).Collating().CheckedBy(RequireOrderOfFirst)});
  if (name == "=" || name == "<>") {
    table.Add({{signature("text, text"), KernelOf<CompareBytes<Test>>}});
  } else {
    table.Add({Definition(signature("text, text"), KernelOf<CompareValues<Test>>).Collating()});
  }
}

template <bool Null>
int64_t CountNulls(const Call& call) {
  return std::count_if(call.args, call.args + call.size(), [](Value arg) { return arg.is_null() == Null; });
}

}  // namespace

void AddComparisons(FunctionTable& table) {
  AddComparison<std::equal_to<>>(table, "=");
  AddComparison<std::not_equal_to<>>(table, "<>");
  AddComparison<std::less<>>(table, "<");
  AddComparison<std::less_equal<>>(table, "<=");
  AddComparison<std::greater<>>(table, ">");
  AddComparison<std::greater_equal<>>(table, ">=");
  table.Add({
      Definition("num_nulls(any...) int4", KernelOf<CountNulls<true>>).TakingNulls(),
      Definition("num_nonnulls(any...) int4", KernelOf<CountNulls<false>>).TakingNulls(),
  });
}

}  // namespace viewkeeper
