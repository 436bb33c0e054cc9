#include "views/value/datetime.h"

#include <array>
#include <chrono>
#include <cstring>

#include "views/value/faults.h"

namespace viewkeeper {
namespace {

// The calendar repeats every 400 years, which extends std::chrono's range of years to PostgreSQL's.
constexpr int64_t kYearsPerEra = 400;
constexpr int64_t kDaysPerEra = 146'097;

constexpr int64_t kFirstDate = -2'440'588;                      // 4714-11-24 BC
constexpr int64_t kDateEnd = 2'145'042'906;                     // 5874898-01-01
constexpr int64_t kTimestampEnd = 9'223'371'331'200'000'000LL;  // 294277-01-01

std::chrono::year YearInEra(int64_t year) { return std::chrono::year(static_cast<int>(year % kYearsPerEra)); }

}  // namespace

int DaysInMonth(int64_t year, int month) {
  return static_cast<int>(static_cast<unsigned>((YearInEra(year) / month / std::chrono::last).day()));
}

int64_t JoinDate(const CivilDate& date) {
  const std::chrono::sys_days days = YearInEra(date.year) / date.month / date.day;
  return days.time_since_epoch().count() + date.year / kYearsPerEra * kDaysPerEra;
}

CivilDate SplitDate(int64_t date) {
  const std::chrono::year_month_day civil(std::chrono::sys_days(std::chrono::days(date % kDaysPerEra)));
  return {static_cast<int>(civil.year()) + date / kDaysPerEra * kYearsPerEra,
          static_cast<int>(static_cast<unsigned>(civil.month())), static_cast<int>(static_cast<unsigned>(civil.day()))};
}

int64_t CheckDate(int64_t date) {
  if (date < kFirstDate || date >= kDateEnd) Throw(sqlstate::kDatetimeOverflow, "date out of range");
  return date;
}

int64_t CheckTimestamp(__int128 timestamp) {
  if (timestamp < JoinTimestamp(kFirstDate, 0) || timestamp >= kTimestampEnd) {
    Throw(sqlstate::kDatetimeOverflow, "timestamp out of range");
  }
  return static_cast<int64_t>(timestamp);
}

int64_t DateToTimestamp(int64_t date) {
  if (!IsFiniteTime(date)) return date;
  if (JoinTimestamp(date, 0) >= kTimestampEnd) Throw(sqlstate::kDatetimeOverflow, "date out of range for timestamp");
  return CheckTimestamp(JoinTimestamp(date, 0));
}

int64_t TimestampToDate(int64_t timestamp) {
  return IsFiniteTime(timestamp) ? FloorDivide(timestamp, kMicrosPerDay) + kDays1970To2000 : timestamp;
}

int64_t RoundMicros(int64_t micros, int32_t precision) {
  constexpr std::array<int64_t, 6> kSteps = {1'000'000, 100'000, 10'000, 1000, 100, 10};
  if (precision < 0 || precision >= std::ssize(kSteps)) return micros;
  const int64_t step = kSteps[precision];
  if (micros > kInfinity - step || micros < kMinusInfinity + step) return micros;
  return (micros + (micros < 0 ? -step : step) / 2) / step * step;
}

Value MakeInterval(const Interval& interval, Arena& arena) {
  char* bytes = arena.Allocate(16);
  std::memcpy(bytes, &interval.micros, 8);
  std::memcpy(bytes + 8, &interval.days, 4);
  std::memcpy(bytes + 12, &interval.months, 4);
  return Value::Bytes({bytes, 16});
}

Interval ReadInterval(Value value) {
  Interval interval;
  std::memcpy(&interval.micros, value.bytes().data(), 8);
  std::memcpy(&interval.days, value.bytes().data() + 8, 4);
  std::memcpy(&interval.months, value.bytes().data() + 12, 4);
  return interval;
}

Interval CheckInterval(__int128 months, __int128 days, __int128 micros) {
  const Interval interval{static_cast<int32_t>(months), static_cast<int32_t>(days), static_cast<int64_t>(micros)};
  if (interval.months != months || interval.days != days || interval.micros != micros) {
    Throw(sqlstate::kDatetimeOverflow, "interval out of range");
  }
  return interval;
}

}  // namespace viewkeeper
