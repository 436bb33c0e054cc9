#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "views/value/datetime.h"
#include "views/value/time_zone.h"
#include "views/value/type.h"

namespace viewkeeper {

inline constexpr std::array<std::string_view, 12> kMonthNames = {"January",   "February", "March",    "April",
                                                                 "May",       "June",     "July",     "August",
                                                                 "September", "October",  "November", "December"};

// `type` is date, time, timestamp or timestamptz. Words that read the clock, such as 'today', are refused.
int64_t ParseDatetime(TypeId type, std::string_view text, const TimeZone& zone);

enum class DateStyle : uint8_t { kSql, kJson };  // JSON has a T, and always the minutes of an offset.

void AppendDatetime(TypeId type, int64_t value, const TimeZone& zone, DateStyle style, std::string& out);

// HH:MM:SS with as much of a fraction as is needed. The hours may exceed 24.
void AppendClock(uint64_t micros, std::string& out);

// PostgreSQL's own form, or ISO 8601's.
Interval ParseInterval(std::string_view text);
void AppendInterval(const Interval& interval, std::string& out);

}  // namespace viewkeeper
