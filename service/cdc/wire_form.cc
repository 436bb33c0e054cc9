#include "service/cdc/wire_form.h"

#include <algorithm>

#include "service/cdc/digits.h"
#include "views/value/datetime.h"
#include "views/value/numeric.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

using Encoding = WireForm::Encoding;

constexpr int32_t kMillis = 3;
constexpr int32_t kMicros = 6;
constexpr int32_t kNanos = 9;

// Infinities as Debezium sends them. None lies in PostgreSQL's finite range. A date's differs between the stream and
// a snapshot, and a timestamp's between versions.
constexpr int64_t kInfiniteDates[] = {-2147472692, -622191234, -622191233};
constexpr int64_t kMinusInfiniteDates[] = {-2147472691, -625821272};
constexpr int64_t kInfiniteTimestamps[] = {kInfinity, 9223372036825200000};
constexpr int64_t kMinusInfiniteTimestamps[] = {kMinusInfinity, -9223372036832400000};

constexpr struct {
  std::string_view connect_type;
  std::string_view logical_name;
  WireForm form;
} kNamedForms[] = {
    {"boolean", "", {Encoding::kBoolean}},
    {"int8", "", {Encoding::kInteger}},
    {"int16", "", {Encoding::kInteger}},
    {"int32", "", {Encoding::kInteger}},
    {"int64", "", {Encoding::kInteger}},
    {"float", "", {Encoding::kFloat32}},
    {"double", "", {Encoding::kFloat64}},
    {"bytes", "", {Encoding::kBytes}},
    {"bytes", "org.apache.kafka.connect.data.Decimal", {Encoding::kDecimal}},
    {"struct", "io.debezium.data.VariableScaleDecimal", {Encoding::kVariableDecimal}},
    {"string", "", {Encoding::kString}},
    {"string", "io.debezium.data.Enum", {Encoding::kString}},
    {"string", "io.debezium.data.Json", {Encoding::kString}},
    {"string", "io.debezium.data.Uuid", {Encoding::kString}},
    {"string", "io.debezium.time.ZonedTimestamp", {Encoding::kZonedTimestamp}},
    {"int32", "io.debezium.time.Date", {Encoding::kDate}},
    {"int32", "io.debezium.time.Time", {Encoding::kTime, kMillis}},
    {"int64", "io.debezium.time.MicroTime", {Encoding::kTime, kMicros}},
    {"int64", "io.debezium.time.NanoTime", {Encoding::kTime, kNanos}},
    {"int64", "io.debezium.time.Timestamp", {Encoding::kTimestamp, kMillis}},
    {"int64", "io.debezium.time.MicroTimestamp", {Encoding::kTimestamp, kMicros}},
    {"int64", "io.debezium.time.NanoTimestamp", {Encoding::kTimestamp, kNanos}},
    {"int64", "io.debezium.time.MicroDuration", {Encoding::kDuration, kMicros}},
};

bool IsSentAsString(TypeId id) {
  return IsTextual(id) || id == TypeId::kUuid || id == TypeId::kJson || id == TypeId::kJsonb || id == TypeId::kInet ||
         id == TypeId::kEnum;
}

Encoding DefaultEncoding(const Type& type) {
  switch (type.id) {
    case TypeId::kBool:
      return Encoding::kBoolean;
    case TypeId::kInt2:
    case TypeId::kInt4:
    case TypeId::kInt8:
      return Encoding::kInteger;
    case TypeId::kFloat4:
      return Encoding::kFloat32;
    case TypeId::kFloat8:
      return Encoding::kFloat64;
    case TypeId::kNumeric:
      return type.precision < 0 ? Encoding::kVariableDecimal : Encoding::kDecimal;
    case TypeId::kBytea:
      return Encoding::kBytes;
    case TypeId::kDate:
      return Encoding::kDate;
    case TypeId::kTime:
      return Encoding::kTime;
    case TypeId::kTimestamp:
      return Encoding::kTimestamp;
    case TypeId::kTimestampTz:
      return Encoding::kZonedTimestamp;
    case TypeId::kInterval:
      return Encoding::kDuration;
    default:
      return IsSentAsString(type.id) ? Encoding::kString : Encoding::kUnknown;
  }
}

int64_t Within(__int128 number, int64_t min, int64_t max) {
  if (number < min || number > max) ThrowMisfit();
  return static_cast<int64_t>(number);
}

