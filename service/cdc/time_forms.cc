#include "service/cdc/time_forms.h"

#include <algorithm>

#include "views/value/datetime.h"
#include "views/value/datetime_text.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Encoding = WireForm::Encoding;

// Infinities as Debezium sends them. None lies in PostgreSQL's finite range. A date's differs between the stream and
// a snapshot, and a timestamp's between versions.
constexpr int64_t kInfiniteDates[] = {-2147472692, -622191234, -622191233};
constexpr int64_t kMinusInfiniteDates[] = {-2147472691, -625821272};
constexpr int64_t kInfiniteTimestamps[] = {kInfinity, 9223372036825200000};
constexpr int64_t kMinusInfiniteTimestamps[] = {kMinusInfinity, -9223372036832400000};
constexpr int64_t kInfiniteYear = 292'000'000;           // The same, spelt out.
constexpr int64_t kMillisOf10000 = 253'402'300'800'000;  // No DATETIME lies beyond it.
constexpr int64_t kZoneOffsetHoursMax = 18;

__int128 ToMicros(int64_t number, int32_t digits) {
  if (digits == kMillis) return static_cast<__int128>(number) * 1000;
  if (digits == kNanos && number % 1000 != 0) ThrowMisfit();
  return digits == kNanos ? number / 1000 : number;
}

int64_t WithinPrecision(int64_t micros, const Type& type) {
  if (type.precision >= 0 && RoundMicros(micros, type.precision) != micros) ThrowMisfit();
  return micros;
}

int64_t ReadDate(int64_t days) {
  if (std::ranges::count(kInfiniteDates, days) > 0) return kInfinity;
  return std::ranges::count(kMinusInfiniteDates, days) > 0 ? kMinusInfinity : CheckDate(days);
}

int64_t ReadTimestamp(int64_t number, WireForm form, const Type& type) {
  if (form.is_assumed && number != 0 && number > -kMillisOf10000 && number < kMillisOf10000) ThrowMisfit();
  if (std::ranges::count(kInfiniteTimestamps, number) > 0) return kInfinity;
  if (std::ranges::count(kMinusInfiniteTimestamps, number) > 0) return kMinusInfinity;
  return WithinPrecision(CheckTimestamp(ToMicros(number, form.scale) - kMicros1970To2000), type);
}

Value FromDays(int64_t date, const Type& type) {
  return Value::Int(type.id == TypeId::kDate ? date : DateToTimestamp(date));
}

Value FromSpan(const Interval& span, const Type& type, Arena& arena) {
  WithinPrecision(span.micros, type);
  return type.id == TypeId::kInterval ? MakeInterval(span, arena) : Value::Int(Within(span.Span(), 0, kMicrosPerDay));
}

Value FromNumber(int64_t number, WireForm form, const Type& type, Arena& arena) {
  switch (form.encoding) {
    case Encoding::kDate:
      return FromDays(ReadDate(number), type);
    case Encoding::kTime:
      return FromSpan({.micros = Within(ToMicros(number, form.scale), INT64_MIN, INT64_MAX)}, type, arena);
    case Encoding::kTimestamp:
      return Value::Int(ReadTimestamp(number, form, type));
    default:
      // The form cannot tell 1 day from 24 hours. Days are the likelier.
      return FromSpan({.days = static_cast<int32_t>(number / kMicrosPerDay), .micros = number % kMicrosPerDay}, type,
                      arena);
  }
}

// Days from 1970, or an infinity. Year 0 is 1 BC.
int64_t DaysOf(int64_t year, int64_t month, int64_t day) {
  const CivilDate date{year, static_cast<int>(Within(month, 1, 12)), static_cast<int>(Within(day, 1, 31))};
  if (year >= kInfiniteYear || year <= -kInfiniteYear) return year > 0 ? kInfinity : kMinusInfinity;
  if (day > 28 && day > DaysInMonth(year, date.month)) ThrowMisfit();
  return ReadDate(JoinDate(date));
}

int64_t MicrosOf(int64_t hour, int64_t minute, int64_t second, int64_t nanos) {
  if (nanos % 1000 != 0) ThrowMisfit();
  return Within(hour, 0, 24) * kMicrosPerHour + Within(minute, 0, 59) * kMicrosPerMinute +
         Within(second, 0, 59) * kMicrosPerSecond + Within(nanos, 0, 999'999'999) / 1000;
}

// `micros` is from that day's midnight in UTC.
Value FromParts(int64_t date, int64_t micros, Encoding encoding, const Type& type, Arena& arena) {
  if (encoding == Encoding::kDate) return FromDays(date, type);
  if (encoding == Encoding::kTime) return FromSpan({.micros = micros}, type, arena);
  return Value::Int(IsFiniteTime(date) ? WithinPrecision(CheckTimestamp(JoinTimestamp(date, micros)), type) : date);
}

// As Java prints them, which PostgreSQL's input functions cannot read: years beyond four digits have a sign.
class IsoReader {
 public:
  explicit IsoReader(std::string_view text) : next_(text.begin()), end_(text.end()) {}

  int64_t Date() {
    const bool negative = Take('-');
    if (!negative) Take('+');
    const int64_t year = Digits(4, 9);
    const int64_t month = TwoDigitsAfter('-');
    return DaysOf(negative ? -year : year, month, TwoDigitsAfter('-'));
  }

