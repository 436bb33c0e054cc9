#pragma once

#include <cstdint>
#include <limits>

#include "views/base/arena.h"
#include "views/value/value.h"

namespace viewkeeper {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;
inline constexpr int64_t kDaysPerMonth = 30;  // Where an interval's months must be compared with its days.

// Dates count from 1970, and timestamps from 2000.
inline constexpr int64_t kDays1970To2000 = 10'957;
inline constexpr int64_t kMicros1970To2000 = kDays1970To2000 * kMicrosPerDay;

// Of dates and timestamps alike.
inline constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kMinusInfinity = std::numeric_limits<int64_t>::min();
inline bool IsFiniteTime(int64_t time) { return time != kInfinity && time != kMinusInfinity; }

// Requires: `divisor` is positive.
template <typename Integer>
constexpr Integer FloorDivide(Integer dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

constexpr int64_t FloorModulo(int64_t dividend, int64_t divisor) {
  return dividend % divisor + (dividend % divisor < 0 ? divisor : 0);
}

// In the proleptic Gregorian calendar. Year 0 is 1 BC.
struct CivilDate {
  int64_t year = 1970;
  int month = 1;
  int day = 1;
};

int DaysInMonth(int64_t year, int month);
int64_t JoinDate(const CivilDate& date);
CivilDate SplitDate(int64_t date);  // Requires: finite.

// These return their argument if it lies in PostgreSQL's finite range, and throw otherwise.
int64_t CheckDate(int64_t date);
int64_t CheckTimestamp(__int128 timestamp);

inline __int128 JoinTimestamp(int64_t date, int64_t time) {
  return static_cast<__int128>(date - kDays1970To2000) * kMicrosPerDay + time;
}

// Infinities stay infinite.
int64_t DateToTimestamp(int64_t date);
int64_t TimestampToDate(int64_t timestamp);

// Rounds a time or timestamp to `precision` digits of a second, unless that is negative.
int64_t RoundMicros(int64_t micros, int32_t precision);

// interval = micros (8 bytes) | days (4) | months (4), each little-endian
struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;

  // What intervals are compared by.
  __int128 Span() const { return static_cast<__int128>(months * kDaysPerMonth + days) * kMicrosPerDay + micros; }
};

Value MakeInterval(const Interval& interval, Arena& arena);
Interval ReadInterval(Value value);
// Throws if a part does not fit.
Interval CheckInterval(__int128 months, __int128 days, __int128 micros);

}  // namespace viewkeeper
