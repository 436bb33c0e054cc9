#include <algorithm>

#include "views/base/interruption.h"
#include "views/expr/function_table.h"
#include "views/expr/functions/strings.h"
#include "views/expr/overloads.h"
#include "views/value/array.h"
#include "views/value/growth.h"
#include "views/value/key_codec.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

int64_t Cardinality(Value array) {
  int64_t count = 0;
  for ([[maybe_unused]] const Value element : Elements(array)) ++count;
  return count;
}

// An empty array has no dimensions.
Value IfDimension(Value array, int64_t dimension, int64_t result) {
  return dimension == 1 && !array.bytes().empty() ? Value::Int(result) : Value();
}

// Each argument is an element, or an array that counts as empty if it is NULL.
Value Concatenate(const Call& call) {
  std::string bytes;
  bool has_value = false;
  for (size_t i = 0; i < call.size(); ++i) {
    if (call.type(i).is_array && call.args[i].is_null()) continue;
    has_value = true;
    if (call.type(i).is_array) {
      bytes += call.args[i].bytes();
    } else {
      AppendValue(call.args[i], bytes);
    }
  }
  return has_value ? MakeBytes(bytes, call.arena()) : Value();
}

std::vector<std::string> KeysOf(Value array, const Type& type) {
  std::vector<std::string> keys;
  for (const Value element : Elements(array)) {
    AppendKey(type, element, keys.emplace_back());
    ArenaLimit::Check(keys.size() * sizeof(std::string));
  }
  return keys;
}

// Whether all of the elements of `wanted`, or any, are in `array`. NULLs are in none.
template <bool All>
bool Holds(Value array, Value wanted, const Call& call) {
  const Type type = call.type(0).Element();
  std::vector<std::string> keys = KeysOf(array, type);
  std::ranges::sort(keys);
  for (const Value element : Elements(wanted)) {
    std::string key;
    AppendKey(type, element, key);
    if ((!element.is_null() && std::ranges::binary_search(keys, key)) != All) return !All;
  }
  return All;
}

// Tests whether an element is not distinct from the second argument.
auto IsSought(const Call& call) {
  return [type = call.type(0).Element(), sought = call.args[1]](Value element) {
    if (element.is_null() || sought.is_null()) return element.is_null() == sought.is_null();
    Interruption::NoteWork(sought.byte_count());
    return Compare(type, element, sought) == 0;
  };
}

std::vector<Value> Positions(const Call& call) {
  std::vector<Value> positions;
  const auto is_sought = IsSought(call);
  int64_t position = 0;
  for (const Value element : Elements(call.args[0])) {
    ++position;
    if (is_sought(element)) positions.push_back(Value::Int(position));
  }
  return positions;
}

Value FirstPosition(Value array, Value, Value start, const Call& call) {
  if (array.is_null() || array.bytes().empty()) return {};
  const std::vector<Value> positions = Positions(call);
  if (call.args[1].is_null() && positions.empty()) return {};
  if (start.is_null()) Throw(sqlstate::kNullNotAllowed, "initial position must not be null");
  const auto found = std::ranges::lower_bound(positions, start.as_int(), {}, &Value::as_int);
  return found == positions.end() ? Value() : *found;
}

// Replaces with the third argument, or removes if there is none.
Value Replace(Value array, const Call& call) {
  if (array.is_null()) return {};
  std::vector<Value> elements = ReadArray(array);
  if (call.size() > 2) {
    std::ranges::replace_if(elements, IsSought(call), call.args[2]);
  } else {
    std::erase_if(elements, IsSought(call));
  }
  return MakeArray(elements, call.arena());
}

Value Trim(Value array, int64_t count, const Call& call) {
  const std::vector<Value> elements = ReadArray(array);
  if (count < 0 || count > std::ssize(elements)) {
    Throw(sqlstate::kBadArraySubscript, "number of elements to trim must be between 0 and {}", elements.size());
  }
  return MakeArray(RowView(elements).first(elements.size() - count), call.arena());
}

Value JoinElements(Value array, Value separator, const Call& call) {
  if (array.is_null() || separator.is_null()) return {};
  const Value null_text = call.size() > 2 ? call.args[2] : Value();
  const Type type = call.type(0).Element();
  std::string text;
  Text pending;
  for (const Value element : Elements(array)) {
    if (element.is_null() && null_text.is_null()) continue;
    text += std::exchange(pending, separator.bytes());
    if (element.is_null()) {
      text += null_text.bytes();
    } else {
      AppendText(type, element, call.context.conventions, text);
    }
    CheckGrowth(text.size());
  }
  return MakeBytes(text, call.arena());
}

