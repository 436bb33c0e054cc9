#include "views/value/text_form.h"

#include <algorithm>
#include <charconv>

#include "views/value/array.h"
#include "views/value/binary_text.h"
#include "views/value/datetime_text.h"
#include "views/value/float.h"
#include "views/value/growth.h"
#include "views/value/json.h"
#include "views/value/numeric.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

Value ParseBool(std::string_view text) {
  const std::string word = AsciiLower(TrimSpace(text));
  const auto begins = [&](std::string_view whole) { return !word.empty() && whole.starts_with(word); };
  if (begins("true") || begins("yes") || word == "on" || word == "1") return Value::Bool(true);
  if (begins("false") || begins("no") || word == "off" || word == "of" || word == "0") return Value::Bool(false);
  ThrowBadText("boolean", text);
}

template <typename Integer>
Value ParseInteger(const Type& type, std::string_view text) {
  std::string_view digits = TrimSpace(text);
  if (!digits.starts_with("+-")) Consume(digits, "+");
  Integer number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error == std::errc::result_out_of_range) {
    Throw(sqlstate::kOutOfRange, "value \"{}\" is out of range for type {}", text, type.Name());
  }
  if (error != std::errc() || end != digits.end()) ThrowBadText(type.Name(), text);
  return Value::Int(number);
}

Value ParseEnum(const Type& type, std::string_view text) {
  const std::vector<std::string>& labels = type.detail->labels;
  const auto found = std::ranges::find(labels, text);
  if (found == labels.end()) Throw(sqlstate::kBadText, "invalid input value for enum {}: \"{}\"", type.Name(), text);
  return Value::Int(found - labels.begin());
}

[[noreturn]] void MalformedArray(std::string_view text) {
  Throw(sqlstate::kBadText, "malformed array literal: \"{}\"", text);
}

// The text of the next element of `literal`, or NULL. Stops at the comma.
Value TakeElement(std::string_view& rest, std::string_view literal, Arena& arena) {
  const bool quoted = Consume(rest, "\"");
  bool escaped = false;
  std::string text;
  size_t kept = 0;  // White space around an unquoted element is not part of it.
  for (; !rest.empty() && rest.front() != (quoted ? '"' : ','); rest.remove_prefix(1)) {
    const bool escape = Consume(rest, "\\");
    if (rest.empty()) MalformedArray(literal);
    const char c = rest.front();
    if (!quoted && !escape && (c == '"' || c == '{' || c == '}')) MalformedArray(literal);
    text.push_back(c);
    escaped = escaped || escape;
    if (quoted || escape || !IsSpace(c)) kept = text.size();
  }
  text.resize(kept);
  if (quoted ? !Consume(rest, "\"") : text.empty()) MalformedArray(literal);
  return !quoted && !escaped && AsciiLower(text) == "null" ? Value() : MakeBytes(text, arena);
}

Value ParseArray(const Type& type, std::string_view text, const Conventions& conventions, Arena& arena) {
  std::string_view rest = TrimSpace(text);
  const bool has_bounds = rest.starts_with('[') && rest.find("]={") != rest.npos;
  if (!has_bounds && (!Consume(rest, "{") || !rest.ends_with('}'))) MalformedArray(text);
  rest = TrimSpace(rest.substr(0, rest.size() - 1));
  if (has_bounds || rest.starts_with('{')) {
    Throw(sqlstate::kNotSupported, "arrays with several dimensions or with bounds are not supported: \"{}\"", text);
  }
  std::vector<Value> elements;
  while (!rest.empty()) {
    if (!elements.empty() && !Consume(rest, ",")) MalformedArray(text);
    rest = rest.substr(std::ranges::find_if_not(rest, IsSpace) - rest.begin());
    elements.push_back(TakeElement(rest, text, arena));
    rest = TrimSpace(rest);
  }
  const Type element_type = type.Element();
  size_t bytes = 0;  // A few characters, as in 1e100000, can make a large element.
  for (Value& element : elements) {
    if (!element.is_null()) element = ParseText(element_type, element.bytes(), conventions, arena);
    if (element.has_bytes()) CheckGrowth(bytes += element.bytes().size());
  }
  return MakeArray(elements, arena);
}

// An array's element or a record's field, in quotes if it has to be.
void AppendMember(const Type& type, Value value, bool in_array, const Conventions& conventions, std::string& out) {
  std::string text;
  AppendText(type, value, conventions, text);
  const bool quoted = text.empty() || std::ranges::any_of(text, IsSpace) ||
                      text.find_first_of(in_array ? "\"\\,{}" : "\"\\,()") != text.npos ||
                      (in_array && AsciiLower(text) == "null");
  if (quoted) out.push_back('"');
  for (const char c : text) {
    if (c == '"' || c == '\\') out.push_back(in_array ? '\\' : c);
    out.push_back(c);
  }
  if (quoted) out.push_back('"');
}

