#include "views/value/binary_form.h"

#include <bit>

#include "views/base/big_endian.h"
#include "views/value/binary_text.h"
#include "views/value/datetime.h"
#include "views/value/numeric.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

// Every integer is big-endian.
//
//   numeric  = count (2) | weight of the first digit (2) | sign (2) | scale (2) | digits in base 10,000 (2 each)
//   date     = days from 2000 (4)
//   interval = microseconds (8) | days (4) | months (4)
//   inet     = family (1) | prefix length (1) | is cidr (1) | size (1) | address
//   jsonb    = version (1) | text

constexpr int64_t kNumericBase = 10'000;
constexpr int64_t kBaseDigits = 4;
constexpr int64_t kPowersOfTen[kBaseDigits] = {1, 10, 100, 1000};
constexpr size_t kNumericHeadBytes = 8;
constexpr uint16_t kPositive = 0;
constexpr uint16_t kNegative = 0x4000;
constexpr uint16_t kNaN = 0xc000;
constexpr uint16_t kPlusInfinite = 0xd000;
constexpr uint16_t kMinusInfinite = 0xf000;
constexpr uint16_t kInfiniteScale = 32;  // Means nothing, but is what PostgreSQL sends.
constexpr char kInet4 = 2;
constexpr char kInet6 = 3;
constexpr char kJsonbVersion = 1;

void Require(bool is_well_formed, const Type& type) {
  if (!is_well_formed) [[unlikely]]
    Throw(kBadBinary, "incorrect binary data format for type {}", type.Name());
}

int64_t ReadExactly(size_t size, const Type& type, std::string_view bytes) {
  Require(bytes.size() == size, type);
  return ReadBigEndian(bytes);
}

Value ReadNumeric(const Type& type, std::string_view bytes, Arena& arena) {
  Require(bytes.size() >= kNumericHeadBytes, type);
  const auto word = [&](size_t index) { return static_cast<uint16_t>(ReadBigEndian({&bytes[2 * index], 2})); };
  const int64_t count = word(0);
  const int64_t weight = static_cast<int16_t>(word(1));
  const uint16_t sign = word(2);
  const int64_t scale = word(3);
  Require(bytes.size() == kNumericHeadBytes + 2 * count && scale <= kNumericScaleMax, type);
  if (sign == kNaN) return NumericNaN();
  if (sign == kPlusInfinite || sign == kMinusInfinite) return NumericInfinity(sign == kPlusInfinite ? 1 : -1);
  Require(sign == kPositive || sign == kNegative, type);
  const int64_t fraction_places = (scale + kBaseDigits - 1) / kBaseDigits;
  const auto digit = [&](int64_t place) {
    const int64_t index = weight - place;
    const int64_t found = index < 0 || index >= count ? 0 : word(kNumericHeadBytes / 2 + index);
    Require(found < kNumericBase, type);
    return found;
  };
  if (weight + fraction_places < 4) {  // Sixteen digits at most.
    int64_t number = 0;
    for (int64_t place = weight; place >= -fraction_places; --place) number = number * kNumericBase + digit(place);
    number /= kPowersOfTen[(fraction_places * kBaseDigits - scale) % kBaseDigits];
    return Value::Decimal(sign == kNegative ? -number : number, scale);
  }
  std::string text = sign == kNegative ? "-0" : "0";
  for (int64_t place = std::max<int64_t>(weight, -1); place >= -fraction_places; --place) {
    if (place == -1) text.push_back('.');
    AppendInteger(digit(place), text, kBaseDigits);
  }
  text.resize(text.size() - (fraction_places * kBaseDigits - scale));
  return ParseNumeric(arena.Copy(text), arena);
}

void AppendNumericHead(int64_t count, int64_t weight, uint16_t sign, int64_t scale, std::string& out) {
  for (const int64_t word : {count, weight, int64_t{sign}, scale}) AppendBigEndian<2>(word, out);
}

void AppendBinaryNumeric(Value number, std::string& out) {
  if (IsNumericNaN(number)) return AppendNumericHead(0, 0, kNaN, 0, out);
  const int sign = NumericSign(number);
  if (!IsFiniteNumeric(number)) {
    return AppendNumericHead(0, 0, sign < 0 ? kMinusInfinite : kPlusInfinite, kInfiniteScale, out);
  }
  if (sign == 0) return AppendNumericHead(0, 0, kPositive, NumericScale(number), out);
  const NumericDigits all(number);
  const std::string_view digits = all.significant();
  const int64_t weight = FloorDivide(int64_t{all.exponent()} - 1, kBaseDigits);
  const int64_t leading_zeros = (weight + 1) * kBaseDigits - all.exponent();
  const int64_t count = (leading_zeros + std::ssize(digits) + kBaseDigits - 1) / kBaseDigits;
  AppendNumericHead(count, weight, sign < 0 ? kNegative : kPositive, NumericScale(number), out);
  for (int64_t first = -leading_zeros; first < std::ssize(digits); first += kBaseDigits) {
    int64_t group = 0;
    for (int64_t at = first; at < first + kBaseDigits; ++at) {
      group = group * 10 + (at >= 0 && at < std::ssize(digits) ? digits[at] - '0' : 0);
    }
    AppendBigEndian<2>(group, out);
  }
}

