#include <algorithm>
#include <array>
#include <cmath>

#include "views/expr/function_table.h"
#include "views/expr/functions/calendar.h"
#include "views/value/numeric.h"
#include "views/value/time_unit.h"
#include "views/value/time_zone.h"

namespace viewkeeper {
namespace {

using enum TimeUnit;

// The name of a field: a unit, or one of these.
constexpr auto kOtherFields = std::to_array<Text>(
    {"epoch", "julian", "isoyear", "dow", "isodow", "doy", "timezone", "timezone_hour", "timezone_minute"});

struct FieldName {
  FieldName(Text text, const Type& of) : word(AsciiLower(text)), unit(FindTimeUnit(word)), type(of) {
    if (!unit && std::ranges::count(kOtherFields, word) == 0) Unrecognized();
  }

  [[noreturn]] void Unrecognized() const {
    Throw(sqlstate::kBadParameter, "unit \"{}\" not recognized for type {}", word, type.WithoutModifiers().Name());
  }

  [[noreturn]] void Unsupported() const {
    Throw(sqlstate::kNotSupported, "unit \"{}\" not supported for type {}", word, type.WithoutModifiers().Name());
  }

  std::string word;
  std::optional<TimeUnit> unit;
  const Type& type;
};

// extract() gives the exact number, and date_part() the double, which PostgreSQL works out by its own route.
struct Number {
  static Number Whole(int64_t number) { return {Value::Decimal(number, 0), static_cast<double>(number)}; }

