#include "service/source/binary_column.h"

#include <bit>

#include "service/source/postgres.h"
#include "service/source/sql_text.h"
#include "views/value/datetime.h"
#include "views/value/numeric.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

constexpr int64_t kNumericBase = 10'000;
constexpr int64_t kBaseDigits = 4;
constexpr int64_t kPowersOfTen[kBaseDigits] = {1, 10, 100, 1000};

bool TravelsInBinary(const Type& type) {
  using enum TypeId;
  for (const TypeId id :
       {kBool, kInt2, kInt4, kInt8, kFloat4, kFloat8, kNumeric, kBytea, kDate, kTime, kTimestamp, kTimestampTz}) {
    if (type.Is(id)) return true;
  }
  return false;
}

// numeric = count | weight of the first digit | sign | scale | digits in base 10,000, each of 2 bytes
Value ReadNumeric(std::string_view bytes, Arena& arena) {
  ByteReader reader(bytes);
  const int64_t count = static_cast<uint16_t>(ReadBigEndian(reader.Take(2)));
  const int64_t weight = ReadBigEndian(reader.Take(2));
  const auto sign = static_cast<uint16_t>(ReadBigEndian(reader.Take(2)));
  const int64_t scale = ReadBigEndian(reader.Take(2));
  if (sign == 0xc000) return NumericNaN();
  if (sign == 0xd000 || sign == 0xf000) return NumericInfinity(sign == 0xd000 ? 1 : -1);
  const bool is_negative = sign == 0x4000;
  const int64_t fraction_places = (scale + kBaseDigits - 1) / kBaseDigits;
  const auto digit = [&](int64_t place) {
    const int64_t index = weight - place;
    return index < 0 || index >= count ? 0 : ReadBigEndian(reader.rest().substr(2 * index, 2));
  };
  if (weight + fraction_places < 4) {  // Sixteen digits at most.
    int64_t number = 0;
    for (int64_t place = weight; place >= -fraction_places; --place) number = number * kNumericBase + digit(place);
    number /= kPowersOfTen[(fraction_places * kBaseDigits - scale) % kBaseDigits];
    return Value::Decimal(is_negative ? -number : number, scale);
  }
  std::string text = is_negative ? "-0" : "0";
  for (int64_t place = std::max<int64_t>(weight, -1); place >= -fraction_places; --place) {
    text += fmt::format("{}{:04}", place == -1 ? "." : "", digit(place));
  }
  text.resize(text.size() - (fraction_places * kBaseDigits - scale));
  return ParseNumeric(arena.Copy(text), arena);
}

int64_t ReadDate(int64_t days_from_2000) {
  if (days_from_2000 == INT32_MAX) return kInfinity;
  return days_from_2000 == INT32_MIN ? kMinusInfinity : days_from_2000 + kDays1970To2000;
}

}  // namespace

std::string BinaryColumnSql(const Field& column) {
  return QuoteName(column.name) +
         "::" + (TravelsInBinary(column.type) ? column.type.WithoutModifiers().Name() : "text");
}

Value ReadBinaryColumn(const Type& type, std::string_view bytes, const Conventions& conventions, Arena& arena) {
  if (type.is_array) return ParseText(type, bytes, conventions, arena);
  switch (type.id) {
    case TypeId::kBool:
    case TypeId::kInt2:
    case TypeId::kInt4:
    case TypeId::kInt8:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return Value::Int(ReadBigEndian(bytes));
    case TypeId::kFloat4:
      return Value::Float(std::bit_cast<float>(static_cast<int32_t>(ReadBigEndian(bytes))));
    case TypeId::kFloat8:
      return Value::Float(std::bit_cast<double>(ReadBigEndian(bytes)));
    case TypeId::kNumeric:
      return ReadNumeric(bytes, arena);
    case TypeId::kDate:
      return Value::Int(ReadDate(ReadBigEndian(bytes)));
    case TypeId::kBytea:
    case TypeId::kText:
    case TypeId::kVarchar:
      return Value::Bytes(bytes);
    default:
      return ParseText(type, bytes, conventions, arena);
  }
}

}  // namespace viewkeeper
