#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "views/expr/evaluate.h"
#include "views/value/collation.h"
#include "views/value/datetime.h"
#include "views/value/json.h"
#include "views/value/text.h"

// Turns a plain C++ function into a kernel. Its parameters are the SQL arguments as any type that Unpack knows, and
// then a `const Call&` if it needs one; its result is any type that Pack knows.

namespace viewkeeper {

using Kernel = decltype(Function::kernel);
using Text = std::string_view;

struct Call {
  const Expr& expr;
  const Value* args;
  EvalContext& context;

  size_t size() const { return expr.args.size(); }
  const Type& type(size_t arg) const { return expr.args[arg]->type; }
  Arena& arena() const { return context.arena; }
  const TimeZone& zone() const { return context.conventions.time_zone(); }
  std::string_view collation() const { return CollationOf(type(0)); }  // Requires: Definition::collates.
};

template <typename T>
decltype(auto) Unpack(const Call& call, size_t arg) {
  if constexpr (std::is_same_v<T, Call>) {
    return call;
  } else if constexpr (std::is_same_v<T, Value>) {
    return call.args[arg];
  } else if constexpr (std::is_same_v<T, bool>) {
    return call.args[arg].is_true();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return call.args[arg].as_int();
  } else if constexpr (std::is_same_v<T, double>) {
    return call.args[arg].as_float();
  } else if constexpr (std::is_same_v<T, Interval>) {
    return ReadInterval(call.args[arg]);
  } else {
    return T(call.args[arg].bytes());
  }
}

inline Value Pack(Value value, Arena&) { return value; }
inline Value Pack(bool truth, Arena&) { return Value::Bool(truth); }
inline Value Pack(int number, Arena&) { return Value::Int(number); }
inline Value Pack(int64_t number, Arena&) { return Value::Int(number); }
inline Value Pack(double number, Arena&) { return Value::Float(number); }
inline Value Pack(Text text, Arena&) { return Value::Bytes(text); }  // Part of an argument, or static.
inline Value Pack(JsonView json, Arena&) { return Value::Bytes(json.text()); }
inline Value Pack(const std::string& text, Arena& arena) { return MakeBytes(text, arena); }
inline Value Pack(const Interval& interval, Arena& arena) { return MakeInterval(interval, arena); }

template <typename T>
Value Pack(const std::optional<T>& value, Arena& arena) {
  return value ? Pack(*value, arena) : Value();
}

template <typename Returned, typename... Params>
Value Invoke(Returned (*function)(Params...), const Call& call) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return Pack(function(Unpack<std::remove_cvref_t<Params>>(call, Index)...), call.arena());
  }(std::index_sequence_for<Params...>());
}

template <auto Body>
Value KernelOf(const Expr& expr, const Value* args, EvalContext& context) {
  return Invoke(Body, Call{expr, args, context});
}

// For a lambda that captures nothing.
template <typename Lambda>
Kernel MakeKernel(Lambda) {
  return [](const Expr& expr, const Value* args, EvalContext& context) {
    return Invoke(+Lambda(), Call{expr, args, context});
  };
}

}  // namespace viewkeeper
