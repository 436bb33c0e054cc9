#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace viewkeeper {

enum class TimeUnit : uint8_t {
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kDay,
  kWeek,
  kMonth,
  kQuarter,
  kYear,
  kDecade,
  kCentury,
  kMillennium,
};

// By any of PostgreSQL's spellings, in lower case.
std::optional<TimeUnit> FindTimeUnit(std::string_view word);

// In microseconds up to an hour, in days for a day and a week, and in months beyond.
int64_t UnitLength(TimeUnit unit);

}  // namespace viewkeeper
