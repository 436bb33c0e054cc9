#include "views/expr/functions/number_parsing.h"

#include <algorithm>

#include "views/expr/function_table.h"
#include "views/value/numeric.h"

namespace viewkeeper {
namespace {

constexpr size_t kFormatBytesMax = 1000;  // The most digits that a numeric type can declare.

// A template of to_number().
struct InputTemplate {
  std::string keys;  // 9 for a digit, a point, a comma, L, and a space for a character to skip.
  int32_t whole_places = 0;
  int32_t fraction_places = 0;
  bool has_point = false;
  bool sign_may_follow = false;  // It has an S.
  bool localized = false;
};

InputTemplate ParseTemplate(Text format) {
  const std::string upper = AsciiUpper(format);
  Text rest = upper;
  const bool compact = Consume(rest, "FM");
  InputTemplate parsed;
  const bool sign_leads = Consume(rest, "S");
  parsed.sign_may_follow = sign_leads || rest.ends_with('S');
  if (!sign_leads && parsed.sign_may_follow) rest.remove_suffix(1);
  const auto points = std::ranges::count_if(rest, [](char c) { return c == '.' || c == 'D'; });
  if (format.size() > kFormatBytesMax || points > 1 || rest.find_first_of("90") == Text::npos ||
      rest.find_first_not_of("90.D,GL$% ") != Text::npos || (sign_leads && rest.starts_with('G'))) {
    Throw(MakeError(sqlstate::kNotSupported, "the number format \"{}\" is not supported by to_number()", format)
              .WithHint("use 9, 0, a point, commas, D, G, L, $, % and spaces, with FM first and S first or last"));
  }
  parsed.localized = rest.find_first_of("DGL") != Text::npos;
  for (const char c : rest) {
    const char key = "99..,,L   "[Text("90.D,GL$% ").find(c)];
    parsed.has_point = parsed.has_point || key == '.';
    if (key == '9') ++(parsed.has_point ? parsed.fraction_places : parsed.whole_places);
    if (key != ',' || !compact) parsed.keys.push_back(key);
  }
  return parsed;
}

// PostgreSQL spends a key on each character, and passes over those that it has no use for.
class NumberReader {
 public:
  NumberReader(const InputTemplate& format, Text text) : format_(format), rest_(text) {}

  Value Read(Arena& arena) {
    for (const char key : format_.keys) {
      if (rest_.empty()) break;
      if (key == '9' || key == '.') {
        ReadPlace(key == '9');
      } else if (key == ',') {
        Consume(rest_, ",");
      } else if (IsContinuation(rest_.front())) {
        rest_.remove_prefix(1);  // A digit's key took only the first byte of this character.
      } else if (key == ' ' || Text("0123456789.,+-").find(rest_.front()) == Text::npos) {
        TakeFirst(rest_);
      }
    }
    if (digits_ == 0) ThrowBadText("numeric", " ");
    const Type type{.id = TypeId::kNumeric, .precision = format_.whole_places + scale_, .scale = scale_};
    return FitNumeric(type, ParseNumeric(sign_ + number_, arena), arena);
  }

 private:
  void ReadSign() {
    if (sign_.empty() && (rest_.starts_with('-') || rest_.starts_with('+'))) sign_ = TakeFirst(rest_);
  }

  void ReadPlace(bool is_digit_key) {
    Consume(rest_, " ");
    if (is_digit_key && digits_ == 0) ReadSign();
    if (rest_.empty()) return;
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (IsDigit(c) ? past_point_ && scale_ == format_.fraction_places : c != '.' || !format_.has_point || past_point_)
      return;
    number_.push_back(c);
    digits_ += IsDigit(c) ? 1 : 0;
    scale_ += past_point_ ? 1 : 0;
    past_point_ = past_point_ || c == '.';
    if (format_.sign_may_follow && digits_ > 0) ReadSign();
  }

  const InputTemplate& format_;
  Text rest_;
  std::string sign_;
  std::string number_;
  int32_t digits_ = 0;
  int32_t scale_ = 0;
  bool past_point_ = false;
};

Value ToNumber(Text text, Text format, const Call& call) {
  const InputTemplate parsed = ParseTemplate(format);
  if (parsed.localized && !call.context.conventions.locale().empty()) {
    Throw(MakeError(sqlstate::kNotSupported, "D, G and L in a number format depend on the source's locale")
              .WithHint("translate() the text, and use a point and commas"));
  }
  return NumberReader(parsed, text).Read(call.arena());
}

void CheckTemplate(std::span<const ExprPtr> args) { ParseTemplate(ConstantText(args[1]).value_or("9")); }

}  // namespace

void AddNumberParsing(FunctionTable& table) {
  table.Add({Definition("to_number(text, text) numeric", KernelOf<ToNumber>).CheckedBy(CheckTemplate)});
}

}  // namespace viewkeeper