  Value exact;
  double approximate = 0;
};

Number ClockField(TimeUnit unit, int64_t micros) {
  if (unit == kHour) return Number::Whole(micros / kMicrosPerHour);
  if (unit == kMinute) return Number::Whole(micros / kMicrosPerMinute % 60);
  micros %= kMicrosPerMinute;
  const int64_t fraction = micros % kMicrosPerSecond;
  const auto length = static_cast<double>(UnitLength(unit));
  return {Value::Decimal(micros, 3 * static_cast<uint32_t>(unit)),
          static_cast<double>(micros - fraction) / length + static_cast<double>(fraction) / length};
}

Number Seconds(__int128 micros, Arena& arena) {
  return {NumericFromInt128(micros, 6, arena), static_cast<double>(micros) / kMicrosPerSecond};
}

int64_t DateField(const FieldName& field, int64_t date) {
  if (field.word == "dow") return DayOfWeek(date);
  if (field.word == "isodow") return IsoDayOfWeek(date);
  if (field.word == "doy") return DayOfYear(date);
  if (field.word == "isoyear") return Era(IsoYear(date), 1);
  if (field.word == "julian") return date + kJulianDayOf1970;
  if (field.word == "epoch") return date * (kMicrosPerDay / kMicrosPerSecond);
  const TimeUnit unit = field.unit.value_or(kHour);
  const CivilDate civil = SplitDate(date);
  if (unit < kDay) field.Unsupported();
  if (unit == kDay) return civil.day;
  if (unit == kWeek) return IsoWeek(date);
  if (unit < kYear) return (civil.month - 1) / UnitLength(unit) + 1;
  return unit == kDecade ? FloorDivide(civil.year, 10) : Era(civil.year, UnitLength(unit) / 12);
}

Number MomentField(const FieldName& field, int64_t moment, bool as_date, const Call& call) {
  if (!IsFiniteTime(moment)) {
    if (as_date) DateField(field, 0);
    const bool grows =
        field.unit >= kYear || field.word == "epoch" || field.word == "julian" || field.word == "isoyear";
    return grows ? Number{NumericInfinity(moment < 0 ? -1 : 1), moment < 0 ? -INFINITY : INFINITY} : Number();
  }
  if (as_date) return Number::Whole(DateField(field, moment));
  if (field.word == "epoch") return Seconds(__int128{moment} + kMicros1970To2000, call.arena());
  const bool zoned = field.type.id == TypeId::kTimestampTz;
  const int32_t offset = zoned ? call.zone().OffsetAt(moment) : 0;
  if (zoned && field.word.starts_with("timezone")) {
    return Number::Whole(field.word == "timezone"        ? offset
                         : field.word == "timezone_hour" ? offset / 3600
                                                         : offset / 60 % 60);
  }
  const int64_t local = moment + offset * kMicrosPerSecond;
  const int64_t time = FloorModulo(local, kMicrosPerDay);
  if (field.unit && *field.unit < kDay) return ClockField(*field.unit, time);
  const Number whole = Number::Whole(DateField(field, TimestampToDate(local)));
  if (field.word != "julian") return whole;
  const Value fraction = DivideNumerics(Value::Decimal(time, 0), Value::Decimal(kMicrosPerDay, 0), call.arena());
  return {AddNumerics(whole.exact, fraction, call.arena()),
          whole.approximate + Seconds(time, call.arena()).approximate / 86'400};
}

Number IntervalField(const FieldName& field, const Interval& interval, Arena& arena) {
  if (field.word == "epoch") {
    constexpr int64_t kSecondsPerDay = 86'400;
    const std::array<int64_t, 3> parts = {interval.months / 12 * (1461 * kSecondsPerDay / 4),
                                          interval.months % 12 * kDaysPerMonth * kSecondsPerDay,
                                          interval.days * kSecondsPerDay};
    Number epoch = Seconds(interval.micros, arena);
    for (const int64_t seconds : parts) {
      epoch = {AddNumerics(epoch.exact, Value::Decimal(seconds, 0), arena),
               epoch.approximate + static_cast<double>(seconds)};
    }
    return epoch;
  }
  const TimeUnit unit = field.unit.value_or(kWeek);
  if (unit == kWeek) field.Unsupported();
  if (unit < kDay) return ClockField(unit, interval.micros);
  if (unit == kDay) return Number::Whole(interval.days);
  if (unit == kMonth) return Number::Whole(interval.months % 12);
  return Number::Whole(unit == kQuarter ? interval.months % 12 / 3 + 1 : interval.months / UnitLength(unit));
}

Value Extract(Text name, Value value, const Call& call) {
  const FieldName field(name, call.type(1));
  const bool exact = call.expr.type.id == TypeId::kNumeric;
  Number number;
  if (field.type.id == TypeId::kInterval) {
    number = IntervalField(field, ReadInterval(value), call.arena());
  } else if (field.type.id == TypeId::kTime) {
    if (field.word != "epoch" && field.unit.value_or(kDay) >= kDay) field.Unsupported();
    number = field.unit ? ClockField(*field.unit, value.as_int()) : Seconds(value.as_int(), call.arena());
  } else {
    const bool is_date = field.type.id == TypeId::kDate;
    number = MomentField(field, is_date && !exact ? DateToTimestamp(value.as_int()) : value.as_int(), is_date && exact,
                         call);
  }
  return exact || number.exact.is_null() ? number.exact : Value::Float(number.approximate);
}

TimeUnit TruncationUnit(Text name, const Type& type) {
  const FieldName field(name, type);
  if (field.word.starts_with("timezone")) field.Unsupported();
  if (!field.unit) field.Unrecognized();
  if (field.unit == kWeek && type.id == TypeId::kInterval) field.Unsupported();
  return *field.unit;
}

int64_t TruncateDate(TimeUnit unit, int64_t date) {
  if (unit == kDay) return date;
  if (unit == kWeek) return date - IsoDayOfWeek(date) + 1;
  const CivilDate civil = SplitDate(date);
  const int64_t first = unit > kDecade ? 12 : 0;  // Centuries and millennia start at year 1.
  int64_t months = civil.year * 12 + civil.month - 1;
  months -= FloorModulo(months - first, UnitLength(unit));
  return JoinDate({FloorDivide(months, 12), static_cast<int>(FloorModulo(months, 12)) + 1, 1});
}

int64_t Truncate(Text name, int64_t moment, const TimeZone& zone, const Type& type) {
  if (!IsFiniteTime(moment)) return moment;
  const TimeUnit unit = TruncationUnit(name, type);
  const int64_t local = moment + zone.OffsetAt(moment) * kMicrosPerSecond;
  if (unit < kDay) return CheckTimestamp(moment - FloorModulo(local, UnitLength(unit)));
  return zone.ToInstant(CheckTimestamp(JoinTimestamp(TruncateDate(unit, TimestampToDate(local)), 0)));
}

Interval TruncateInterval(Text name, Interval interval, const Call& call) {
  const TimeUnit unit = TruncationUnit(name, call.type(1));
  if (unit < kDay) return {interval.months, interval.days, interval.micros - interval.micros % UnitLength(unit)};
  if (unit == kDay) return {interval.months, interval.days};
  return {interval.months - static_cast<int32_t>(interval.months % UnitLength(unit))};
}

// A view mostly names one zone, so the last is remembered.
const TimeZone& ZoneNamed(Text name) {
  thread_local std::pair<std::string, TimeZone> last("UTC", TimeZone());
  if (last.first == name) return last.second;
  const std::optional<TimeZone> zone = TimeZone::Find(name);
  if (!zone) {
    Throw(MakeError(sqlstate::kBadParameter, "time zone \"{}\" not recognized", name)
              .WithHint("use a full name, such as America/Sao_Paulo"));
  }
  last = {std::string(name), *zone};
  return last.second;
}

int64_t AtZone(Value zone, int64_t moment, const Call& call) {
  if (!IsFiniteTime(moment)) return moment;
  const auto convert = call.expr.type.id == TypeId::kTimestamp ? &TimeZone::ToLocal : &TimeZone::ToInstant;
  if (!call.type(0).Is(TypeId::kInterval)) return (ZoneNamed(zone.bytes()).*convert)(moment);
  const Interval offset = ReadInterval(zone);
  if (offset.months != 0 || offset.days != 0)
    Throw(sqlstate::kBadParameter, "interval time zone must not include months or days");
  return (TimeZone(static_cast<int32_t>(offset.micros / kMicrosPerSecond)).*convert)(moment);
}

void CheckZone(std::span<const ExprPtr> args) {
  if (IsTextual(args[0]->type.id)) ZoneNamed(ConstantText(args[args.size() == 3 ? 2 : 0]).value_or("UTC"));
}

void CheckField(std::span<const ExprPtr> args) {
  [[maybe_unused]] const FieldName field(ConstantText(args[0]).value_or("day"), args[1]->type);
}

int64_t MakeDate(int64_t year, int64_t month, int64_t day) {
  const CivilDate date{year < 0 ? year + 1 : year, static_cast<int>(month), static_cast<int>(day)};
  if (year == 0 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(date.year, date.month)) {
    Throw(sqlstate::kDatetimeOverflow, "date field value out of range: {}-{:02}-{:02}", year, month, day);
  }
  return CheckDate(JoinDate(date));
}

int64_t MakeTime(int64_t hour, int64_t minute, double second) {
  const double micros = std::rint(second * kMicrosPerSecond);
  if (hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && micros >= 0 && micros <= kMicrosPerMinute) {
    const int64_t time = hour * kMicrosPerHour + minute * kMicrosPerMinute + static_cast<int64_t>(micros);
    if (time <= kMicrosPerDay) return time;
  }
  Throw(sqlstate::kDatetimeOverflow, "time field value out of range: {}:{:02}:{:02g}", hour, minute, second);
}

int64_t MakeTimestamp(int64_t year, int64_t month, int64_t day, int64_t hour, int64_t minute, double second,
                      const Call& call) {
  const int64_t date = MakeDate(year, month, day);
  const int64_t local = CheckTimestamp(JoinTimestamp(date, MakeTime(hour, minute, second)));
  if (call.size() == 6) return call.expr.type.id == TypeId::kTimestamp ? local : call.zone().ToInstant(local);
  // Here, unlike in AT TIME ZONE, a bare offset counts eastwards.
  const Text name = call.args[6].bytes();
  if (!name.empty() && IsDigit(name.front()))
    Throw(sqlstate::kBadParameter, "invalid input syntax for type numeric time zone: \"{}\"", name);
  if (name.starts_with('+') || name.starts_with('-')) return ZoneNamed(name).ToLocal(local);
  return ZoneNamed(name).ToInstant(local);
}

__int128 ToMicros(double seconds, Text type) {
  if (!(std::abs(seconds) < 1e15)) Throw(sqlstate::kDatetimeOverflow, "{} out of range", type);
  return static_cast<__int128>(std::rint(seconds * kMicrosPerSecond));
}

Interval MakeSpan(int64_t years, int64_t months, int64_t weeks, int64_t days, int64_t hours, int64_t minutes,
                  double seconds) {
  return CheckInterval(years * 12 + months, weeks * 7 + days,
                       ToMicros(seconds, "interval") + (hours * 60 + minutes) * __int128{kMicrosPerMinute});
}

int64_t FromEpoch(double seconds) {
  if (std::isinf(seconds)) return seconds < 0 ? kMinusInfinity : kInfinity;
  return CheckTimestamp(ToMicros(seconds - kDays1970To2000 * 86'400.0, "timestamp"));
}

}  // namespace

void AddDatetimeFields(FunctionTable& table) {
  table.AddFor({"date", "time", "timestamp", "timestamptz", "interval"},
               {Definition("extract(text, $) numeric", KernelOf<Extract>).CheckedBy(CheckField),
                Definition("date_part(text, $) float8", KernelOf<Extract>).CheckedBy(CheckField)});
  table.AddFor({"date", "timestamp", "timestamptz"}, {{"isfinite($) bool", KernelOf<IsFiniteTime>}});
  table.AddFor({"text", "interval"},
               {Definition("timezone($, timestamptz) timestamp", KernelOf<AtZone>).CheckedBy(CheckZone),
                Definition("timezone($, timestamp) timestamptz", KernelOf<AtZone>).CheckedBy(CheckZone)});
  table.Add({
      Definition("date_trunc(text, timestamp) timestamp",
                 [](Text unit, int64_t at, const Call& call) { return Truncate(unit, at, TimeZone(), call.type(1)); })
          .CheckedBy(CheckField),
      Definition("date_trunc(text, timestamptz) timestamptz",
                 [](Text unit, int64_t at, const Call& call) { return Truncate(unit, at, call.zone(), call.type(1)); })
          .CheckedBy(CheckField),
      Definition("date_trunc(text, timestamptz, text) timestamptz",
                 [](Text unit, int64_t at, Text zone, const Call& call) {
                   return IsFiniteTime(at) ? Truncate(unit, at, ZoneNamed(zone), call.type(1)) : at;
                 })
          .CheckedBy(CheckZone),
      Definition("date_trunc(text, interval) interval", KernelOf<TruncateInterval>).CheckedBy(CheckField),
      {"isfinite(interval) bool", [] { return true; }},
      {"make_date(int4, int4, int4) date", KernelOf<MakeDate>},
      {"make_time(int4, int4, float8) time", KernelOf<MakeTime>},
      {"make_timestamp(int4, int4, int4, int4, int4, float8) timestamp", KernelOf<MakeTimestamp>},
      {"make_timestamptz(int4, int4, int4, int4, int4, float8) timestamptz", KernelOf<MakeTimestamp>},
      {"make_timestamptz(int4, int4, int4, int4, int4, float8, text) timestamptz", KernelOf<MakeTimestamp>},
      {"make_interval(years int4=0, months int4=0, weeks int4=0, days int4=0, hours int4=0, mins int4=0, secs "
       "float8=0) interval",
       KernelOf<MakeSpan>},
      {"to_timestamp(float8) timestamptz", KernelOf<FromEpoch>},
  });
}

}  // namespace viewkeeper