__int128 ToMicros(int64_t number, int32_t digits) {
  if (digits == kMillis) return static_cast<__int128>(number) * 1000;
  if (digits == kNanos && number % 1000 != 0) ThrowMisfit();
  return digits == kNanos ? number / 1000 : number;
}

int64_t WithinPrecision(int64_t micros, const Type& type) {
  if (type.precision >= 0 && RoundMicros(micros, type.precision) != micros) ThrowMisfit();
  return micros;
}

Value FitExactly(Value number, const Type& type, Arena& arena) {
  const Value fitted = FitNumeric(type, number, arena);
  if (!fitted.IdenticalTo(number) && CompareNumerics(fitted, number) != 0) ThrowMisfit();
  return fitted;
}

Value FromPlainInteger(int64_t number, const Type& type, Arena& arena) {
  switch (type.id) {
    case TypeId::kInt2:
      return Value::Int(Within(number, INT16_MIN, INT16_MAX));
    case TypeId::kInt4:
      return Value::Int(Within(number, INT32_MIN, INT32_MAX));
    case TypeId::kNumeric:
      return FitExactly(Value::Decimal(number, 0), type, arena);
    case TypeId::kFloat8:
      return Value::Float(static_cast<double>(number));
    default:
      return Value::Int(number);
  }
}

int64_t ReadDate(int64_t days) {
  if (std::ranges::count(kInfiniteDates, days) > 0) return kInfinity;
  return std::ranges::count(kMinusInfiniteDates, days) > 0 ? kMinusInfinity : CheckDate(days);
}

int64_t ReadTimestamp(int64_t number, int32_t digits, const Type& type) {
  if (std::ranges::count(kInfiniteTimestamps, number) > 0) return kInfinity;
  if (std::ranges::count(kMinusInfiniteTimestamps, number) > 0) return kMinusInfinity;
  return WithinPrecision(CheckTimestamp(ToMicros(number, digits) - kMicros1970To2000), type);
}

// The number that follows `separator` at `position`.
int TwoDigits(std::string_view text, size_t position, char separator, int min, int max) {
  if (text[position] != separator || !IsDigit(text[position + 1]) || !IsDigit(text[position + 2])) ThrowMisfit();
  return static_cast<int>(Within((text[position + 1] - '0') * 10 + (text[position + 2] - '0'), min, max));
}

int64_t Digits(std::string_view text, size_t count_min, size_t count_max) {
  const std::optional<uint64_t> number = ParseDigits(text);
  if (!number || text.size() < count_min || text.size() > count_max) ThrowMisfit();
  return static_cast<int64_t>(*number);
}

// As Java prints it, which PostgreSQL's input function cannot read: year 0 is 1 BC, and years beyond four digits have
// a sign.
int64_t ReadZonedTimestamp(std::string_view text, const Type& type) {
  constexpr std::string_view kAfterYear = "-MM-DDThh:mm:ss";
  constexpr int64_t kMicrosPerDigit[] = {0, 100'000, 10'000, 1000, 100, 10, 1};
  if (!text.ends_with('Z')) {
    if (text != "infinity" && text != "-infinity") ThrowMisfit();
    return text[0] == '-' ? kMinusInfinity : kInfinity;
  }
  text.remove_suffix(1);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const size_t year_size = std::ranges::find(text, '-') - text.begin();
  if (text.size() < year_size + kAfterYear.size()) ThrowMisfit();
  const int64_t year = Digits(text.substr(0, year_size), 4, 6) * (negative ? -1 : 1);
  text.remove_prefix(year_size);
  const int month = TwoDigits(text, 0, '-', 1, 12);
  const int day = TwoDigits(text, 3, '-', 1, 31);
  if (day > 28 && day > DaysInMonth(year, month)) ThrowMisfit();
  int64_t time = TwoDigits(text, 6, 'T', 0, 23) * kMicrosPerHour + TwoDigits(text, 9, ':', 0, 59) * kMicrosPerMinute +
                 TwoDigits(text, 12, ':', 0, 59) * kMicrosPerSecond;
  text.remove_prefix(kAfterYear.size());
  if (!text.empty()) {
    if (text[0] != '.') ThrowMisfit();
    const int64_t fraction = Digits(text.substr(1), 1, kMicros);
    time += fraction * kMicrosPerDigit[text.size() - 1];
  }
  return WithinPrecision(CheckTimestamp(JoinTimestamp(JoinDate({year, month, day}), time)), type);
}

}  // namespace

