#pragma once

#include <cstdint>

#include "views/value/datetime.h"

// What extract() and to_char() both tell of a finite date.

namespace viewkeeper {

inline constexpr int64_t kJulianDayOf1970 = 2'440'588;

inline int64_t DayOfWeek(int64_t date) { return FloorModulo(date + 4, 7); }  // Sunday is 0.
inline int64_t IsoDayOfWeek(int64_t date) { return FloorModulo(date + 3, 7) + 1; }
inline int64_t DayOfYear(int64_t date) { return date - JoinDate({SplitDate(date).year, 1, 1}) + 1; }

// A week belongs to the year of its Thursday.
inline int64_t IsoYear(int64_t date) { return SplitDate(date - IsoDayOfWeek(date) + 4).year; }
inline int64_t IsoWeek(int64_t date) { return (DayOfYear(date - IsoDayOfWeek(date) + 4) + 6) / 7; }

// The number of the year, century or millennium, each of which counts from 1 and from -1.
inline int64_t Era(int64_t year, int64_t length) { return FloorDivide(year - 1, length) + (year > 0 ? 1 : 0); }

}  // namespace viewkeeper
