#include <functional>

#include "views/expr/function_table.h"
#include "views/expr/functions/datetime_arithmetic.h"
#include "views/expr/functions/folds.h"
#include "views/expr/functions/json_builders.h"
#include "views/expr/numbers.h"
#include "views/expr/overloads.h"
#include "views/value/growth.h"
#include "views/value/json_form.h"
#include "views/value/key_codec.h"
#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

using enum Aggregate::Upkeep;

template <bool OfRows>
struct Count {
  static constexpr bool kTakesNulls = true;
  int64_t count = 0;

  void Add(const Value* args, EvalContext&) { count += OfRows || !args[0].is_null() ? 1 : 0; }
  Value Finish(EvalContext&) const { return Value::Int(count); }
};

template <bool AsNumeric>
struct IntegerSum {
  __int128 sum = 0;

  void Add(const Value* args, EvalContext&) { sum += args[0].as_int(); }
  Value Finish(EvalContext& context) const {
    return AsNumeric ? NumericFromInt128(sum, 0, context.arena) : Value::Int(CheckInteger(TypeId::kInt8, sum));
  }
};

struct DecimalSum {
  NumericSum sum;

  void Add(const Value* args, EvalContext&) { sum.Add(args[0]); }
  Value Finish(EvalContext& context) const { return sum.value().CopyTo(context.arena); }
};

template <typename Float>
struct FloatSum {
  double sum = -0.0;  // Which leaves the first number as it is, even a zero.

  void Add(const Value* args, EvalContext&) { sum = AddFloats<Float>(sum, args[0].as_float()); }
  Value Finish(EvalContext&) const { return Value::Float(sum); }
};

struct IntervalSum {
  Interval sum;

  void Add(const Value* args, EvalContext&) { sum = AddIntervals(sum, ReadInterval(args[0])); }
  Value Finish(EvalContext& context) const { return MakeInterval(sum, context.arena); }
};

template <typename Sum>
struct Average {
  Sum sum;
  int64_t count = 0;

  void Add(const Value* args, EvalContext& context) {
    sum.Add(args, context);
    ++count;
  }

  Value Finish(EvalContext& context) const {
    if constexpr (std::is_same_v<Sum, IntervalSum>) {
      return MakeInterval(DivideInterval(sum.sum, static_cast<double>(count)), context.arena);
    } else {
      return DivideNumerics(sum.Finish(context), Value::Decimal(count, 0), context.arena);
    }
  }
};

// Of equal values that are written differently, PostgreSQL keeps the last, except for character(n).
template <int Sign>
struct Extreme {
  const Aggregate* aggregate;
  Value best;

  void Add(const Value* args, EvalContext&) {
    const Type& type = aggregate->type;
    const int order = best.is_null() ? 1 : Compare(type, args[0], best) * Sign;
    if (order > 0 || (order == 0 && !type.Is(TypeId::kBpchar))) best = args[0];
  }

  Value Finish(EvalContext&) const { return best; }
};

template <typename Operation, int64_t Start>
struct Bits {
  int64_t bits = Start;

  void Add(const Value* args, EvalContext&) { bits = Operation()(bits, args[0].as_int()); }
  Value Finish(EvalContext&) const { return Value::Int(bits); }
};

struct Joined {
  std::string text;
  bool first = true;

  void Add(const Value* args, EvalContext&) {
    if (!std::exchange(first, false) && !args[1].is_null()) text += args[1].bytes();
    CheckGrowth(text.append(args[0].bytes()).size());
  }

  Value Finish(EvalContext& context) const { return MakeBytes(text, context.arena); }
};

struct Collected {
  static constexpr bool kTakesNulls = true;
  std::string bytes;

  void Add(const Value* args, EvalContext&) {
    AppendValue(args[0], bytes);
    CheckGrowth(bytes.size());
  }

  Value Finish(EvalContext& context) const { return bytes.empty() ? Value() : MakeBytes(bytes, context.arena); }
};

Value Enclose(Text open, Text members, Text close, Arena& arena) {
  if (members.empty()) return {};
  const size_t size = open.size() + members.size() + close.size();
  char* bytes = arena.Allocate(size);
  char* next = bytes;
  for (const Text part : {open, members, close}) next += part.copy(next, part.size());
  return Value::Bytes({bytes, size});
}

struct JsonArray {
  static constexpr bool kTakesNulls = true;
  const Aggregate* aggregate;
  std::string elements;

