#include <algorithm>
#include <cmath>

#include "views/expr/function_table.h"
#include "views/value/numeric.h"

namespace viewkeeper {
namespace {

// A template of to_char(): text, then a run of digits and separators with perhaps a sign at one end, then text.
struct NumberTemplate {
  enum class Sign : uint8_t { kFloating, kBefore, kAfter, kMinusBefore, kMinusAfter, kBrackets };

  std::string prefix;
  std::string run;  // Of 9 0 , . and, for any other character, that character.
  std::string suffix;
  Sign sign = Sign::kFloating;
  bool compact = false;  // FM
  bool localized = false;

  Text whole() const { return Text(run).substr(0, run.find('.')); }
  Text fraction() const { return Text(run).substr(whole().size()); }
};

using Sign = NumberTemplate::Sign;

bool IsPlace(char c) { return c == '9' || c == '0'; }
int CountPlaces(Text run) { return static_cast<int>(std::ranges::count_if(run, IsPlace)); }

[[noreturn]] void Unsupported(Text format) {
  Throw(MakeError(sqlstate::kNotSupported, "the number format \"{}\" is not supported", format)
            .WithHint("use 9, 0, a point, commas, D, G, FM, one of S, MI and PR, and text in double quotes"));
}

NumberTemplate ParseTemplate(Text format) {
  NumberTemplate parsed;
  bool ended = false;  // No more digits may follow.
  for (Text rest = format; !rest.empty();) {
    const std::string two = AsciiUpper(rest.substr(0, 2));
    const bool started = !parsed.run.empty();
    std::string& text = started ? parsed.suffix : parsed.prefix;
    size_t size = 1;
    if (two == "FM") {
      parsed.compact = true;
      size = 2;
    } else if (two == "MI" || (two == "PR" && started) || (two[0] == 'S' && two != "SG" && two != "SP")) {
      if (parsed.sign != Sign::kFloating || !parsed.suffix.empty()) Unsupported(format);
      parsed.sign = two == "PR"   ? Sign::kBrackets
                    : two == "MI" ? (started ? Sign::kMinusAfter : Sign::kMinusBefore)
                                  : (started ? Sign::kAfter : Sign::kBefore);
      ended = started;
      size = two[0] == 'S' ? 1 : 2;
    } else if (const size_t symbol = Text("90.,DG").find(two[0]); symbol != Text::npos) {
      if (ended || (!started && symbol > 1)) Unsupported(format);
      parsed.run.append(std::exchange(parsed.suffix, "")).push_back("90.,.,"[symbol]);
      parsed.localized = parsed.localized || symbol > 3;
    } else if (const size_t close = rest.find_first_of("\"\\", 1);
               rest.front() == '"' && close != Text::npos && rest[close] == '"') {
      size = close + 1;
      text += rest.substr(1, size - 2);
      ended = ended || (started && rest.substr(0, size).find_first_of("90.,") != Text::npos);
    } else if (Text("BCLVS\"\\").find(two[0]) != Text::npos || two == "PL" || two == "PR" || two == "RN" ||
               two == "TH" || two == "EE") {
      Unsupported(format);
    } else {
      text.push_back(rest.front());
    }
    if (!started && parsed.sign == Sign::kMinusBefore && two != "MI" && two != "FM" && parsed.run.empty())
      Unsupported(format);
    rest.remove_prefix(size);
  }
  if (parsed.run.empty() || !IsPlace(parsed.run.back()) || parsed.fraction().find_first_not_of("90", 1) != Text::npos)
    Unsupported(format);
  return parsed;
}

// Places before the number's first digit are blank, unless they are at or after a 0.
void AppendWhole(const NumberTemplate& format, Text digits, Text sign, std::string& out) {
  int unused = CountPlaces(format.whole()) - static_cast<int>(digits.size());
  bool started = false;
  for (const char c : format.whole()) {
    if (!IsPlace(c)) {
      if (started || c != ',' || !format.compact) out.push_back(started || c != ',' ? c : ' ');
      continue;
    }
    if (!started && (unused == 0 || c == '0')) {
      out += sign;
      started = true;
    }
    if (unused > 0) {
      --unused;
      if (started || !format.compact) out.push_back(started ? '0' : ' ');
    } else {
      out.push_back(digits.front());
      digits.remove_prefix(1);
    }
  }
  if (!started) out += sign;
}

// `number` is rounded to the template's places, or to fewer where a float has no more digits.
std::string Render(const NumberTemplate& format, Text number) {
  const bool negative = Consume(number, "-");
  std::string whole(number.substr(0, number.find('.')));
  std::string fraction(number.substr(std::min(whole.size() + 1, number.size())));
  if (std::ssize(whole) > CountPlaces(format.whole())) {
    whole.assign(CountPlaces(format.whole()), '#');
    fraction.assign(fraction.size(), '#');
  }
  if (format.compact) {
    const size_t forced = CountPlaces(format.fraction().substr(0, format.fraction().rfind('0') + 1));
    fraction.resize(std::min(fraction.size(), std::max(fraction.find_last_not_of('0') + 1, forced)));
  }
  const bool has_zero_place = format.whole().find('0') != Text::npos;
  if (whole == "0" && !has_zero_place && !fraction.empty()) whole.clear();
  const Text blank = format.compact ? "" : " ";
  const Text minus = negative ? "-" : blank;
  const Text plus_or_minus = negative ? "-" : "+";
  std::string out = format.prefix;
  if (format.sign == Sign::kMinusBefore) out += minus;
  AppendWhole(format, whole,
              format.sign == Sign::kFloating   ? minus
              : format.sign == Sign::kBefore   ? plus_or_minus
              : format.sign == Sign::kBrackets ? (negative ? "<" : blank)
                                               : "",
              out);
  size_t next = 0;
  for (const char c : format.fraction()) {
    if (!IsPlace(c)) out.push_back(c);
    if (IsPlace(c) && next < fraction.size()) out.push_back(fraction[next++]);
  }
  if (format.sign == Sign::kAfter) out += plus_or_minus;
  if (format.sign == Sign::kMinusAfter) out += minus;
  if (format.sign == Sign::kBrackets) out += negative ? ">" : blank;
  return out + format.suffix;
}

std::string NumberToChar(Value number, Text format, const Call& call) {
  NumberTemplate parsed = ParseTemplate(format);
  if (parsed.localized && !call.context.conventions.locale().empty()) {
    Throw(MakeError(sqlstate::kNotSupported, "D and G in a number format depend on the source's lc_numeric")
              .WithHint("use a point and commas, and translate() them"));
  }
  const int places = CountPlaces(parsed.fraction());
  const bool is_float = number.kind() == Value::Kind::kFloat;
  if (is_float ? !std::isfinite(number.as_float()) : !IsFiniteNumeric(number)) {
    Throw(sqlstate::kNotSupported, "to_char() of NaN or infinity is not supported");
  }
  std::string digits;
  if (!is_float) {
    if (number.kind() == Value::Kind::kInt) number = Value::Decimal(number.as_int(), 0);
    AppendNumeric(RoundNumeric(number, places, Rounding::kNearest, call.arena()), digits);
    return Render(parsed, digits);
  }
  // The output ends where a float's reliable digits do.
  const auto whole = static_cast<int>(fmt::formatted_size("{:.0f}", std::abs(number.as_float())));
  const int reliable = std::clamp((call.type(0).id == TypeId::kFloat4 ? 6 : 15) - whole, 0, places);
  digits = fmt::format("{:.{}f}", number.as_float(), reliable);
  if (reliable < places) {
    const bool loses_more = !parsed.suffix.empty() || parsed.sign == Sign::kAfter || parsed.sign >= Sign::kMinusAfter;
    if (loses_more || (parsed.compact && parsed.fraction().find('0', reliable + 1) != Text::npos)) Unsupported(format);
    const size_t kept = reliable > 0 || whole > CountPlaces(parsed.whole()) ? reliable + 1 : 0;
    parsed.run.resize(parsed.whole().size() + kept);
  }
  return Render(parsed, digits);
}

void CheckTemplate(std::span<const ExprPtr> args) { ParseTemplate(ConstantText(args[1]).value_or("9")); }

}  // namespace

void AddNumberFormats(FunctionTable& table) {
  table.AddFor({"int4", "int8", "numeric", "float4", "float8"},
               {Definition("to_char($, text) text", KernelOf<NumberToChar>).CheckedBy(CheckTemplate)});
}

}  // namespace viewkeeper
