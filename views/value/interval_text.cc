#include <charconv>
#include <cmath>

#include "views/value/datetime_text.h"
#include "views/value/text.h"
#include "views/value/time_unit.h"

namespace viewkeeper {
namespace {

class IntervalParser {
 public:
  explicit IntervalParser(std::string_view text) : text_(text), lower_(AsciiLower(TrimSpace(text))), rest_(lower_) {}

  Interval Parse() {
    if (text_.starts_with('P')) {
      ReadIso();
    } else {
      ReadWords();
    }
    if (seen_ == 0) Malformed();
    if (days_ != static_cast<int32_t>(days_) || micros_ != static_cast<int64_t>(micros_)) Overflow();
    return CheckInterval(months_, days_, micros_);
  }

 private:
  struct Amount {
    int64_t whole = 0;
    double fraction = 0;
    int sign = 1;
    bool has_point = false;
  };

  [[noreturn]] void Malformed() const {
    Throw(MakeError(sqlstate::kBadDatetime, "invalid input syntax for type interval: \"{}\"", text_)
              .WithHint("write it as in 1 year 2 months 3 days 04:05:06, or P1Y2M3DT4H5M6S"));
  }

  [[noreturn]] void Overflow() const { Throw("22015", "interval field value out of range: \"{}\"", text_); }

  std::string_view TakeWhile(bool (*wanted)(char)) {
    size_t size = 0;
    while (size < rest_.size() && wanted(rest_[size])) ++size;
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }

  Amount ReadAmount() {
    Amount amount{.sign = Consume(rest_, "-") ? -1 : 1};
    if (amount.sign > 0) Consume(rest_, "+");
    TakeWhile(IsSpace);
    const std::string_view whole = TakeWhile(IsDigit);
    if (!whole.empty() && std::from_chars(whole.begin(), whole.end(), amount.whole).ec != std::errc()) Overflow();
    const bool has_point = Consume(rest_, ".");
    const std::string_view fraction = has_point ? TakeWhile(IsDigit) : "";
    if (has_point ? fraction.empty() : whole.empty()) Malformed();
    amount.has_point = has_point;
    if (has_point) std::from_chars(fraction.begin() - 1, fraction.end(), amount.fraction);
    return amount;
  }

  // A fraction spills into the next smaller part; that of a year is rounded to months.
  void Add(const Amount& amount, TimeUnit unit) {
    const unsigned bit = 1U << static_cast<unsigned>(unit);
    if ((seen_ & bit) != 0 || unit == TimeUnit::kQuarter) Malformed();
    seen_ |= bit;
    const __int128 whole = static_cast<__int128>(amount.whole) * amount.sign * UnitLength(unit);
    double fraction = amount.fraction * amount.sign * static_cast<double>(UnitLength(unit));
    if (unit >= TimeUnit::kDay && amount.whole * amount.sign != static_cast<int32_t>(amount.whole * amount.sign)) {
      Overflow();
    }
    if (unit > TimeUnit::kMonth) {
      months_ += whole + std::llrint(fraction);
      return;
    }
    (unit == TimeUnit::kMonth ? months_ : unit >= TimeUnit::kDay ? days_ : micros_) += whole;
    if (unit == TimeUnit::kMonth) fraction *= kDaysPerMonth;
    if (unit >= TimeUnit::kDay) {
      days_ += static_cast<int64_t>(fraction);
      fraction = (fraction - std::trunc(fraction)) * kMicrosPerDay;
    }
    micros_ += static_cast<int64_t>(fraction) + std::llrint(fraction - std::trunc(fraction));
  }

  // A later part of 1:02:03 or 1-2, which takes the sign of the first.
  Amount ReadPart(int sign, int64_t most) {
    if (rest_.empty() || !IsDigit(rest_.front())) Malformed();
    Amount part = ReadAmount();
    if (part.whole > most) Overflow();
    part.sign = sign;
    return part;
  }