  void Add(const Value* args, EvalContext& context) {
    const Type& type = aggregate->args[0]->type;
    const bool verbatim = aggregate->type.id == TypeId::kJson;
    const bool on_new_line = verbatim && !args[0].is_null() && (type.is_array || type.id == TypeId::kRecord);
    if (!elements.empty()) elements += on_new_line ? ", \n " : ", ";
    (verbatim ? AppendVerbatimJson : AppendJson)(type, args[0], context.conventions, elements);
    CheckGrowth(elements.size());
  }

  Value Finish(EvalContext& context) const { return Enclose("[", elements, "]", context.arena); }
};

struct JsonObject {
  static constexpr bool kTakesNulls = true;
  const Aggregate* aggregate;
  std::string members;

  void Add(const Value* args, EvalContext& context) {
    if (args[0].is_null()) Throw(sqlstate::kBadParameter, "field name must not be null");

    const Text key = JsonKey(aggregate->args[0]->type, args[0], context);
    AppendJsonString(key, members.append(members.empty() ? "" : ", "));
    AppendVerbatimJson(aggregate->args[1]->type, args[1], context.conventions, members.append(" : "));
    CheckGrowth(members.size());
  }

  Value Finish(EvalContext& context) const {
    if (members.empty() || aggregate->type.id == TypeId::kJson) return Enclose("{ ", members, " }", context.arena);
    std::string jsonb;
    AppendJsonb("{" + members + "}", jsonb);
    return MakeBytes(jsonb, context.arena);
  }
};

}  // namespace

bool IsAggregate(std::string_view name) {
  const std::span<const Overload> overloads = FunctionTable::Get().Find(name);
  return !overloads.empty() && overloads.front().definition.make != nullptr;
}

bool IsOrderedSetAggregate(std::string_view name) {
  return name == "percentile_cont" || name == "percentile_disc" || name == "mode";
}

Aggregate ResolveAggregate(const Resolver& resolver, std::string_view name, std::vector<ExprPtr> args) {
  BoundCall call = BindCall(resolver, name, std::move(args));
  const Definition& definition = call.overload->definition;
  if (definition.make == nullptr) Throw(sqlstate::kWrongObjectType, "{} is not an aggregate function", name);
  return {std::string(name), std::move(call.args), call.results.front(), definition.upkeep, definition.make};
}

void AddAggregates(FunctionTable& table) {
  table.AddFor({"int2", "int4", "int8", "float4", "float8", "numeric", "text", "bpchar", "citext", "date", "time",
                "timestamp", "timestamptz", "interval", "inet", "anyenum", "anyarray"},
               {Definition("min($) $", Fold<Extreme<-1>>::Make, kMin).Collating().CheckedBy(RequireOrderOfFirst),
                Definition("max($) $", Fold<Extreme<1>>::Make, kMax).Collating().CheckedBy(RequireOrderOfFirst)});
  table.AddFor({"int2", "int4"}, {{"sum($) int8", Fold<IntegerSum<false>>::Make, kSum}});
  table.AddFor({"int2", "int4", "int8"}, {{"avg($) numeric", Fold<Average<IntegerSum<true>>>::Make, kAverage},
                                          {"bit_and($) $", Fold<Bits<std::bit_and<>, -1>>::Make},
                                          {"bit_or($) $", Fold<Bits<std::bit_or<>, 0>>::Make},
                                          {"bit_xor($) $", Fold<Bits<std::bit_xor<>, 0>>::Make}});
  table.AddFor({"text", "bytea"}, {{"string_agg($, $) $", Fold<Joined>::Make}});
  table.AddFor({"json", "jsonb"},
               {{"$_agg(anyelement) $", Fold<JsonArray>::Make}, {"$_object_agg(any, any) $", Fold<JsonObject>::Make}});
  table.Add({
      {"count() int8", Fold<Count<true>>::Make, kCount},
      {"count(any) int8", Fold<Count<false>>::Make, kCount},
      {"sum(int8) numeric", Fold<IntegerSum<true>>::Make, kSum},
      {"sum(numeric) numeric", Fold<DecimalSum>::Make, kSum},
      {"sum(interval) interval", Fold<IntervalSum>::Make, kSum},
      {"sum(float4) float4", Fold<FloatSum<float>>::Make},
      {"sum(float8) float8", Fold<FloatSum<double>>::Make},
      {"avg(numeric) numeric", Fold<Average<DecimalSum>>::Make, kAverage},
      {"avg(interval) interval", Fold<Average<IntervalSum>>::Make, kAverage},
      {"bool_and every(bool) bool", Fold<Extreme<-1>>::Make, kMin},
      {"bool_or(bool) bool", Fold<Extreme<1>>::Make, kMax},
      {"array_agg(anynonarray) anyarray", Fold<Collected>::Make},
      {"array_agg(anyarray) anyarray"},
  });
}

}  // namespace viewkeeper
