// Each type's text, binary, row and key forms, and every function, on values in their text form.

#include <algorithm>
#include <map>

#include "service/pgwire/field_codec.h"
#include "tests/fuzz/target.h"
#include "views/base/arena_limit.h"
#include "views/expr/evaluate.h"
#include "views/expr/function_table.h"
#include "views/expr/resolve.h"
#include "views/value/json_form.h"
#include "views/value/key_codec.h"
#include "views/value/row_codec.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper::fuzz {
namespace {

using enum TypeId;

// Larger values only slow the search.
constexpr size_t kArenaBytesMax = 256 << 10;

// One with daylight saving, and with offsets of odd seconds in its past.
const Conventions& Local() {
  static const Conventions conventions = Conventions::Make("America/Sao_Paulo", "").OrThrow();
  return conventions;
}

const std::map<std::string, Type, std::less<>>& Types() {
  static const auto types = [] {
    std::map<std::string, Type, std::less<>> named;
    for (const char* name : {"bool", "int2", "int4", "int8", "float4", "float8", "numeric", "text", "bpchar", "bytea",
                             "uuid", "date", "time", "timestamp", "timestamptz", "interval", "json", "jsonb", "inet"})
      named[name] = Type::Of(BuiltinType(name));
    named["citext"] = Type::Of(kCitext);
    named["money"] = {.id = kNumeric, .precision = 6, .scale = 2};
    named["hundreds"] = {.id = kNumeric, .precision = 3, .scale = -2};
    named["code"] = {.id = kVarchar, .precision = 3};
    named["second"] = {.id = kTimestampTz, .precision = 0};
    named["tenth"] = {.id = kInterval, .precision = 1};
    named["sorted"] = {.id = kText, .detail = std::make_shared<TypeDetail>(TypeDetail{.collation = "pt-BR"})};
    named["size"] = {.id = kEnum, .detail = std::make_shared<TypeDetail>(TypeDetail{"size", {"small", "large"}})};
    for (const auto& [name, type] : std::map(named)) named[name + "s"] = type.ArrayOf();
    return named;
  }();
  return types;
}

const Type& TypeNamed(std::string_view name) {
  const auto found = Types().find(name);
  if (found == Types().end()) Throw(sqlstate::kBadParameter, "no such type");
  return found->second;
}

// Whoever calls ParseText has checked the encoding.
Value Parse(const Type& type, std::string_view text, Arena& arena) {
  CheckEncoding(text);
  return ParseText(type, text, Local(), arena);
}

std::string KeyOf(const Type& type, Value value, SortOrder order = {}) {
  std::string key;
  AppendKey(type, value, key, order);
  return key;
}

int Sign(int number) { return static_cast<int>(number > 0) - static_cast<int>(number < 0); }

// A value that was accepted or computed can be written in every form, and each form reads back as the same value.
void CheckForms(const Type& type, Value value, Arena& arena) {
  if (value.is_null()) return;
  std::string text;
  AppendText(type, value, Local(), text);
  const std::string key = KeyOf(type, value);
  const auto require_same = [&](const char* form, const Result<Value>& again) {
    if (!again.ok() && again.error().sqlstate == kOutOfMemory) return;
    CHECK(again.ok(), "the {} form of the {} {} is refused: {}", form, type.Name(), text, again.error().message);
    CHECK(KeyOf(type, *again) == key, "the {} form of the {} {} reads back as another", form, type.Name(), text);
  };
  require_same("text", Catch([&] { return Parse(type, text, arena); }));

  std::string field;
  const Oid oid = PgTypeOf(type).oid;
  pgwire::AppendField(type, oid, pgwire::Format::kBinary, value, Local(), field);
  require_same("binary", Catch([&] {
                 return pgwire::ParseField(type, oid, pgwire::Format::kBinary, std::string_view(field).substr(4),
                                           Local(), arena);
               }));

  std::string row;
  AppendValue(value, row);
  ByteReader reader(row);
  CHECK(ReadValue(reader).IdenticalTo(value) && reader.done(), "the row form of {} differs", text);

  std::string json;
  if (Catch([&] { AppendJson(type, value, Local(), json); }).ok()) RequireJson(json);
}

// TYPE|TEXT
const Target kTextForm("text", [](std::string_view input) {
  const std::string_view name = input.substr(0, input.find('|'));
  Arena arena;
  const Type& type = TypeNamed(name);
  CheckForms(type, Parse(type, input.substr(std::min(name.size() + 1, input.size())), arena), arena);
});

// TYPE|BYTES
const Target kBinaryForm("binary", [](std::string_view input) {
  const std::string_view name = input.substr(0, input.find('|'));
  const std::string_view bytes = input.substr(std::min(name.size() + 1, input.size()));
  Arena arena;
  const Type type = TypeNamed(name).WithoutModifiers();
  CheckForms(type, pgwire::ParseField(type, PgTypeOf(type).oid, pgwire::Format::kBinary, bytes, Local(), arena), arena);
});

// TYPE|TEXT|TEXT
const Target kKeys("keys", [](std::string_view input) {
  const std::vector<std::string_view> parts = Split(input, '|');
  if (parts.size() != 3) return;
  Arena arena;
  const Type& type = TypeNamed(parts[0]);
  const Value left = Parse(type, parts[1], arena);
  const Value right = Parse(type, parts[2], arena);
  const int order = Sign(Compare(type, left, right));
  for (const bool descending : {false, true}) {
    const std::string a = KeyOf(type, left, {descending});
    const std::string b = KeyOf(type, right, {descending});
    CHECK(Sign(a.compare(b)) == (descending ? -order : order), "the keys are out of order");
    CHECK(order == 0 || !(a.starts_with(b) || b.starts_with(a)), "one key starts with the other");
    CHECK(a < KeyOf(type, {}, {descending, false}) && a > KeyOf(type, {}, {descending, true}), "NULL is misplaced");
  }
});

// The types to try for a parameter that is open to many.
Type ArgumentType(const Parameter& parameter, const Type& open) {
  using Kind = Parameter::Kind;
  if (parameter.kind == Kind::kExact) return parameter.type;
  return parameter.kind == Kind::kArray || parameter.kind == Kind::kCompatibleArray ? open.ArrayOf() : open;
}

void Call(const Overload& overload, const Type& open, std::span<const std::string_view> texts) {
  Arena arena;
  std::vector<Value> frame;
  std::vector<ExprPtr> args;
  for (const std::string_view text : texts) {
    const Type type = ArgumentType(overload.parameters[std::min(args.size(), overload.parameters.size() - 1)], open);
    frame.push_back(Parse(type, text, arena));
    args.push_back(MakeColumn(type, static_cast<Slot>(args.size())));
  }
  const ExprPtr call = Resolver(Local()).Call(overload.name, std::move(args));
  EvalContext context{arena, Local(), frame.data()};
  CheckForms(call->type, Evaluate(*call, context), arena);
}

// NAME;TEXT;TEXT... calls each overload of a function or operator that takes those texts. That covers the parsers of
// patterns and of to_char's formats. TYPE;TYPE;TEXT is a cast.
const Target kFunctions("functions", [](std::string_view input) {
  const std::vector<std::string_view> parts = Split(input, ';');
  const auto texts = std::span(parts).subspan(1);
  const ArenaLimit limit(kArenaBytesMax);
  for (const Overload& overload : FunctionTable::Get().Find(parts[0])) {
    if (!overload.function || overload.parameters.empty()) continue;
    if (texts.size() > overload.parameters.size() && !overload.variadic) continue;
    for (const TypeId open : {kText, kInt4, kNumeric, kJsonb}) {
      std::ignore = Catch([&] { Call(overload, Type::Of(open), texts); });
      if (std::ranges::count(overload.parameters, Parameter::Kind::kExact, &Parameter::kind) ==
          std::ssize(overload.parameters))
        break;
    }
  }
  if (parts.size() != 3) return;
  Arena arena;
  const Type& from = TypeNamed(parts[0]);
  Value value = Parse(from, parts[2], arena);
  const ExprPtr cast = Resolver(Local()).Cast(MakeColumn(from, 0), TypeNamed(parts[1]), CastContext::kExplicit);
  EvalContext context{arena, Local(), &value};
  CheckForms(cast->type, Evaluate(*cast, context), arena);
});

// PATH;DOCUMENT
const Target kJsonPath("json_path", [](std::string_view input) {
  const std::vector<std::string_view> parts = Split(input, ';');
  const Type jsonb = Type::Of(kJsonb);
  const ArenaLimit limit(kArenaBytesMax);
  Arena arena;
  const ExprPtr path = MakeConstant(Type::Of(kUnknown), Parse(Type::Of(kText), parts.front(), arena));
  Value document = Parse(jsonb, parts.back(), arena);
  const ExprPtr variables = MakeConstant(jsonb, Value::Bytes(R"({"x": 2, "s": "a"})"));
  const ExprPtr call = Resolver(Local()).Call("jsonb_path_query_array", {MakeColumn(jsonb, 0), path, variables});
  EvalContext context{arena, Local(), &document};
  CheckForms(jsonb, Evaluate(*call, context), arena);
});

}  // namespace
}  // namespace viewkeeper::fuzz