WireForm WireForm::DefaultFor(const Type& type) {
  const Encoding encoding = DefaultEncoding(type);
  const bool in_millis = encoding != Encoding::kDuration && type.precision >= 0 && type.precision <= kMillis;
  const int32_t second_digits = in_millis ? kMillis : kMicros;
  return {encoding, encoding == Encoding::kDecimal ? type.scale : second_digits, type.is_array};
}

WireForm WireForm::Named(std::string_view connect_type, std::string_view logical_name) {
  for (const auto& named : kNamedForms) {
    if (named.connect_type == connect_type && named.logical_name == logical_name) return named.form;
  }
  return {};
}

bool WireForm::CanBeReadAs(const Type& type) const {
  if (is_array != type.is_array || encoding == Encoding::kUnknown) return false;
  if (encoding == DefaultEncoding(type)) return true;
  switch (type.id) {
    case TypeId::kNumeric:
      return encoding == Encoding::kDecimal || encoding == Encoding::kVariableDecimal || encoding == Encoding::kInteger;
    case TypeId::kFloat8:
      return encoding == Encoding::kFloat32 || encoding == Encoding::kInteger;
    case TypeId::kTimestamp:
      return encoding == Encoding::kDate;
    default:
      return false;
  }
}

std::string_view WireForm::Describe() const {
  switch (encoding) {
    case Encoding::kBoolean:
      return "true or false";
    case Encoding::kInteger:
      return "a whole number";
    case Encoding::kFloat32:
    case Encoding::kFloat64:
      return "a number";
    case Encoding::kDecimal:
    case Encoding::kBytes:
      return "base64 text";
    case Encoding::kVariableDecimal:
      return "an object with a scale and a value";
    case Encoding::kString:
      return "a string";
    case Encoding::kDate:
      return "a number of days";
    case Encoding::kTime:
    case Encoding::kTimestamp:
    case Encoding::kDuration:
      return scale == kMillis   ? "a number of milliseconds"
             : scale == kMicros ? "a number of microseconds"
                                : "a number of nanoseconds";
    case Encoding::kZonedTimestamp:
      return "an ISO time that ends in Z";
    case Encoding::kUnknown:
      break;
  }
  return "null";
}

std::string_view ModeSettingOf(const Type& type) {
  switch (type.id) {
    case TypeId::kNumeric:
      return "decimal.handling.mode";
    case TypeId::kBytea:
      return "binary.handling.mode";
    case TypeId::kDate:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return "time.precision.mode";
    case TypeId::kInterval:
      return "interval.handling.mode";
    default:
      return "";
  }
}

Value FromWireInteger(int64_t number, WireForm form, const Type& type, Arena& arena) {
  switch (form.encoding) {
    case Encoding::kInteger:
      return FromPlainInteger(number, type, arena);
    case Encoding::kDate:
      return Value::Int(type.id == TypeId::kDate ? ReadDate(number) : DateToTimestamp(ReadDate(number)));
    case Encoding::kTime:
      return Value::Int(WithinPrecision(Within(ToMicros(number, form.scale), 0, kMicrosPerDay), type));
    case Encoding::kTimestamp:
      return Value::Int(ReadTimestamp(number, form.scale, type));
    case Encoding::kDuration:
      // The form cannot tell 1 day from 24 hours. Days are the likelier.
      return MakeInterval({.days = static_cast<int32_t>(number / kMicrosPerDay),
                           .micros = WithinPrecision(number % kMicrosPerDay, type)},
                          arena);
    default:
      ThrowMisfit();
  }
}

Value FromWireDecimal(std::string_view bytes, int64_t scale, const Type& type, Arena& arena) {
  constexpr size_t kBytesMax = (kNumericWholeDigitsMax + kNumericScaleMax) / 2;  // A byte holds over two digits.
  if (bytes.empty() || bytes.size() > kBytesMax) ThrowMisfit();
  const auto checked_scale = static_cast<int32_t>(Within(scale, -kNumericWholeDigitsMax, kNumericScaleMax));
  return FitExactly(NumericFromBytes(bytes, checked_scale, arena), type, arena);
}

Value FromWireString(std::string_view text, WireForm form, const Type& type, const Conventions& conventions,
                     Arena& arena) {
  if (form.encoding == Encoding::kZonedTimestamp) return Value::Int(ReadZonedTimestamp(text, type));
  if (form.encoding != Encoding::kString || text.find('\0') != std::string_view::npos) ThrowMisfit();
  return ParseText(type, text, conventions, arena);
}

void ThrowMisfit() { Throw(sqlstate::kBadData, "the value does not fit its column"); }

}  // namespace viewkeeper