Value SplitToArray(Value text, Value delimiter, const Call& call) {
  if (text.is_null()) return {};
  return MakeArray(SplitText(text.bytes(), delimiter, call.size() > 2 ? call.args[2] : Value()), call.arena());
}

Value EnumRange(const Call& call) {
  const auto bound = [&](size_t arg, int64_t otherwise) {
    return call.size() == 1 || call.args[arg].is_null() ? otherwise : call.args[arg].as_int();
  };
  std::vector<Value> labels;
  for (int64_t i = bound(0, 0); i <= bound(1, std::ssize(call.type(0).detail->labels) - 1); ++i)
    labels.push_back(Value::Int(i));
  return MakeArray(labels, call.arena());
}

template <bool Last>
int64_t EnumEnd(const Call& call) {
  const int64_t count = std::ssize(call.type(0).detail->labels);
  if (count == 0) Throw(sqlstate::kWrongState, "enum {} contains no values", call.type(0).Name());
  return Last ? count - 1 : 0;
}

Definition Searching(Text signature, Kernel kernel) {
  return Definition(signature, kernel).CheckedBy(RequireOrderOfFirst);
}

}  // namespace

void AddArrayFunctions(FunctionTable& table) {
  table.Add({
      {"cardinality(anyarray) int4", KernelOf<Cardinality>},
      {"array_length array_upper(anyarray, int4) int4",
       [](Value array, int64_t dimension) { return IfDimension(array, dimension, Cardinality(array)); }},
      {"array_lower(anyarray, int4) int4",
       [](Value array, int64_t dimension) { return IfDimension(array, dimension, 1); }},
      {"array_ndims(anyarray) int4", [](Value array) { return IfDimension(array, 1, 1); }},
      Definition("|| array_cat(anycompatiblearray, anycompatiblearray) anycompatiblearray", KernelOf<Concatenate>)
          .TakingNulls(),
      Definition("|| array_append(anycompatiblearray, anycompatible) anycompatiblearray", KernelOf<Concatenate>)
          .TakingNulls(),
      Definition("|| array_prepend(anycompatible, anycompatiblearray) anycompatiblearray", KernelOf<Concatenate>)
          .TakingNulls(),
      Searching("@>(anyarray, anyarray) bool", KernelOf<Holds<true>>),
      Searching("<@(anyarray, anyarray) bool",
                MakeKernel([](Value part, Value whole, const Call& call) { return Holds<true>(whole, part, call); })),
      Searching("&&(anyarray, anyarray) bool", KernelOf<Holds<false>>),
      Searching("array_position(anycompatiblearray, anycompatible, int4=1) int4", KernelOf<FirstPosition>)
          .TakingNulls(),
      Searching("array_positions(anycompatiblearray, anycompatible) int4[]",
                MakeKernel([](Value array, const Call& call) {
                  return array.is_null() ? array : MakeArray(Positions(call), call.arena());
                }))
          .TakingNulls(),
      Searching("array_remove(anycompatiblearray, anycompatible) anycompatiblearray", KernelOf<Replace>).TakingNulls(),
      Searching("array_replace(anycompatiblearray, anycompatible, anycompatible) anycompatiblearray", KernelOf<Replace>)
          .TakingNulls(),
      {"trim_array(anyarray, int4) anyarray", KernelOf<Trim>},
      {"array_to_string(anyarray, text) text", KernelOf<JoinElements>},
      Definition("array_to_string(anyarray, text, text) text", KernelOf<JoinElements>).TakingNulls(),
      Definition("string_to_array(text, text) text[]", KernelOf<SplitToArray>).TakingNulls(),
      Definition("string_to_array(text, text, text) text[]", KernelOf<SplitToArray>).TakingNulls(),
      Definition("enum_first(anyenum) anyenum", KernelOf<EnumEnd<false>>).TakingNulls(),
      Definition("enum_last(anyenum) anyenum", KernelOf<EnumEnd<true>>).TakingNulls(),
      Definition("enum_range(anyenum) anyarray", KernelOf<EnumRange>).TakingNulls(),
      Definition("enum_range(anyenum, anyenum) anyarray", KernelOf<EnumRange>).TakingNulls(),
  });
}

}  // namespace viewkeeper