void AppendMembers(const Type& type, Value value, const Conventions& conventions, std::string& out) {
  const Type element_type = type.Element();
  const size_t start = out.size();
  out.push_back(type.is_array ? '{' : '(');
  size_t index = 0;
  for (const Value member : Elements(value)) {
    if (index > 0) out.push_back(',');
    if (!member.is_null()) {
      AppendMember(type.is_array ? element_type : type.detail->fields[index].type, member, type.is_array, conventions,
                   out);
    } else if (type.is_array) {
      out += "NULL";
    }
    ++index;
    CheckGrowth(out.size() - start);  // Each level of nesting doubles the quotes within it.
  }
  out.push_back(type.is_array ? '}' : ')');
}

}  // namespace

Value ParseText(const Type& type, std::string_view text, const Conventions& conventions, Arena& arena) {
  if (type.is_array) return ParseArray(type, text, conventions, arena);
  switch (type.id) {
    case TypeId::kUnknown:
    case TypeId::kText:
    case TypeId::kCitext:
      return Value::Bytes(text);
    case TypeId::kVarchar:
    case TypeId::kBpchar:
      return FitText(type, text, false, arena);
    case TypeId::kBool:
      return ParseBool(text);
    case TypeId::kInt2:
      return ParseInteger<int16_t>(type, text);
    case TypeId::kInt4:
      return ParseInteger<int32_t>(type, text);
    case TypeId::kInt8:
      return ParseInteger<int64_t>(type, text);
    case TypeId::kFloat4:
      return Value::Float(ParseFloat<float>(text));
    case TypeId::kFloat8:
      return Value::Float(ParseFloat<double>(text));
    case TypeId::kNumeric:
      return FitNumeric(type, ParseNumeric(text, arena), arena);
    case TypeId::kBytea:
      return MakeBytes(Consume(text, "\\x") ? DecodeHex(text) : DecodeEscapes(text), arena);
    case TypeId::kUuid:
      return ParseUuid(text, arena);
    case TypeId::kDate:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return Value::Int(RoundMicros(ParseDatetime(type.id, text, conventions.time_zone()), type.precision));
    case TypeId::kInterval: {
      Interval interval = ParseInterval(text);
      interval.micros = RoundMicros(interval.micros, type.precision);
      return MakeInterval(interval, arena);
    }
    case TypeId::kJson:
      CheckJson(text);
      return Value::Bytes(text);
    case TypeId::kJsonb: {
      std::string jsonb;
      AppendJsonb(text, jsonb);
      return MakeBytes(jsonb, arena);
    }
    case TypeId::kInet:
      return ParseInet(text, arena);
    case TypeId::kEnum:
      return ParseEnum(type, text);
    case TypeId::kRecord:
    case TypeId::kUnsupported:
      break;
  }
  Throw(sqlstate::kNotSupported, "input of type {} is not supported", type.Name());
}

void AppendText(const Type& type, Value value, const Conventions& conventions, std::string& out) {
  if (type.is_array || type.id == TypeId::kRecord) return AppendMembers(type, value, conventions, out);
  switch (type.id) {
    case TypeId::kBool:
      return out.push_back(value.is_true() ? 't' : 'f');
    case TypeId::kInt2:
    case TypeId::kInt4:
    case TypeId::kInt8:
      return AppendInteger(value.as_int(), out);
    case TypeId::kFloat4:
      return AppendFloat(static_cast<float>(value.as_float()), out);
    case TypeId::kFloat8:
      return AppendFloat(value.as_float(), out);
    case TypeId::kNumeric:
      return AppendNumeric(value, out);
    case TypeId::kBytea:
      return AppendHex(value.bytes(), out.append("\\x"));
    case TypeId::kUuid:
      return AppendUuid(value, out);
    case TypeId::kDate:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return AppendDatetime(type.id, value.as_int(), conventions.time_zone(), DateStyle::kSql, out);
    case TypeId::kInterval:
      return AppendInterval(ReadInterval(value), out);
    case TypeId::kInet:
      return AppendInet(Inet(value), out);
    case TypeId::kEnum:
      out += type.detail->labels[value.as_int()];
      return;
    default:
      out += value.bytes();
  }
}

}  // namespace viewkeeper