int64_t ReadDate(int64_t days_from_2000) {
  if (days_from_2000 == INT32_MAX) return kInfinity;
  return days_from_2000 == INT32_MIN ? kMinusInfinity : CheckDate(days_from_2000 + kDays1970To2000);
}

int64_t DaysFrom2000(int64_t date) {
  if (date == kInfinity) return INT32_MAX;
  return date == kMinusInfinity ? INT32_MIN : date - kDays1970To2000;
}

Value ReadInet(const Type& type, std::string_view bytes, Arena& arena) {
  const size_t size = bytes.starts_with(kInet4) ? 4 : 16;
  Require(bytes.size() == 4 + size && (bytes[0] == kInet4 || bytes[0] == kInet6), type);
  Require(static_cast<uint8_t>(bytes[1]) <= 8 * size && static_cast<uint8_t>(bytes[3]) == size, type);
  return MakeBytes(std::string(1, bytes[1]).append(bytes.substr(4)), arena);
}

}  // namespace

Value ParseBinary(const Type& type, std::string_view bytes, Arena& arena) {
  switch (type.id) {
    case TypeId::kBool:
      return Value::Bool(ReadExactly(1, type, bytes) != 0);
    case TypeId::kInt2:
      return Value::Int(ReadExactly(2, type, bytes));
    case TypeId::kInt4:
      return Value::Int(ReadExactly(4, type, bytes));
    case TypeId::kInt8:
      return Value::Int(ReadExactly(8, type, bytes));
    case TypeId::kFloat4:
      return Value::Float(std::bit_cast<float>(static_cast<int32_t>(ReadExactly(4, type, bytes))));
    case TypeId::kFloat8:
      return Value::Float(std::bit_cast<double>(ReadExactly(8, type, bytes)));
    case TypeId::kNumeric:
      return ReadNumeric(type, bytes, arena);
    case TypeId::kDate:
      return Value::Int(ReadDate(ReadExactly(4, type, bytes)));
    case TypeId::kTime: {
      const int64_t time = ReadExactly(8, type, bytes);
      if (time < 0 || time > kMicrosPerDay) Throw(sqlstate::kDatetimeOverflow, "time out of range");
      return Value::Int(time);
    }
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz: {
      const int64_t time = ReadExactly(8, type, bytes);
      return Value::Int(IsFiniteTime(time) ? CheckTimestamp(time) : time);
    }
    case TypeId::kInterval:
      Require(bytes.size() == 16, type);
      return MakeInterval({.months = static_cast<int32_t>(ReadBigEndian(bytes.substr(12))),
                           .days = static_cast<int32_t>(ReadBigEndian(bytes.substr(8, 4))),
                           .micros = ReadBigEndian(bytes.substr(0, 8))},
                          arena);
    case TypeId::kUuid:
      Require(bytes.size() == 16, type);
      return Value::Bytes(bytes);
    case TypeId::kBytea:
      return Value::Bytes(bytes);
    case TypeId::kInet:
      return ReadInet(type, bytes, arena);
    case TypeId::kJsonb:
      Require(Consume(bytes, {&kJsonbVersion, 1}), type);
      [[fallthrough]];
    default:  // The rest are sent as their text, which no convention bears on.
      CheckEncoding(bytes);
      static const Conventions kAny;
      return ParseText(type.WithoutModifiers(), bytes, kAny, arena);
  }
}

void AppendBinary(const Type& type, Value value, std::string& out) {
  switch (type.id) {
    case TypeId::kBool:
      return out.push_back(static_cast<char>(value.is_true()));
    case TypeId::kInt2:
      return AppendBigEndian<2>(value.as_int(), out);
    case TypeId::kInt4:
      return AppendBigEndian<4>(value.as_int(), out);
    case TypeId::kInt8:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return AppendBigEndian<8>(value.as_int(), out);
    case TypeId::kFloat4:
      return AppendBigEndian<4>(std::bit_cast<uint32_t>(static_cast<float>(value.as_float())), out);
    case TypeId::kFloat8:
      return AppendBigEndian<8>(std::bit_cast<uint64_t>(value.as_float()), out);
    case TypeId::kNumeric:
      return AppendBinaryNumeric(value, out);
    case TypeId::kDate:
      return AppendBigEndian<4>(DaysFrom2000(value.as_int()), out);
    case TypeId::kInterval: {
      const Interval interval = ReadInterval(value);
      AppendBigEndian<8>(interval.micros, out);
      AppendBigEndian<4>(interval.days, out);
      return AppendBigEndian<4>(interval.months, out);
    }
    case TypeId::kInet: {
      const Inet inet(value);
      const auto size = static_cast<char>(inet.address.size());
      out.append({size == 4 ? kInet4 : kInet6, static_cast<char>(inet.prefix_bits), '\0', size}).append(inet.address);
      return;
    }
    case TypeId::kEnum:
      out += type.detail->labels[value.as_int()];
      return;
    case TypeId::kJsonb:
      out.push_back(kJsonbVersion);
      [[fallthrough]];
    default:
      out += value.bytes();
  }
}

}  // namespace viewkeeper
