#include "views/value/datetime_text.h"

#include <charconv>
#include <cmath>
#include <optional>

#include "views/value/text.h"

namespace viewkeeper {
namespace {

// Reads [date][T][time][zone][era] in one pass. A date is year first, month first as in PostgreSQL's default style, or
// has its month in words.
class DatetimeParser {
 public:
  DatetimeParser(TypeId type, std::string_view text) : type_(type), text_(text), rest_(TrimSpace(text)) {}

  int64_t Parse(const TimeZone& session_zone) {
    if (rest_.empty()) Malformed();
    if (!IsDigit(rest_.back()) && rest_.back() != 'Z') {
      if (const std::optional<int64_t> special = ReadSpecial()) return *special;
    }
    const bool has_date = type_ != TypeId::kTime || (rest_.substr(0, 3).find(':') == rest_.npos && rest_.size() > 6);
    if (has_date) ReadDate();
    if (rest_.starts_with('-')) Malformed();
    const bool needs_time = type_ == TypeId::kTime || Take('T') || Take('t');
    SkipSeparators();
    if (!rest_.empty() && IsDigit(rest_.front())) {
      ReadTime();
    } else if (needs_time) {
      Malformed();
    }
    while (!rest_.empty()) ReadSuffix();
    if (time_ > kMicrosPerDay) FieldOutOfRange();
    const int64_t date = has_date ? ValidDate() : 0;
    if (type_ == TypeId::kTime) return time_;
    if (type_ == TypeId::kDate) return CheckDate(date);
    const __int128 local = JoinTimestamp(date, time_);
    if (type_ == TypeId::kTimestamp) return CheckTimestamp(local);
    return CheckTimestamp(local - static_cast<__int128>((zone_ ? *zone_ : session_zone).OffsetOfLocal(local)) *
                                      kMicrosPerSecond);
  }

 private:
  struct Number {
    int value = 0;
    int64_t digits = 0;
  };

  [[noreturn]] void Malformed() const {
    const std::string name = type_ == TypeId::kTime        ? "time"
                             : type_ == TypeId::kTimestamp ? "timestamp"
                                                           : Type::Of(type_).Name();
    Throw(MakeError(sqlstate::kBadDatetime, "invalid input syntax for type {}: \"{}\"", name, text_)
              .WithHint("write it as in 2024-12-31 23:59:59.5+00"));
  }

  [[noreturn]] void FieldOutOfRange() const {
    Throw(sqlstate::kDatetimeOverflow, "date/time field value out of range: \"{}\"", text_);
  }

  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void SkipSeparators() {
    while (!rest_.empty() && (IsSpace(rest_.front()) || rest_.front() == ',')) rest_.remove_prefix(1);
  }

  bool AtLetter() const { return !rest_.empty() && IsLetter(rest_.front()); }

  Number ReadNumber() {
    Number number;
    for (; !rest_.empty() && IsDigit(rest_.front()); rest_.remove_prefix(1)) {
      if (++number.digits > 9) FieldOutOfRange();
      number.value = number.value * 10 + (rest_.front() - '0');
    }
    if (number.digits == 0) Malformed();
    return number;
  }

  std::optional<int64_t> ReadSpecial() const {
    const std::string word = AsciiLower(rest_);
    for (const std::string_view clock : {"now", "today", "tomorrow", "yesterday"}) {
      if (word != clock) continue;
      Throw(MakeError(sqlstate::kNotSupported, "the literal '{}' would be fixed at the moment it is read", clock)
                .WithHint("use now() or CURRENT_DATE, which follow the view clock"));
    }
    if (type_ == TypeId::kTime) return word == "allballs" ? std::optional<int64_t>(0) : std::nullopt;
    if (word == "infinity") return kInfinity;
    if (word == "-infinity") return kMinusInfinity;
    if (word == "epoch") return type_ == TypeId::kDate ? 0 : -kMicros1970To2000;
    return std::nullopt;
  }

