#include "views/value/key_codec.h"

#include <array>
#include <bit>

#include "views/value/array.h"
#include "views/value/binary_text.h"
#include "views/value/collation.h"
#include "views/value/datetime.h"
#include "views/value/float.h"
#include "views/value/json.h"
#include "views/value/numeric.h"
#include "views/value/text.h"

// NULL           0x00 if it comes first, 0xfe if last
// kInt           0x80 + size, or 0x80 - size if negative | the lowest `size` bytes, big-endian
// float          0x10 | 8 bytes, big-endian: the sign bit set if positive, every bit inverted if negative
// numeric        0x7e -Infinity, 0x7f negative, 0x80 zero, 0x81 positive, 0x82 Infinity, 0x83 NaN;
//                then, inverted if negative: exponent as a kInt | pairs of digits, plus 1 | 0x00
// bytes          0x10 | the bytes, with 0x00 and 0x01 as 0x01 0x01 and 0x01 0x02 | 0x00
// collated text  ICU's sort key as bytes | the text as bytes
// uuid           0x10 | 16 bytes
// interval       days as a kInt | the remaining microseconds as a kInt
// inet           bytes of: address size | a digit for each bit of the prefix; then the address as bytes
// jsonb          0x10 + JsonKind | string, number or boolean, or the count of children and their keys and values
// array, record  0x10 | each member's key | 0x00
//
// A descending key has every byte inverted, unless it is NULL.

namespace viewkeeper {
namespace {

constexpr char kNullFirst = '\x00';
constexpr char kNullLast = '\xfe';
constexpr char kPresent = '\x10';
constexpr char kEnd = '\x00';

void Invert(std::string& out, size_t start) {
  for (size_t i = start; i < out.size(); ++i) out[i] = static_cast<char>(~out[i]);
}

void AppendTagged(int tag, uint64_t bits, int size, std::string& out) {
  out.push_back(static_cast<char>(tag));
  for (int shift = 8 * size - 8; shift >= 0; shift -= 8) out.push_back(static_cast<char>(bits >> shift));
}

void AppendIntKey(int64_t number, std::string& out) {
  const auto bits = static_cast<uint64_t>(number);
  const int size = (71 - std::countl_zero((number < 0 ? ~bits : bits) | 1)) / 8;
  AppendTagged(number < 0 ? 0x80 - size : 0x80 + size, bits, size, out);
}

void AppendFloatKey(double number, std::string& out) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const auto bits = std::bit_cast<uint64_t>(number);
  AppendTagged(kPresent, std::isnan(number) ? ~uint64_t{0} : number < 0 ? ~bits : bits | kSign, 8, out);
}

void AppendNumericKey(Value number, std::string& out) {
  const int sign = NumericSign(number);
  if (!IsFiniteNumeric(number)) return out.push_back(static_cast<char>(0x80 + (sign == 0 ? 3 : 2 * sign)));
  out.push_back(static_cast<char>(0x80 + sign));
  if (sign == 0) return;
  const size_t start = out.size();
  const NumericDigits digits(number);
  AppendIntKey(digits.exponent(), out);
  const std::string_view text = digits.significant();
  for (size_t i = 0; i < text.size(); i += 2) {
    out.push_back(static_cast<char>(1 + (text[i] - '0') * 10 + (i + 1 < text.size() ? text[i + 1] - '0' : 0)));
  }
  out.push_back(kEnd);
  if (sign < 0) Invert(out, start);
}

void AppendBytesKey(std::string_view bytes, std::string& out) {
  out.push_back(kPresent);
  size_t written = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (static_cast<uint8_t>(bytes[i]) > 1) continue;
    out.append(bytes.substr(written, i - written)).append({'\x01', static_cast<char>(bytes[i] + 1)});
    written = i + 1;
  }
  out.append(bytes.substr(written)).push_back(kEnd);
}

void AppendTextKey(std::string_view text, std::string_view collation, std::string& out) {
  if (IsIcuCollation(collation)) AppendBytesKey(CollationKey(collation, text), out);
  AppendBytesKey(text, out);
}

void AppendIntervalKey(const Interval& interval, std::string& out) {
  const __int128 days = FloorDivide(interval.Span(), kMicrosPerDay);
  AppendIntKey(static_cast<int64_t>(days), out);
  AppendIntKey(static_cast<int64_t>(interval.Span() - days * kMicrosPerDay), out);
}

void AppendInetKey(const Inet& inet, std::string& out) {
  std::string network(1, static_cast<char>(inet.address.size()));
  for (int bit = 0; bit < inet.prefix_bits; ++bit) network.push_back(inet.Bit(bit) ? '1' : '0');
  AppendBytesKey(network, out);
  AppendBytesKey(inet.address, out);
}

