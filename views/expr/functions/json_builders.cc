#include "views/expr/functions/json_builders.h"

#include <algorithm>
#include <tuple>

#include "views/expr/function_table.h"
#include "views/value/array.h"
#include "views/value/growth.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

// Kept from call to call, so that building a document allocates only its result.
std::string& Scratch() {
  constexpr size_t kKeptBytesMax = size_t{1} << 20;
  thread_local std::string scratch;
  scratch.clear();
  if (scratch.capacity() > kKeptBytesMax) scratch.shrink_to_fit();
  return scratch;
}

void AppendArgument(const Call& call, size_t arg, std::string& out) {
  const auto append = call.expr.type.id == TypeId::kJsonb ? AppendJson : AppendVerbatimJson;
  append(call.type(arg), call.args[arg], call.context.conventions, out);
  CheckGrowth(out.size());
}

Value Convert(const Call& call) {
  std::string& out = Scratch();
  AppendArgument(call, 0, out);
  return MakeBytes(out, call.arena());
}

Value BuildArray(const Call& call) {
  std::string& out = Scratch().append("[");
  for (size_t i = 0; i < call.size(); ++i) AppendArgument(call, i, out.append(i > 0 ? ", " : ""));
  return MakeBytes(out.append("]"), call.arena());
}

struct Member {
  Text key;
  size_t arg;
};

// Sorts the keys first, which spares the copying that JsonbObjectWriter does.
Value BuildJsonbObject(const Call& call) {
  const std::span<Member> members = call.arena().AllocateArray<Member>(call.size() / 2);
  for (size_t i = 0; i < call.size(); i += 2) {
    if (call.args[i].is_null()) Throw(sqlstate::kBadParameter, "argument {}: key must not be null", i + 1);
    members[i / 2] = {JsonKey(call.type(i), call.args[i], call.context), i + 1};
  }
  std::ranges::sort(members, {},
                    [](const Member& member) { return std::tuple(member.key.size(), member.key, member.arg); });
  std::string& out = Scratch().append("{");
  for (size_t i = 0; i < members.size(); ++i) {
    if (i + 1 < members.size() && members[i].key == members[i + 1].key) continue;
    AppendJsonString(members[i].key, out.append(out.size() > 1 ? ", " : ""));
    AppendArgument(call, members[i].arg, out.append(": "));
  }
  return MakeBytes(out.append("}"), call.arena());
}

Value BuildJsonObject(const Call& call) {
  std::string& out = Scratch().append("{");
  for (size_t i = 0; i < call.size(); i += 2) {
    if (call.args[i].is_null()) Throw(sqlstate::kBadParameter, "argument {} cannot be null", i + 1);
    AppendJsonString(JsonKey(call.type(i), call.args[i], call.context), out.append(i > 0 ? ", " : ""));
    AppendArgument(call, i + 1, out.append(" : "));
  }
  return MakeBytes(out.append("}"), call.arena());
}

void CheckPairs(std::span<const ExprPtr> args) {
  if (args.size() % 2 == 0) return;
  Throw(MakeError(sqlstate::kBadParameter, "argument list must have even number of elements")
            .WithHint("give keys and values in turn"));
}

std::string ZipObject(Value key_array, Value value_array, const Call& call) {
  const std::vector<Value> keys = ReadArray(key_array);
  const std::vector<Value> values = ReadArray(value_array);
  if (keys.size() != values.size()) Throw(sqlstate::kBadArraySubscript, "mismatched array dimensions");
  std::string json = "{";
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].is_null()) Throw(sqlstate::kNullNotAllowed, "null value not allowed for object key");
    AppendJsonString(keys[i].bytes(), json.append(i > 0 ? ", " : ""));
    AppendJson(Type::Of(TypeId::kText), values[i], call.context.conventions, json.append(" : "));
  }
  json += "}";
  if (call.expr.type.id == TypeId::kJson) return json;
  std::string jsonb;
  AppendJsonb(json, jsonb);
  return jsonb;
}

}  // namespace

Text JsonKey(const Type& type, Value value, EvalContext& context) {
  if (type.is_array || type.id == TypeId::kRecord || type.id == TypeId::kJson || type.id == TypeId::kJsonb) {
    Throw(sqlstate::kBadParameter, "key value must be scalar, not array, composite, or json");
  }
  if (IsTextual(type.id)) return value.bytes();
  std::string json;
  // Even jsonb spells a float's key as the float prints.
  std::string buffer;
  AppendVerbatimJson(type, value, context.conventions, json);
  return context.arena.Copy(json.starts_with('"') ? JsonView(json).Unquote(buffer) : json);
}

void AddJsonBuilders(FunctionTable& table) {
  table.AddFor({"json", "jsonb"}, {
                                      {"to_$(anyelement) $", KernelOf<Convert>},
                                      {"$_build_array() $", KernelOf<BuildArray>},
                                      Definition("$_build_array(any...) $", KernelOf<BuildArray>).TakingNulls(),
                                      {"$_build_object() $", [] { return Text("{}"); }},
                                      {"$_object(text[], text[]) $", KernelOf<ZipObject>},
                                  });
  table.Add({
      Definition("json_build_object(any...) json", KernelOf<BuildJsonObject>).TakingNulls().CheckedBy(CheckPairs),
      Definition("jsonb_build_object(any...) jsonb", KernelOf<BuildJsonbObject>).TakingNulls().CheckedBy(CheckPairs),
      {"row_to_json(record) json", KernelOf<Convert>},
      {"array_to_json(anyarray) json", KernelOf<Convert>},
  });
}

}  // namespace viewkeeper
