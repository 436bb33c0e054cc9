#include "service/cdc/wire_form.h"

#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Encoding = WireForm::Encoding;
using enum WireForm::Spelling;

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
    {"string", "io.debezium.time.ZonedTimestamp", {Encoding::kZonedTimestamp, 0, kIso}},
    {"int32", "io.debezium.time.Date", {Encoding::kDate}},
    {"int32", "io.debezium.time.Time", {Encoding::kTime, kMillis}},
    {"int64", "io.debezium.time.MicroTime", {Encoding::kTime, kMicros}},
    {"int64", "io.debezium.time.NanoTime", {Encoding::kTime, kNanos}},
    {"int64", "io.debezium.time.Timestamp", {Encoding::kTimestamp, kMillis}},
    {"int64", "io.debezium.time.MicroTimestamp", {Encoding::kTimestamp, kMicros}},
    {"int64", "io.debezium.time.NanoTimestamp", {Encoding::kTimestamp, kNanos}},
    {"int64", "io.debezium.time.MicroDuration", {Encoding::kDuration, kMicros}},
    {"int32", "org.apache.kafka.connect.data.Date", {Encoding::kDate}},
    {"int32", "org.apache.kafka.connect.data.Time", {Encoding::kTime, kMillis}},
    {"int64", "org.apache.kafka.connect.data.Timestamp", {Encoding::kTimestamp, kMillis}},
    {"string", "io.debezium.time.IsoDate", {Encoding::kDate, 0, kIso}},
    {"string", "io.debezium.time.IsoTime", {Encoding::kTime, 0, kIso}},
    {"string", "io.debezium.time.IsoTimestamp", {Encoding::kTimestamp, 0, kIso}},
    {"string", "io.debezium.time.Interval", {Encoding::kDuration, 0, kIso}},
    {"struct", "io.debezium.time.StructuredDate", {Encoding::kDate, 0, kStructure}},
    {"struct", "io.debezium.time.StructuredTime", {Encoding::kTime, 0, kStructure}},
    {"struct", "io.debezium.time.StructuredTimestamp", {Encoding::kTimestamp, 0, kStructure}},
    {"struct", "io.debezium.time.StructuredZonedTimestamp", {Encoding::kZonedTimestamp, 0, kStructure}},
    {"struct", "io.debezium.time.StructuredDuration", {Encoding::kDuration, 0, kStructure}},
    {"int32", "io.debezium.time.Year", {Encoding::kInteger}},
    {"string", "io.debezium.data.EnumSet", {Encoding::kString}},
    {"bytes", "io.debezium.data.Bits", {Encoding::kBits}},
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

bool StandsForBigintUnsigned(const Type& type, WireDialect dialect) {
  return dialect.is_mysql && type.Is(TypeId::kNumeric) && type.precision == 20 && type.scale == 0;
}

Encoding TextEncodingOf(WireModes::Binary mode) {
  if (mode == WireModes::Binary::kBytes) return Encoding::kHexOrBase64Text;
  return mode == WireModes::Binary::kHex ? Encoding::kHexText : Encoding::kBase64Text;
}

WireForm DecimalForm(const Type& type, WireDialect dialect) {
  const WireModes::Decimal mode = dialect.modes->decimal;
  return {.encoding = mode == WireModes::Decimal::kDouble   ? Encoding::kFloat64
                      : mode == WireModes::Decimal::kString ? Encoding::kDecimalText
                                                            : DefaultEncoding(type),
          .scale = type.scale,
          .is_assumed = !dialect.modes->are_stated,
          .is_unsigned = StandsForBigintUnsigned(type, dialect)};
}

WireForm TimeForm(Encoding encoding, const Type& type, WireDialect dialect) {
  using Time = WireModes::Time;
  const Time mode = dialect.modes->time;
  if (mode == Time::kStructured) return {encoding, 0, kStructure};
  if (encoding == Encoding::kDuration) return {encoding, kMicros, dialect.modes->has_iso_intervals ? kIso : kNumber};
  if (mode == Time::kIso || encoding == Encoding::kZonedTimestamp) return {encoding, 0, kIso};
  if (mode != Time::kAdaptive && mode != Time::kAdaptiveMicroTime) {
    return {encoding, mode == Time::kMillis ? kMillis : mode == Time::kMicros ? kMicros : kNanos};
  }
  if (encoding == Encoding::kTime && (dialect.is_mysql || mode == Time::kAdaptiveMicroTime)) return {encoding, kMicros};
  // With no precision, MySQL's DATETIME has none of a second's digits, and PostgreSQL's timestamp has six.
  return {.encoding = encoding,
          .scale = type.precision >= 0 && type.precision <= kMillis ? kMillis : kMicros,
          .is_assumed = dialect.is_mysql && encoding == Encoding::kTimestamp && type.precision < 0};
}