void AppendJsonbKey(JsonView json, int depth, std::string& out) {
  CheckJsonDepth(depth);
  // PostgreSQL sorts an empty array below the scalars, though only at the top.
  if (depth == 0 && json.text() == "[]") return out.push_back(kPresent - 1);
  out.push_back(static_cast<char>(kPresent + static_cast<int>(json.kind())));
  if (json.kind() == JsonKind::kString) {
    std::string buffer;
    AppendBytesKey(json.Unquote(buffer), out);
  } else if (json.kind() == JsonKind::kNumber) {
    Arena arena;
    AppendNumericKey(ParseNumeric(json.text(), arena), out);
  } else if (json.kind() == JsonKind::kBoolean) {
    out.push_back(json.text().front());
  } else if (json.is_container()) {
    AppendIntKey(json.CountChildren(), out);
    for (JsonChildren child(json); child.Next();) {
      if (json.kind() == JsonKind::kObject) AppendBytesKey(child.key(), out);
      AppendJsonbKey(child.value(), depth + 1, out);
    }
  }
}

void AppendMembersKey(const Type& type, Value value, std::string& out) {
  const Type element_type = type.Element();
  out.push_back(kPresent);
  size_t index = 0;
  for (const Value member : Elements(value)) {
    AppendKey(type.is_array ? element_type : type.detail->fields[index++].type, member, out);
  }
  out.push_back(kEnd);
}

void AppendAscending(const Type& type, Value value, std::string& out) {
  if (value.kind() == Value::Kind::kInt) return AppendIntKey(value.as_int(), out);
  switch (type.is_array ? TypeId::kRecord : type.id) {
    case TypeId::kFloat4:
    case TypeId::kFloat8:
      return AppendFloatKey(value.as_float(), out);
    case TypeId::kNumeric:
      return AppendNumericKey(value, out);
    case TypeId::kText:
    case TypeId::kVarchar:
      return AppendTextKey(value.bytes(), CollationOf(type), out);
    case TypeId::kBpchar:
      return AppendTextKey(TrimPadding(value.bytes()), CollationOf(type), out);
    case TypeId::kCitext:
      return AppendTextKey(ChangeCase(value.bytes(), LetterCase::kLower, CollationOf(type)), CollationOf(type), out);
    case TypeId::kUuid:
      out.append(1, kPresent).append(value.bytes());
      return;
    case TypeId::kInterval:
      return AppendIntervalKey(ReadInterval(value), out);
    case TypeId::kInet:
      return AppendInetKey(Inet(value), out);
    case TypeId::kJsonb:
      return AppendJsonbKey(JsonView(value.bytes()), 0, out);
    case TypeId::kRecord:
      return AppendMembersKey(type, value, out);
    default:
      return AppendBytesKey(value.bytes(), out);
  }
}

template <typename Number>
int CompareNumbers(Number left, Number right) {
  return left < right ? -1 : int{left > right};
}

}  // namespace

void AppendKey(const Type& type, Value value, std::string& out, SortOrder order) {
  if (value.is_null()) return out.push_back(order.nulls_first ? kNullFirst : kNullLast);
  const size_t start = out.size();
  AppendAscending(type, value, out);
  if (order.descending) Invert(out, start);
}

int Compare(const Type& type, Value left, Value right) {
  if (left.kind() == Value::Kind::kInt) return CompareNumbers(left.as_int(), right.as_int());
  if (left.kind() == Value::Kind::kFloat) return CompareFloats(left.as_float(), right.as_float());
  if (type.Is(TypeId::kNumeric)) return CompareNumerics(left, right);
  if (!IsIcuCollation(CollationOf(type))) {
    if (type.Is(TypeId::kText) || type.Is(TypeId::kVarchar) || type.Is(TypeId::kUuid) || type.Is(TypeId::kBytea)) {
      return left.bytes().compare(right.bytes());
    }
    if (type.Is(TypeId::kBpchar)) return TrimPadding(left.bytes()).compare(TrimPadding(right.bytes()));
  }
  if (type.Is(TypeId::kInterval)) return CompareNumbers(ReadInterval(left).Span(), ReadInterval(right).Span());
  if (left.IdenticalTo(right)) return 0;
  std::string left_key;
  std::string right_key;
  AppendAscending(type, left, left_key);
  AppendAscending(type, right, right_key);
  return left_key.compare(right_key);
}

}  // namespace viewkeeper