  int64_t Time() {
    constexpr int64_t kNanosPerUnit[] = {0, 100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1000, 100, 10, 1};
    const int64_t hour = Digits(2, 2);
    const int64_t minute = TwoDigitsAfter(':');
    const int64_t second = TwoDigitsAfter(':');
    if (!Take('.')) return MicrosOf(hour, minute, second, 0);
    const char* start = next_;
    const int64_t fraction = Digits(1, kNanos);
    return MicrosOf(hour, minute, second, fraction * kNanosPerUnit[next_ - start]);
  }

  // In microseconds east of UTC. It must end the text.
  int64_t Zone(bool may_have_offset) {
    int64_t offset = 0;
    if (!Take('Z')) {
      const bool negative = Take('-');
      if (!may_have_offset || (!negative && !Take('+'))) ThrowMisfit();
      const int64_t hours = Within(Digits(2, 2), 0, kZoneOffsetHoursMax);
      const int64_t minutes = TwoDigitsAfter(':');
      offset = MicrosOf(hours, minutes, next_ != end_ ? TwoDigitsAfter(':') : 0, 0) * (negative ? -1 : 1);
    }
    if (next_ != end_) ThrowMisfit();
    return offset;
  }

  bool Take(char c) { return next_ != end_ && *next_ == c && (++next_, true); }

 private:
  [[gnu::always_inline]] int64_t Digits(ptrdiff_t count_min, ptrdiff_t count_max) {
    const char* start = next_;
    int64_t number = 0;
    while (next_ - start < count_max && next_ != end_ && IsDigit(*next_)) number = number * 10 + (*next_++ - '0');
    if (next_ - start < count_min) ThrowMisfit();
    return number;
  }

  [[gnu::always_inline]] int64_t TwoDigitsAfter(char separator) {
    if (end_ - next_ < 3 || next_[0] != separator || !IsDigit(next_[1]) || !IsDigit(next_[2])) ThrowMisfit();
    next_ += 3;
    return (next_[-2] - '0') * 10 + (next_[-1] - '0');
  }

  const char* next_;
  const char* end_;
};

Value FromIso(std::string_view text, Encoding encoding, const Type& type, Arena& arena) {
  if (encoding == Encoding::kDuration) {
    if (!text.starts_with('P')) ThrowMisfit();
    return FromSpan(ParseInterval(text), type, arena);
  }
  if (encoding != Encoding::kTime && (text == "infinity" || text == "-infinity")) {
    return Value::Int(text[0] == '-' ? kMinusInfinity : kInfinity);
  }
  IsoReader reader(text);
  const int64_t date = encoding != Encoding::kTime ? reader.Date() : 0;
  if (encoding != Encoding::kDate && encoding != Encoding::kTime && !reader.Take('T')) ThrowMisfit();
  const int64_t micros = encoding != Encoding::kDate ? reader.Time() : 0;
  return FromParts(date, micros - reader.Zone(encoding == Encoding::kZonedTimestamp), encoding, type, arena);
}

Value FromStructure(const JsonNode& parts, Encoding encoding, const Type& type, Arena& arena) {
  const auto part = [&](std::string_view name) {
    const JsonNode* member = parts.Find(name);
    const std::optional<int64_t> number = member != nullptr ? member->integer() : std::nullopt;
    if (!number) ThrowMisfit();
    return *number;
  };
  const auto wide = [&](std::string_view name) { return static_cast<__int128>(part(name)); };
  if (encoding == Encoding::kDuration) {
    const __int128 micros = wide("hours") * kMicrosPerHour + wide("minutes") * kMicrosPerMinute +
                            wide("seconds") * kMicrosPerSecond + ToMicros(part("nanos"), kNanos);
    return FromSpan(CheckInterval(wide("years") * 12 + part("months"), part("days"), micros), type, arena);
  }
  const std::string_view special = parts.TextOf("specialValue");
  if (encoding != Encoding::kTime && (special == "POSITIVE_INFINITY" || special == "NEGATIVE_INFINITY")) {
    return Value::Int(special[0] == 'N' ? kMinusInfinity : kInfinity);
  }
  const int64_t date = encoding != Encoding::kTime ? DaysOf(part("year"), part("month"), part("day")) : 0;
  int64_t micros =
      encoding != Encoding::kDate ? MicrosOf(part("hour"), part("minute"), part("second"), part("nanos")) : 0;
  if (encoding == Encoding::kZonedTimestamp) {
    micros -= Within(part("offsetSeconds"), -kZoneOffsetHoursMax * 3600, kZoneOffsetHoursMax * 3600) * kMicrosPerSecond;
  }
  return FromParts(date, micros, encoding, type, arena);
}

}  // namespace

Value ReadTimeValue(const JsonNode& node, WireForm form, const Type& type, Arena& arena) {
  if (form.spelling == WireForm::Spelling::kStructure) return FromStructure(node, form.encoding, type, arena);
  if (form.spelling == WireForm::Spelling::kIso) {
    if (!node.is_string()) ThrowMisfit();
    return FromIso(node.text(), form.encoding, type, arena);
  }
  const std::optional<int64_t> number = node.integer();
  if (!number) ThrowMisfit();
  return FromNumber(*number, form, type, arena);
}

}  // namespace viewkeeper
