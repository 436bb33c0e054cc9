#include <algorithm>
#include <array>
#include <charconv>

#include "views/expr/function_table.h"
#include "views/expr/functions/datetime_template.h"
#include "views/value/datetime_text.h"

namespace viewkeeper {
namespace {

// Reads text by a template as PostgreSQL does outside FX mode: loosely as to spaces and separators.
class TemplateReader {
 public:
  static void Check(Text format) {
    constexpr auto kReadable = std::to_array<Text>(
        {"", "YYYY", "YY", "MM", "MON", "MONTH", "DD", "HH24", "HH12", "HH", "MI", "SS", "MS", "US", "AM", "PM"});
    std::string seen;
    for (const Piece& piece : Template(format)) {
      const std::string part = piece.key.starts_with("MO") ? "MM" : piece.key == "PM" ? "AM" : piece.key.substr(0, 2);
      const bool repeated = !part.empty() && seen.find(part + " ") != seen.npos;
      seen += part + " ";
      if (!repeated && piece.ordinal.empty() && std::ranges::count(kReadable, piece.key) > 0) continue;
      Throw(MakeError(sqlstate::kNotSupported, "{} is not supported in the input format \"{}\"", piece.written, format)
                .WithHint("use each of YYYY, YY, MM, Mon, Month, DD, HH24, HH12, MI, SS, MS, US and AM at most once"));
    }
  }

  TemplateReader(Text text, Text format) : text_(text), rest_(text) {
    Check(format);
    const std::vector<Piece>& pieces = Template(format);
    for (size_t i = 0; i < pieces.size() && !rest_.empty(); ++i) {
      if (i == 0 || !pieces[i].key.empty()) SkipSpaces();
      if (pieces[i].key.empty()) {
        ReadText(pieces[i]);
        continue;
      }
      const Piece& next = pieces[std::min(i + 1, pieces.size() - 1)];
      const bool abuts = i + 1 < pieces.size() && (next.key.empty() ? IsDigit(next.written[0]) : !IsWord(next.key));
      ReadField(pieces[i], abuts && !pieces[i].compact);
      spare_ = 0;
      SkipSpaces();
    }
    if (twelve_hours_ && (hour_ < 1 || hour_ > 12))
      Throw(sqlstate::kBadDatetime, "hour \"{}\" is invalid for the 12-hour clock", hour_);
    if (twelve_hours_) hour_ = hour_ % 12 + (afternoon_ ? 12 : 0);
  }

  int64_t Date() const {
    const CivilDate date{year_ < 0 ? year_ + 1 : year_, month_ == 0 ? 1 : month_, day_ == 0 ? 1 : day_};
    if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > DaysInMonth(date.year, date.month) ||
        hour_ < 0 || hour_ > 23 || minute_ < 0 || minute_ > 59 || second_ < 0 || second_ > 59 || micros_ < 0 ||
        micros_ >= kMicrosPerSecond) {
      Throw(sqlstate::kDatetimeOverflow, "date/time field value out of range: \"{}\"", text_);
    }
    return CheckDate(JoinDate(date));
  }

  int64_t Time() const {
    return hour_ * kMicrosPerHour + minute_ * kMicrosPerMinute + second_ * kMicrosPerSecond + micros_;
  }

 private:
  static bool IsWord(Text key) { return key.starts_with("MON") || key == "AM" || key == "PM"; }
  static bool IsSeparator(char c) { return IsSpace(c) || (c > ' ' && c < 0x7f && !IsLetter(c) && !IsDigit(c)); }

  void SkipSpaces() {
    for (; !rest_.empty() && IsSpace(rest_.front()); ++spare_) rest_.remove_prefix(1);
  }

  void ReadText(const Piece& piece) {
    if (!piece.quoted && IsSeparator(piece.written[0])) {
      const bool matches = !rest_.empty() && IsSeparator(rest_.front());
      rest_.remove_prefix(matches ? 1 : 0);
      spare_ -= matches ? 0 : 1;
    } else if (spare_ > 0) {
      --spare_;
    } else {
      rest_.remove_prefix(FirstCharacters(rest_, 1).size());
    }
  }

  [[noreturn]] void Invalid(const Piece& piece) const {
    Throw(sqlstate::kBadDatetime, "invalid value \"{}\" for \"{}\"", FirstCharacters(rest_, std::ssize(piece.key)),
          piece.written);
  }

  bool TakeWord(Text word) {
    if (AsciiLower(rest_.substr(0, word.size())) != AsciiLower(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void ReadField(const Piece& piece, bool fixed_width) {
    const Text key = piece.key;
    twelve_hours_ = twelve_hours_ || key == "HH" || key == "HH12" || key == "AM" || key == "PM";
    if (key.starts_with("MON")) {
      const auto* name = std::ranges::find_if(
          kMonthNames, [&](Text month) { return TakeWord(key == "MON" ? month.substr(0, 3) : month); });
      if (name == kMonthNames.end()) Invalid(piece);
      month_ = static_cast<int>(name - kMonthNames.begin()) + 1;
      return;
    }
    if (IsWord(key)) {
      afternoon_ = TakeWord("pm");
      if (!afternoon_ && !TakeWord("am")) Invalid(piece);
      return;
    }
    const size_t width = key == "YYYY" ? 4 : key == "MS" ? 3 : key == "US" ? 6 : 2;
    const Text digits = fixed_width ? rest_.substr(0, width) : rest_;
    int number = 0;
    const auto [end, error] = std::from_chars(digits.begin() + (digits.starts_with('+') ? 1 : 0), digits.end(), number);
    const size_t size = end - digits.begin();
    if (error == std::errc::result_out_of_range)
      Throw(sqlstate::kDatetimeOverflow, "value for \"{}\" in source string is out of range", key);
    if (error != std::errc() || (fixed_width && size < width)) Invalid(piece);
    rest_.remove_prefix(size);
    if (key == "YY" && size < 4 && number < 1000)
      number += number < 70 ? 2000 : number < 100 ? 1900 : number < 520 ? 2000 : 1000;
    if (key == "MS" || key == "US") {
      int64_t micros = number;
      for (size_t i = std::min(size, width); i < 6; ++i) micros *= 10;
      micros_ += micros;
      return;
    }
    (key[0] == 'Y'   ? year_
     : key == "MM"   ? month_
     : key == "DD"   ? day_
     : key[0] == 'H' ? hour_
     : key == "MI"   ? minute_
                     : second_) = number;
  }

  Text text_;
  Text rest_;
  int spare_ = 0;  // Spaces that were skipped, each of which may stand for a character of the template.
  int year_ = 0;
  int month_ = 0;
  int day_ = 0;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int64_t micros_ = 0;
  bool twelve_hours_ = false;
  bool afternoon_ = false;
};

int64_t ToTimestamp(Text text, Text format, const Call& call) {
  const TemplateReader reader(text, format);
  return call.zone().ToInstant(CheckTimestamp(JoinTimestamp(reader.Date(), reader.Time())));
}

void CheckInput(std::span<const ExprPtr> args) { TemplateReader::Check(ConstantText(args[1]).value_or("")); }

}  // namespace

void AddDatetimeParsing(FunctionTable& table) {
  table.Add({
      Definition("to_date(text, text) date", [](Text text, Text format) { return TemplateReader(text, format).Date(); })
          .CheckedBy(CheckInput),
      Definition("to_timestamp(text, text) timestamptz", KernelOf<ToTimestamp>).CheckedBy(CheckInput),
  });
}

}  // namespace viewkeeper
