#include "service/http/url_terms.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <charconv>

#include "service/http/limits.h"
#include "views/sql/diagnostics.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kNameStops = ".,:()";
constexpr size_t kQuotedBytesMax = 40;

std::string TakeName(std::string_view& text) {
  if (text.starts_with('"')) return TakeWord(text, "");
  std::string name(text.substr(0, std::min(text.find_first_of(kNameStops), text.find("->"))));
  text.remove_prefix(name.size());
  return name;
}

uint32_t FindColumn(const ViewInfo& view, const std::string& name) {
  const auto column = std::ranges::find(view.columns, name, &Field::name);
  if (column != view.columns.end()) return static_cast<uint32_t>(column - view.columns.begin());
  std::vector<std::string> names;
  std::ranges::transform(view.columns, std::back_inserter(names), &Field::name);
  Throw(MakeError(sqlstate::kUndefinedColumn, "view {} has no column {}", view.name, name)
            .WithHint(sql::Suggest(name, names, "its columns are: " + absl::StrJoin(names, ", "))));
}

// A number is a place in an array, unless it is quoted.
ExprPtr TakeStep(std::string_view& text, std::string& last_member) {
  const bool is_quoted = text.starts_with('"');
  const std::string name = TakeName(text);
  if (name.empty() && !is_quoted) RefuseSyntax("a member's name or an index", text, "write COLUMN->>NAME");
  int32_t index = 0;
  const auto [end, fault] = std::from_chars(name.data(), name.data() + name.size(), index);
  if (!is_quoted && fault == std::errc() && *end == '\0')
    return MakeConstant(Type::Of(TypeId::kInt4), Value::Int(index));
  last_member = name;
  return MakeConstant(Type::Of(TypeId::kText), Value::Bytes(name));
}

}  // namespace

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string TakeWord(std::string_view& text, std::string_view stops) {
  std::string word;
  if (!TakePrefix(text, "\"")) {
    word = text.substr(0, text.find_first_of(stops));
    text.remove_prefix(word.size());
    return word;
  }
  while (!TakePrefix(text, "\"")) {
    TakePrefix(text, "\\");
    if (text.empty()) RefuseSyntax("a closing double quote", text, "within quotes, write a quote as \\\"");
    word.push_back(text.front());
    text.remove_prefix(1);
  }
  return word;
}

FieldTerm TakeField(std::string_view& text, const ViewInfo& view, const Resolver& resolver) {
  FieldTerm field{.name = TakeName(text)};
  field.column = FindColumn(view, field.name);
  const Type& type = view.columns[field.column].type;
  field.value = MakeColumn(type, field.column);
  if (text.starts_with("->") && !type.Is(TypeId::kJson) && !type.Is(TypeId::kJsonb)) {
    field.value = resolver.Call("to_jsonb", {field.value});
  }
  for (int depth = 1; TakePrefix(text, "->"); ++depth) {
    if (depth > kFilterDepthMax) Throw(sqlstate::kLimitExceeded, "a JSON path has over {} steps", kFilterDepthMax);
    const std::string_view arrow = TakePrefix(text, ">") ? "->>" : "->";
    field.value = resolver.Operator(arrow, field.value, TakeStep(text, field.name));
  }
  return field;
}

Value ParseColumnValue(const Field& column, std::string_view text, const Conventions& conventions, Arena& arena) {
  Result<Value> value = Catch([&] { return ParseText(column.type.WithoutModifiers(), text, conventions, arena); });
  if (value.ok()) return *value;
  Throw(Error(value.error()).WithHint(fmt::format("column {} has the type {}", column.name, column.type.Name())));
}

void RefuseSyntax(std::string_view expected, std::string_view rest, std::string hint) {
  const std::string found = rest.empty() ? "the end" : fmt::format("\"{}\"", rest.substr(0, kQuotedBytesMax));
  Throw(MakeError(sqlstate::kBadParameter, "expected {} at {}", expected, found).WithHint(std::move(hint)));
}

}  // namespace viewkeeper
