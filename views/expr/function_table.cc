#include "views/expr/function_table.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "views/base/check.h"
#include "views/expr/functions/json_paths.h"
#include "views/expr/functions/normal_forms.h"
#include "views/expr/functions/number_parsing.h"

namespace viewkeeper {
namespace {

// Indexed by Parameter::Kind.
constexpr auto kKindNames = std::to_array<std::string_view>(
    {"", "any", "record", "anyelement", "anynonarray", "anyenum", "anyarray", "anycompatible", "anycompatiblearray"});

struct Family {
  std::string_view title;
  void (*add)(FunctionTable&);
};

constexpr auto kFamilies = std::to_array<Family>({
    {"Comparison", AddComparisons},
    {"Numbers", AddArithmetic},
    {"Numbers", AddMathFunctions},
    {"Text", AddTextFunctions},
    {"Text", AddNormalForms},
    {"Patterns", AddLikeOperators},
    {"Patterns", AddRegexFunctions},
    {"Bytes and addresses", AddBinaryFunctions},
    {"Formatting", AddFormatFunctions},
    {"Formatting", AddDatetimeFormats},
    {"Formatting", AddDatetimeParsing},
    {"Formatting", AddNumberFormats},
    {"Formatting", AddNumberParsing},
    {"Dates and times", AddDatetimeArithmetic},
    {"Dates and times", AddDatetimeFields},
    {"Arrays", AddArrayFunctions},
    {"JSON", AddJsonBuilders},
    {"JSON", AddJsonReaders},
    {"JSON", AddJsonEditors},
    {"JSON paths", AddJsonPathFunctions},
    {"Aggregates", AddAggregates},
    {"Aggregates", AddStatistics},
    {"Set-returning functions", AddSetFunctions},
});

std::vector<std::string> Split(std::string_view text, const char* separator) {
  return absl::StrSplit(std::string(text), separator, absl::SkipEmpty());
}

// [name ]type[=default]
Parameter ParseParameter(std::string_view text) {
  Parameter parameter;
  if (const size_t equals = text.find('='); equals != text.npos) {
    parameter.fallback = text.substr(equals + 1);
    text = text.substr(0, equals);
  }
  if (const size_t space = text.find(' '); space != text.npos) {
    parameter.name = text.substr(0, space);
    text.remove_prefix(space + 1);
  }
  if (const auto* kind = std::ranges::find(kKindNames, text); kind != kKindNames.end()) {
    parameter.kind = static_cast<Parameter::Kind>(kind - kKindNames.begin());
    return parameter;
  }
  parameter.type = {.id = BuiltinType(text.substr(0, text.find('['))), .is_array = text.ends_with("[]")};
  CHECK(parameter.type.id != TypeId::kUnsupported, "a signature names the unknown type {}", text);
  return parameter;
}

std::vector<Parameter> ParseParameters(std::string_view text) {
  std::vector<Parameter> parameters;
  for (const std::string& part : Split(text, ", ")) parameters.push_back(ParseParameter(part));
  return parameters;
}

}  // namespace

Definition Definition::TakingNulls() && {
  strict = false;
  return *this;
}

Definition Definition::Collating() && {
  collates = true;
  return *this;
}

Definition Definition::CheckedBy(void (*checker)(std::span<const ExprPtr> args)) && {
  check = checker;
  return *this;
}

std::string Parameter::TypeName() const {
  return kind == Kind::kExact ? type.Name() : std::string(kKindNames[static_cast<size_t>(kind)]);
}

std::optional<Text> ConstantText(const ExprPtr& arg) {
  if (arg->kind != Expr::Kind::kConstant || !arg->constant.has_bytes()) return std::nullopt;
  return arg->constant.bytes();
}

FunctionTable::FunctionTable() {
  for (const Family& family : kFamilies) {
    if (families_.empty() || families_.back() != family.title) families_.push_back(family.title);
    family.add(*this);
  }
}

const FunctionTable& FunctionTable::Get() {
  static const FunctionTable kTable;
  return kTable;
}

std::span<const Overload> FunctionTable::Find(std::string_view name) const {
  const auto found = overloads_.find(name);
  return found == overloads_.end() ? std::span<const Overload>() : found->second;
}

void FunctionTable::Add(std::initializer_list<Definition> definitions) {
  for (const Definition& definition : definitions) AddOne(definition.signature, definition);
}

void FunctionTable::AddFor(std::initializer_list<std::string_view> types,
                           std::initializer_list<Definition> definitions) {
  for (const Definition& definition : definitions) {
    for (const std::string_view type : types) {
      AddOne(absl::StrReplaceAll(std::string(definition.signature), {{"$", std::string(type)}}), definition);
    }
  }
}

void FunctionTable::AddOne(std::string_view signature, const Definition& definition) {
  const size_t open = signature.find('(');
  const size_t close = signature.find(')');
  const std::string_view parameters = signature.substr(open + 1, close - open - 1);
  Overload overload{.family = families_.back(),
                    .parameters = ParseParameters(parameters.substr(0, parameters.find("..."))),
                    .variadic = parameters.ends_with("..."),
                    .results = ParseParameters(signature.substr(close + 2)),
                    .definition = definition};
  overload.definition.signature = {};
  for (const std::string& name : Split(signature.substr(0, open), " ")) {
    overload.name = name;
    if (definition.kernel != nullptr) {
      overload.function = std::make_shared<const Function>(Function{name, definition.strict, definition.kernel});
    }
    overloads_[name].push_back(overload);
  }
}

}  // namespace viewkeeper
