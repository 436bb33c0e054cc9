#pragma once

#include <cstdint>

#include "views/value/datetime.h"
#include "views/value/time_zone.h"

namespace viewkeeper {

// Months and days are added on the calendar of `zone`. A timestamp without time zone is added to as if in UTC.
int64_t AddInterval(int64_t timestamp, const Interval& interval, const TimeZone& zone);

Interval AddIntervals(const Interval& left, const Interval& right);
Interval SubtractIntervals(const Interval& left, const Interval& right);
Interval MultiplyInterval(const Interval& interval, double factor);
Interval DivideInterval(const Interval& interval, double divisor);

}  // namespace viewkeeper
