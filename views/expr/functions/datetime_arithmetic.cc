#include "views/expr/functions/datetime_arithmetic.h"

#include <algorithm>
#include <cmath>

#include "views/expr/function_table.h"

namespace viewkeeper {
namespace {

TimeZone ZoneOf(const Call& call, const Type& type) {
  return type.id == TypeId::kTimestampTz ? call.zone() : TimeZone();
}

Interval Negate(const Interval& interval) { return SubtractIntervals({}, interval); }

// The fraction of the months spills into days, and that of the days into time.
template <typename Scale>
Interval ScaleInterval(const Interval& interval, Scale scale) {
  constexpr double kSecondsPerDay = 86'400;
  const auto to_micros = [](double number) { return std::rint(number * kMicrosPerSecond) / kMicrosPerSecond; };
  const double months = scale(interval.months);
  const double days = scale(interval.days);
  const double spilt_days = to_micros((months - std::trunc(months)) * kDaysPerMonth);
  double seconds = to_micros((days - std::trunc(days) + spilt_days - std::trunc(spilt_days)) * kSecondsPerDay);
  const double whole_days = std::trunc(seconds / kSecondsPerDay);
  seconds -= whole_days * kSecondsPerDay;
  const double micros = std::rint(scale(static_cast<double>(interval.micros)) + seconds * kMicrosPerSecond);
  const auto whole = [](double part) {
    return std::abs(part) < 0x1p64 ? static_cast<__int128>(part) : __int128{1} << 64;
  };
  return CheckInterval(whole(months), whole(days) + whole(whole_days) + whole(spilt_days), whole(micros));
}

// Moves whole larger units out of `small`, and leaves both with one sign.
void Carry(__int128& large, __int128& small, int64_t ratio) {
  const __int128 total = large * ratio + small;
  large = total / ratio;
  small = total % ratio;
}

template <bool Hours, bool Days>
Interval Justify(Interval interval) {
  __int128 months = interval.months;
  __int128 days = interval.days;
  __int128 micros = interval.micros;
  if (Hours && Days) days += std::exchange(months, 0) * kDaysPerMonth;
  if (Hours) Carry(days, micros, kMicrosPerDay);
  if (Days) Carry(months, days, kDaysPerMonth);
  return CheckInterval(months, days, micros);
}

Interval SubtractTimestamps(int64_t left, int64_t right) {
  if (!IsFiniteTime(left) || !IsFiniteTime(right))
    Throw(sqlstate::kDatetimeOverflow, "cannot subtract infinite timestamps");
  return Justify<true, false>(CheckInterval(0, 0, __int128{left} - right));
}

int64_t SubtractDates(int64_t left, int64_t right) {
  if (!IsFiniteTime(left) || !IsFiniteTime(right)) Throw(sqlstate::kDatetimeOverflow, "cannot subtract infinite dates");
  return left - right;
}

int64_t AddDays(int64_t date, int64_t days) { return IsFiniteTime(date) ? CheckDate(date + days) : date; }

int64_t AddTime(int64_t date, int64_t time) {
  return IsFiniteTime(date) ? CheckTimestamp(JoinTimestamp(date, time)) : date;
}

int64_t AddToClock(int64_t time, int64_t micros) { return FloorModulo(time + micros % kMicrosPerDay, kMicrosPerDay); }

// The moment, a date or a timestamp, is argument `At`.
template <int At, bool Subtract>
int64_t Move(const Call& call) {
  const int64_t moment = call.args[At].as_int();
  const Interval interval = ReadInterval(call.args[1 - At]);
  return AddInterval(call.type(At).id == TypeId::kDate ? DateToTimestamp(moment) : moment,
                     Subtract ? Negate(interval) : interval, ZoneOf(call, call.expr.type));
}

// Field by field, borrowing the days of the earlier timestamp's month.
Interval Age(int64_t left, int64_t right, const Call& call) {
  if (!IsFiniteTime(left) || !IsFiniteTime(right))
    Throw(sqlstate::kNotSupported, "age() of an infinite timestamp is not supported");
  if (left < right) return Negate(Age(right, left, call));
  const TimeZone zone = ZoneOf(call, call.type(0));
  const int64_t later = zone.ToLocal(left);
  const int64_t earlier = zone.ToLocal(right);
  const CivilDate to = SplitDate(TimestampToDate(later));
  const CivilDate from = SplitDate(TimestampToDate(earlier));
  const int64_t micros = FloorModulo(later, kMicrosPerDay) - FloorModulo(earlier, kMicrosPerDay);
  int64_t days = to.day - from.day - (micros < 0 ? 1 : 0);
  int64_t months = (to.year - from.year) * 12 + to.month - from.month;
  for (; days < 0; --months) days += DaysInMonth(from.year, from.month);
  return CheckInterval(months, days, FloorModulo(micros, kMicrosPerDay));
}

int64_t Bin(Interval stride, int64_t source, int64_t origin) {
  if (!IsFiniteTime(source)) return source;
  if (!IsFiniteTime(origin)) Throw(sqlstate::kDatetimeOverflow, "origin out of range");
  if (stride.months != 0) {
    Throw(sqlstate::kNotSupported, "timestamps cannot be binned into intervals containing months or years");
  }
  const int64_t step = CheckInterval(0, 0, stride.Span()).micros;
  if (step <= 0) Throw(sqlstate::kDatetimeOverflow, "stride must be greater than zero");
  const int64_t distance = CheckInterval(0, 0, __int128{source} - origin).micros;
  return CheckTimestamp(__int128{source} - FloorModulo(distance, step));
}

// Of two periods given by their ends, in either order. With one end NULL, a period is known only to touch the other.
Value Overlaps(Value start1, Value end1, Value start2, Value end2) {
  const auto arrange = [](Value& start, Value& end) {
    if (start.is_null() || (!end.is_null() && start.as_int() > end.as_int())) std::swap(start, end);
  };
  arrange(start1, end1);
  arrange(start2, end2);
  if (start1.is_null() || start2.is_null()) return {};
  if (start1.as_int() > start2.as_int()) return Overlaps(start2, end2, start1, end1);
  if (end1.is_null()) return {};
  const bool together = start1.as_int() == start2.as_int();
  if (!together && start2.as_int() < end1.as_int()) return Value::Bool(true);
  return end2.is_null() ? Value() : Value::Bool(together);
}

}  // namespace

int64_t AddInterval(int64_t timestamp, const Interval& interval, const TimeZone& zone) {
  if (!IsFiniteTime(timestamp)) return timestamp;
  const auto move_date = [&](auto move) {
    const int64_t local = timestamp + zone.OffsetAt(timestamp) * kMicrosPerSecond;
    timestamp =
        zone.ToInstant(CheckTimestamp(JoinTimestamp(move(TimestampToDate(local)), FloorModulo(local, kMicrosPerDay))));
  };
  if (interval.months != 0) {
    move_date([&](int64_t date) {
      const CivilDate from = SplitDate(date);
      const int64_t months = from.year * 12 + from.month - 1 + interval.months;
      const int64_t year = FloorDivide(months, 12);
      const int month = static_cast<int>(FloorModulo(months, 12)) + 1;
      return JoinDate({year, month, std::min(from.day, DaysInMonth(year, month))});
    });
  }
  if (interval.days != 0) move_date([&](int64_t date) { return date + interval.days; });
  return CheckTimestamp(__int128{timestamp} + interval.micros);
}

Interval AddIntervals(const Interval& left, const Interval& right) {
  return CheckInterval(__int128{left.months} + right.months, __int128{left.days} + right.days,
                       __int128{left.micros} + right.micros);
}

Interval SubtractIntervals(const Interval& left, const Interval& right) {
  return CheckInterval(__int128{left.months} - right.months, __int128{left.days} - right.days,
                       __int128{left.micros} - right.micros);
}

Interval MultiplyInterval(const Interval& interval, double factor) {
  return ScaleInterval(interval, [factor](double part) { return part * factor; });
}

Interval DivideInterval(const Interval& interval, double divisor) {
  if (divisor == 0) ThrowDivisionByZero();
  return ScaleInterval(interval, [divisor](double part) { return part / divisor; });
}

void AddDatetimeArithmetic(FunctionTable& table) {
  table.AddFor({"timestamp", "timestamptz"}, {
                                                 {"+($, interval) $", KernelOf<Move<0, false>>},
                                                 {"+(interval, $) $", KernelOf<Move<1, false>>},
                                                 {"-($, interval) $", KernelOf<Move<0, true>>},
                                                 {"-($, $) interval", KernelOf<SubtractTimestamps>},
                                                 {"age($, $) interval", KernelOf<Age>},
                                                 {"date_bin(interval, $, $) $", KernelOf<Bin>},
                                             });
  table.AddFor({"time", "timestamp", "timestamptz"},
               {Definition("overlaps($, $, $, $) bool", KernelOf<Overlaps>).TakingNulls()});
  table.Add({
      {"+(date, int4) date", KernelOf<AddDays>},
      {"+(int4, date) date", [](int64_t days, int64_t date) { return AddDays(date, days); }},
      {"-(date, int4) date", [](int64_t date, int64_t days) { return AddDays(date, -days); }},
      {"-(date, date) int4", KernelOf<SubtractDates>},
      {"+(date, interval) timestamp", KernelOf<Move<0, false>>},
      {"+(interval, date) timestamp", KernelOf<Move<1, false>>},
      {"-(date, interval) timestamp", KernelOf<Move<0, true>>},
      {"+(date, time) timestamp", KernelOf<AddTime>},
      {"+(time, date) timestamp", [](int64_t time, int64_t date) { return AddTime(date, time); }},
      {"+(time, interval) time", [](int64_t time, Interval span) { return AddToClock(time, span.micros); }},
      {"+(interval, time) time", [](Interval span, int64_t time) { return AddToClock(time, span.micros); }},
      {"-(time, interval) time",
       [](int64_t time, Interval span) { return AddToClock(time, -(span.micros % kMicrosPerDay)); }},
      {"-(time, time) interval", [](int64_t left, int64_t right) { return Interval{.micros = left - right}; }},
      {"+(interval, interval) interval", KernelOf<AddIntervals>},
      {"-(interval, interval) interval", KernelOf<SubtractIntervals>},
      {"-(interval) interval", KernelOf<Negate>},
      {"*(interval, float8) interval", KernelOf<MultiplyInterval>},
      {"*(float8, interval) interval", [](double factor, Interval span) { return MultiplyInterval(span, factor); }},
      {"/(interval, float8) interval", KernelOf<DivideInterval>},
      {"justify_hours(interval) interval", KernelOf<Justify<true, false>>},
      {"justify_days(interval) interval", KernelOf<Justify<false, true>>},
      {"justify_interval(interval) interval", KernelOf<Justify<true, true>>},
  });
}

}  // namespace viewkeeper