  int ReadMonthName() {
    if (type_ == TypeId::kTime) Malformed();
    std::string word;
    for (; AtLetter(); rest_.remove_prefix(1)) word.push_back(static_cast<char>(rest_.front() | 0x20));
    for (int month = 0; month < std::ssize(kMonthNames); ++month) {
      const std::string name = AsciiLower(kMonthNames[month]);
      if (word == name || word == name.substr(0, 3)) return month + 1;
    }
    Malformed();
  }

  void SetDate(Number year, int month, int day) {
    date_ = {year.value, month, day};
    short_year_ = year.digits <= 2;
  }

  void SkipDateSeparator() {
    if (!Take('-') && !Take('/') && !Take('.')) SkipSeparators();
  }

  void ReadDate() {
    if (AtLetter()) {
      const int month = ReadMonthName();
      SkipDateSeparator();
      const int day = ReadNumber().value;
      SkipDateSeparator();
      return SetDate(ReadNumber(), month, day);
    }
    const Number first = ReadNumber();
    if (first.digits == 8 && !rest_.starts_with('-')) {
      return SetDate({first.value / 10'000, 4}, first.value / 100 % 100, first.value % 100);
    }
    SkipDateSeparator();
    const bool in_words = AtLetter();
    const Number middle = in_words ? Number{ReadMonthName()} : ReadNumber();
    if (middle.digits > 2) Malformed();
    const int second = middle.value;
    SkipDateSeparator();
    const Number third = ReadNumber();
    if (first.digits > 2) return SetDate(first, second, third.value);
    SetDate(third, in_words ? second : first.value, in_words ? first.value : second);
  }

  int64_t ValidDate() {
    if (short_year_ && !before_christ_) date_.year += date_.year < 70 ? 2000 : 1900;
    if (date_.year == 0 || date_.month < 1 || date_.month > 12) FieldOutOfRange();
    if (before_christ_) date_.year = 1 - date_.year;
    if (date_.day < 1 || date_.day > DaysInMonth(date_.year, date_.month)) FieldOutOfRange();
    return JoinDate(date_);
  }

  void ReadTime() {
    const Number first = ReadNumber();
    int hour = first.value;
    int minute = 0;
    int second = 0;
    bool has_seconds = first.digits == 6;
    if (Take(':')) {
      minute = ReadNumber().value;
      has_seconds = Take(':');
      if (has_seconds) second = ReadNumber().value;
    } else if (has_seconds) {
      hour = first.value / 10'000;
      minute = first.value / 100 % 100;
      second = first.value % 100;
    } else {
      Malformed();
    }
    if (hour > 24 || minute > 59 || second > 60) FieldOutOfRange();
    time_ = hour * kMicrosPerHour + minute * kMicrosPerMinute + second * kMicrosPerSecond;
    if (has_seconds && rest_.starts_with('.')) time_ += ReadFraction();
  }

  int64_t ReadFraction() {
    int64_t micros = 0;
    size_t end = 1;
    for (int64_t unit = kMicrosPerSecond / 10; end < rest_.size() && IsDigit(rest_[end]); unit /= 10) {
      micros += unit * (rest_[end++] - '0');
    }
    if (end > 7) {  // PostgreSQL rounds further digits as a double.
      double fraction = 0;
      std::from_chars(rest_.data(), rest_.data() + end, fraction);
      micros = std::llrint(fraction * kMicrosPerSecond);
    }
    rest_.remove_prefix(end);
    return micros;
  }

  void ReadOffset(int sign) {
    const Number first = ReadNumber();
    const bool joined = first.digits > 2 && !rest_.starts_with(':');
    const int hours = joined ? first.value / 100 : first.value;
    int minutes = joined ? first.value % 100 : 0;
    if (Take(':')) minutes = ReadNumber().value;
    const int seconds = Take(':') ? ReadNumber().value : 0;
    if (hours > 15 || minutes > 59 || seconds > 59) {
      Throw("22009", "time zone displacement out of range: \"{}\"", text_);
    }
    SetZone(TimeZone(sign * (hours * 3600 + minutes * 60 + seconds)));
  }

  void SetZone(const TimeZone& zone) {
    if (zone_) Malformed();
    zone_ = zone;
  }

  // A POSIX offset may have any name, but most such words in a timestamp are slips.
  static std::optional<TimeZone> FindZone(std::string_view word) {
    const bool is_offset =
        word.find_first_of("0123456789") != word.npos && !word.starts_with("utc") && !word.starts_with("gmt");
    return is_offset ? TimeZone::FindNamed(word) : TimeZone::Find(word);
  }

  void ReadSuffix() {
    SkipSeparators();
    if (rest_ == "Z" && Take('Z')) return SetZone(TimeZone());
    if (Take('+')) return ReadOffset(1);
    if (Take('-')) return ReadOffset(-1);
    if (!AtLetter()) Malformed();
    const std::string word = AsciiLower(rest_.substr(0, rest_.find(' ')));
    rest_.remove_prefix(word.size());
    if (word == "bc" || word == "ad") {
      before_christ_ = word == "bc";
    } else if (word == "am" || word == "pm") {
      if (time_ >= 13 * kMicrosPerHour) FieldOutOfRange();
      time_ = time_ % (12 * kMicrosPerHour) + (word == "pm" ? 12 * kMicrosPerHour : 0);
    } else if (const std::optional<TimeZone> zone = FindZone(word)) {
      SetZone(*zone);
    } else if (word.find('/') != word.npos) {
      Throw(sqlstate::kBadParameter, "time zone \"{}\" not recognized", word);
    } else {
      Malformed();
    }
  }

  TypeId type_;
  std::string_view text_;
  std::string_view rest_;
  CivilDate date_;
  bool short_year_ = false;
  bool before_christ_ = false;
  int64_t time_ = 0;
  std::optional<TimeZone> zone_;
};

void AppendPart(char separator, int64_t number, std::string& out) {
  out.push_back(separator);
  out.push_back(static_cast<char>('0' + number / 10));
  out.push_back(static_cast<char>('0' + number % 10));
}

void AppendOffset(int32_t offset, DateStyle style, std::string& out) {
  const int32_t seconds = std::abs(offset);
  AppendPart(offset < 0 ? '-' : '+', seconds / 3600, out);
  if (seconds % 3600 != 0 || style == DateStyle::kJson) AppendPart(':', seconds / 60 % 60, out);
  if (seconds % 60 != 0) AppendPart(':', seconds % 60, out);
}

}  // namespace

int64_t ParseDatetime(TypeId type, std::string_view text, const TimeZone& zone) {
  return DatetimeParser(type, text).Parse(zone);
}

void AppendClock(uint64_t micros, std::string& out) {
  const auto seconds = static_cast<int64_t>(micros / kMicrosPerSecond);
  AppendInteger(seconds / 3600, out, 2);
  AppendPart(':', seconds / 60 % 60, out);
  AppendPart(':', seconds % 60, out);
  if (micros % kMicrosPerSecond == 0) return;
  out.push_back('.');
  AppendInteger(static_cast<int64_t>(micros % kMicrosPerSecond), out, 6);
  while (out.back() == '0') out.pop_back();
}

void AppendDatetime(TypeId type, int64_t value, const TimeZone& zone, DateStyle style, std::string& out) {
  if (type == TypeId::kTime) return AppendClock(value, out);
  if (!IsFiniteTime(value)) {
    out += value < 0 ? "-infinity" : "infinity";
    return;
  }
  const int32_t offset = type == TypeId::kTimestampTz ? zone.OffsetAt(value) : 0;
  const int64_t local = value + offset * kMicrosPerSecond;
  const CivilDate date = SplitDate(type == TypeId::kDate ? value : TimestampToDate(local));
  AppendInteger(date.year > 0 ? date.year : 1 - date.year, out, 4);
  AppendPart('-', date.month, out);
  AppendPart('-', date.day, out);
  if (type != TypeId::kDate) {
    out.push_back(style == DateStyle::kJson ? 'T' : ' ');
    AppendClock(FloorModulo(local, kMicrosPerDay), out);
  }
  if (type == TypeId::kTimestampTz) AppendOffset(offset, style, out);
  if (date.year <= 0) out += " BC";
}

}  // namespace viewkeeper
