#include "views/expr/functions/json_readers.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "views/expr/function_table.h"
#include "views/value/array.h"
#include "views/value/key_codec.h"

namespace viewkeeper {
namespace {

std::optional<JsonView> FindElement(JsonView array, int64_t index) {
  if (array.kind() != JsonKind::kArray) return std::nullopt;
  if (index < 0) index += array.CountChildren();
  for (JsonChildren child(array); index >= 0 && child.Next(); --index) {
    if (index == 0) return child.value();
  }
  return std::nullopt;
}

std::optional<JsonView> Follow(std::optional<JsonView> json, RowView path) {
  for (const Value step : path) {
    if (!json || step.is_null()) return std::nullopt;
    const std::optional<int64_t> index = ParseJsonIndex(step.bytes());
    json = index && json->kind() == JsonKind::kArray ? FindElement(*json, *index) : FindMember(*json, step.bytes());
  }
  return json;
}

Value Give(const std::optional<JsonView>& json, const Call& call) {
  if (!json) return {};
  return call.expr.type.id == TypeId::kText ? JsonAsText(*json, call.arena()) : Value::Bytes(json->text());
}

Value GetMember(JsonView json, Text key, const Call& call) { return Give(FindMember(json, key), call); }

Value GetElement(JsonView json, int64_t index, const Call& call) {
  // jsonb keeps a lone scalar as an array of one, and that shows here.
  if (call.type(0).id == TypeId::kJsonb && !json.is_container() && (index == 0 || index == -1)) return Give(json, call);
  return Give(FindElement(json, index), call);
}

Value GetPath(JsonView json, Value path, const Call& call) { return Give(Follow(json, ReadArray(path)), call); }

Value GetSteps(JsonView json, const Call& call) { return Give(Follow(json, {call.args + 1, call.size() - 1}), call); }

bool IsString(JsonView json, Text text) {
  std::string buffer;
  return json.kind() == JsonKind::kString && json.Unquote(buffer) == text;
}

bool Has(JsonView json, Text key) {
  if (json.kind() != JsonKind::kArray) return IsString(json, key) || FindMember(json, key);
  for (JsonChildren child(json); child.Next();) {
    if (IsString(child.value(), key)) return true;
  }
  return false;
}

template <bool All>
bool HasKeys(JsonView json, Value keys) {
  for (const Value key : Elements(keys)) {
    if (!key.is_null() && Has(json, key.bytes()) != All) return !All;
  }
  return All;
}

bool ContainsAt(JsonView outer, JsonView inner, int depth);

bool SomeElementContains(JsonView array, JsonView inner, int depth) {
  for (JsonChildren child(array); child.Next();) {
    if (ContainsAt(child.value(), inner, depth + 1)) return true;
  }
  return false;
}

bool ContainsAt(JsonView outer, JsonView inner, int depth) {
  CheckJsonDepth(depth);
  if (outer.kind() != inner.kind()) return false;
  if (outer.kind() == JsonKind::kNumber) {
    return Compare(Type::Of(TypeId::kJsonb), Value::Bytes(outer.text()), Value::Bytes(inner.text())) == 0;
  }
  if (!outer.is_container()) return outer.text() == inner.text();
  for (JsonChildren wanted(inner); wanted.Next();) {
    if (outer.kind() == JsonKind::kArray) {
      if (!SomeElementContains(outer, wanted.value(), depth)) return false;
    } else {
      const std::optional<JsonView> member = FindMember(outer, wanted.key());
      if (!member || !ContainsAt(*member, wanted.value(), depth + 1)) return false;
    }
  }
  return true;
}

bool Contains(JsonView outer, JsonView inner) {
  const bool lone_scalar = outer.kind() == JsonKind::kArray && !inner.is_container();
  return lone_scalar ? SomeElementContains(outer, inner, 0) : ContainsAt(outer, inner, 0);
}

int64_t ArrayLength(JsonView json) {
  if (json.kind() != JsonKind::kArray) {
    Throw(sqlstate::kBadParameter, "cannot get array length of a {}", json.is_container() ? "non-array" : "scalar");
  }
  return json.CountChildren();
}

Text KindName(JsonView json) {
  constexpr std::array<Text, 6> kNames = {"null", "string", "number", "boolean", "array", "object"};
  return kNames[static_cast<size_t>(json.kind())];
}

}  // namespace

std::optional<JsonView> FindMember(JsonView object, Text key) {
  std::optional<JsonView> found;
  if (object.kind() != JsonKind::kObject) return found;
  for (JsonChildren child(object); child.Next();) {
    if (child.key() == key) found = child.value();
  }
  return found;
}

std::optional<int64_t> ParseJsonIndex(Text step) {
  while (!step.empty() && IsSpace(step.front())) step.remove_prefix(1);
  if (!step.starts_with("+-")) Consume(step, "+");
  int32_t index = 0;
  const auto [end, error] = std::from_chars(step.begin(), step.end(), index);
  return error == std::errc() && end == step.end() ? std::optional<int64_t>(index) : std::nullopt;
}

Value JsonAsText(JsonView json, Arena& arena) {
  if (json.kind() == JsonKind::kNull) return {};
  std::string buffer;
  const Text text = json.kind() == JsonKind::kString ? json.Unquote(buffer) : json.text();
  return buffer.empty() ? Value::Bytes(text) : MakeBytes(text, arena);
}

void AddJsonReaders(FunctionTable& table) {
  table.AddFor({"json", "jsonb"}, {
                                      {"->($, text) $", KernelOf<GetMember>},
                                      {"->>($, text) text", KernelOf<GetMember>},
                                      {"->($, int4) $", KernelOf<GetElement>},
                                      {"->>($, int4) text", KernelOf<GetElement>},
                                      {"#>($, text[]) $", KernelOf<GetPath>},
                                      {"#>>($, text[]) text", KernelOf<GetPath>},
                                      {"$_extract_path($, text...) $", KernelOf<GetSteps>},
                                      {"$_extract_path_text($, text...) text", KernelOf<GetSteps>},
                                      {"$_array_length($) int4", KernelOf<ArrayLength>},
                                      {"$_typeof($) text", KernelOf<KindName>},
                                  });
  table.Add({
      {"? jsonb_exists(jsonb, text) bool", KernelOf<Has>},
      {"?| jsonb_exists_any(jsonb, text[]) bool", KernelOf<HasKeys<false>>},
      {"?& jsonb_exists_all(jsonb, text[]) bool", KernelOf<HasKeys<true>>},
      {"@>(jsonb, jsonb) bool", KernelOf<Contains>},
      {"<@(jsonb, jsonb) bool", [](JsonView inner, JsonView outer) { return Contains(outer, inner); }},
  });
}

}  // namespace viewkeeper