WireForm ElementForm(const Type& type, WireDialect dialect) {
  const Encoding encoding = DefaultEncoding(type);
  switch (type.id) {
    case TypeId::kBool:
      return {dialect.is_mysql ? Encoding::kFlag : encoding};
    case TypeId::kNumeric:
      return DecimalForm(type, dialect);
    case TypeId::kBytea:
      return {dialect.modes->binary == WireModes::Binary::kBytes ? encoding : TextEncodingOf(dialect.modes->binary)};
    case TypeId::kInterval:  // MySQL's TIME may be negative, or longer than a day.
      return TimeForm(dialect.is_mysql ? Encoding::kTime : encoding, type, dialect);
    case TypeId::kDate:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return TimeForm(encoding, type, dialect);
    default:
      return {encoding};
  }
}

// What `sent` stands for in a column of `type`, whose own default it is not.
Encoding Reinterpret(Encoding sent, const Type& type, WireDialect dialect) {
  const auto if_one_of = [&](auto... accepted) { return ((sent == accepted) || ...) ? sent : Encoding::kUnknown; };
  switch (type.id) {
    case TypeId::kBool:
      return dialect.is_mysql && sent == Encoding::kInteger ? Encoding::kFlag : Encoding::kUnknown;
    case TypeId::kInt2:
    case TypeId::kInt4:
    case TypeId::kInt8:
      return if_one_of(Encoding::kBits);
    case TypeId::kNumeric:
      if (sent == Encoding::kString) return Encoding::kDecimalText;
      return if_one_of(Encoding::kDecimal, Encoding::kVariableDecimal, Encoding::kInteger, Encoding::kFloat64);
    case TypeId::kFloat4:  // Some versions send MySQL's FLOAT as a double.
      return dialect.is_mysql && sent == Encoding::kFloat64 ? Encoding::kFloat32 : Encoding::kUnknown;
    case TypeId::kFloat8:
      return if_one_of(Encoding::kFloat32, Encoding::kInteger);
    case TypeId::kBytea:
      if (sent == Encoding::kBits) return Encoding::kBytes;
      return sent == Encoding::kString ? TextEncodingOf(dialect.modes->binary) : Encoding::kUnknown;
    case TypeId::kTime:  // In the structured mode, MySQL's TIME is a duration.
      return dialect.is_mysql ? if_one_of(Encoding::kDuration) : Encoding::kUnknown;
    case TypeId::kTimestamp:
      return if_one_of(Encoding::kDate);
    case TypeId::kInterval:
      return if_one_of(Encoding::kTime);
    default:
      return Encoding::kUnknown;
  }
}

}  // namespace

WireForm WireForm::For(const Type& type, WireDialect dialect) {
  WireForm form = ElementForm(type, dialect);
  if (dialect.is_mysql && form.encoding == Encoding::kTime && form.spelling == kStructure) {
    form.encoding = Encoding::kDuration;
  }
  form.is_array = type.is_array;
  return form;
}

WireForm WireForm::Named(std::string_view connect_type, std::string_view logical_name) {
  for (const auto& named : kNamedForms) {
    if (named.connect_type == connect_type && named.logical_name == logical_name) return named.form;
  }
  return {};
}

std::optional<WireForm> WireForm::ReadAs(const Type& type, WireDialect dialect) const {
  WireForm form = *this;
  if (encoding != DefaultEncoding(type)) form.encoding = Reinterpret(encoding, type, dialect);
  if (is_array != type.is_array || form.encoding == Encoding::kUnknown) return std::nullopt;
  form.is_unsigned = encoding == Encoding::kInteger && StandsForBigintUnsigned(type, dialect);
  return form;
}

std::string_view WireForm::Describe() const {
  if (spelling != kNumber) return spelling == kIso ? "ISO 8601 text" : "an object of its parts";
  switch (encoding) {
    case Encoding::kBoolean:
      return "true or false";
    case Encoding::kFlag:
      return "true, false, 1 or 0";
    case Encoding::kDecimalText:
      return "a number in a string";
    case Encoding::kHexText:
      return "hexadecimal text";
    case Encoding::kHexOrBase64Text:
      return "text that is either hexadecimal or base64, and must not pass for both";
    case Encoding::kInteger:
      return "a whole number";
    case Encoding::kFloat32:
    case Encoding::kFloat64:
      return "a number";
    case Encoding::kDecimal:
      return is_assumed ? "base64 text that does not also pass for a plain number" : "base64 text";
    case Encoding::kBits:
    case Encoding::kBase64Text:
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
      if (is_assumed) return "a number of microseconds that does not also pass for milliseconds";
      return scale == kMillis   ? "a number of milliseconds"
             : scale == kMicros ? "a number of microseconds"
                                : "a number of nanoseconds";
    case Encoding::kZonedTimestamp:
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

void ThrowMisfit() { Throw(sqlstate::kBadData, "the value does not fit its column"); }

}  // namespace viewkeeper