  void ReadClock(const Amount& first) {
    const Amount second = ReadPart(first.sign, 59);
    const bool has_third = Consume(rest_, ":");
    if (first.has_point || (has_third && second.has_point)) Malformed();
    const bool has_hours = !second.has_point;  // 1:02.5 is minutes and seconds.
    if (!has_hours && first.whole > 59) Overflow();
    Add(has_hours ? first : Amount(), TimeUnit::kHour);
    Add(has_hours ? second : first, TimeUnit::kMinute);
    Add(has_third ? ReadPart(first.sign, 60) : has_hours ? Amount() : second, TimeUnit::kSecond);
  }

  void ReadField() {
    const Amount amount = ReadAmount();
    if (Consume(rest_, ":")) return ReadClock(amount);
    if (Consume(rest_, "-")) {
      Add(amount, TimeUnit::kYear);
      const Amount months = ReadPart(amount.sign, 11);
      if (amount.has_point || months.has_point || (!rest_.empty() && !IsSpace(rest_.front()))) Malformed();
      return Add(months, TimeUnit::kMonth);
    }
    TakeWhile(IsSpace);
    const std::string_view word = TakeWhile(IsLetter);
    const bool before_clock = rest_.substr(0, rest_.find(' ')).find(':') != rest_.npos;
    if (word.empty() && (rest_.empty() || before_clock)) {
      return Add(amount, before_clock ? TimeUnit::kDay : TimeUnit::kSecond);
    }
    const std::optional<TimeUnit> unit = FindTimeUnit(word);
    const bool ends =
        rest_.empty() || IsSpace(rest_.front()) || rest_.front() == ',' || (word.size() == 1 && IsDigit(rest_.front()));
    if (!unit || !ends) Malformed();
    Add(amount, *unit);
  }

  void ReadWords() {
    Consume(rest_, "@");
    const bool ago = rest_.ends_with(" ago");
    if (ago) rest_.remove_suffix(4);
    while (!(rest_ = TrimSpace(rest_)).empty()) {
      ReadField();
      Consume(rest_, ",");
    }
    if (!ago) return;
    for (__int128* part : {&months_, &days_, &micros_}) *part = -*part;
  }

  void ReadIso() {
    using enum TimeUnit;
    constexpr std::array kDateUnits = {kYear, kMonth, kWeek, kDay};
    constexpr std::array kTimeUnits = {kHour, kMinute, kSecond};
    rest_.remove_prefix(1);
    for (bool in_time = false; !rest_.empty(); rest_.remove_prefix(1)) {
      in_time = Consume(rest_, "t") || in_time;
      const Amount amount = ReadAmount();
      const size_t unit = rest_.empty() ? rest_.npos : std::string_view(in_time ? "hms" : "ymwd").find(rest_.front());
      if (unit == rest_.npos) Malformed();
      Add(amount, in_time ? kTimeUnits[unit] : kDateUnits[unit]);
    }
  }

  std::string_view text_;
  std::string lower_;
  std::string_view rest_;
  __int128 months_ = 0;
  __int128 days_ = 0;
  __int128 micros_ = 0;
  unsigned seen_ = 0;  // A bit for each unit.
};

}  // namespace

Interval ParseInterval(std::string_view text) { return IntervalParser(text).Parse(); }

void AppendInterval(const Interval& interval, std::string& out) {
  const size_t start = out.size();
  bool after_negative = false;
  const auto begin_part = [&](int64_t amount) {
    if (out.size() > start) out.push_back(' ');
    if (amount < 0 || after_negative) out.push_back(amount < 0 ? '-' : '+');
    after_negative = amount < 0;
  };
  const auto append_part = [&](int64_t amount, std::string_view unit) {
    if (amount == 0) return;
    begin_part(amount);
    AppendInteger(std::abs(amount), out);
    out.append(unit).append(amount == 1 ? "" : "s");
  };
  append_part(interval.months / 12, " year");
  append_part(interval.months % 12, " mon");
  append_part(interval.days, " day");
  if (interval.micros == 0 && out.size() > start) return;
  begin_part(interval.micros);
  const auto bits = static_cast<uint64_t>(interval.micros);
  AppendClock(interval.micros < 0 ? 0 - bits : bits, out);
}

}  // namespace viewkeeper
