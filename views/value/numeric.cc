#include "views/value/numeric.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "views/base/interruption.h"
#include "views/value/text.h"
#include "views/value/wide_numeric.h"

namespace viewkeeper {
namespace {

constexpr size_t kInt64Digits = 18;  // Any number of so many digits fits.
constexpr size_t kStepsForADigit = 50;

// Plain decimals of a few digits, which nearly all are.
std::optional<Value> ParseShort(std::string_view text) {
  const bool negative = Consume(text, "-");
  if (text.size() > kInt64Digits) return std::nullopt;
  const size_t point = text.find('.');
  int64_t unscaled = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (!IsDigit(text[i])) return std::nullopt;
    unscaled = unscaled * 10 + (text[i] - '0');
  }
  if (text.empty() || text == ".") return std::nullopt;
  return Value::Decimal(negative ? -unscaled : unscaled, point == text.npos ? 0 : text.size() - point - 1);
}

// Requires: the number does not fit an int64, and its first digit is not 0.
Value PackDigits(int sign, std::string_view digits, int64_t scale, Arena& arena) {
  const int64_t zeros = std::max<int64_t>(-scale, 0);
  if (scale > kNumericScaleMax || std::ssize(digits) - scale > kNumericWholeDigitsMax) ThrowNumericOverflow();
  Interruption::NoteWork(kStepsForADigit * digits.size() + zeros);
  std::string bytes(1, sign < 0 ? '-' : '+');
  AppendVarint(scale + zeros, bytes);
  return MakeBytes(bytes.append(digits).append(zeros, '0'), arena);
}

// Whether digits that do not start with 0 are surely too many for an int64.
bool IsWide(size_t digits, int64_t scale) { return digits + std::max<int64_t>(-scale, 0) > kInt64Digits + 1; }

int TakeSign(std::string_view& text) {
  if (Consume(text, "-")) return -1;
  Consume(text, "+");
  return 1;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

void ThrowNumericOverflow() { Throw(sqlstate::kOutOfRange, "value overflows numeric format"); }

mpz_class PowerOfTen(int64_t exponent) {
  Interruption::NoteWork(kStepsForADigit * exponent);
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, exponent);
  return power;
}

mpz_class Unscaled(Value number) {
  if (!number.has_bytes()) return number.unscaled();
  return mpz_class(std::string(NumericDigits(number).all()), 10) * NumericSign(number);
}

Value PackNumeric(const mpz_class& unscaled, int64_t scale, Arena& arena) {
  if (scale > kNumericScaleMax) ThrowNumericOverflow();
  if (scale < 0 && unscaled == 0) return Value::Decimal(0, 0);
  if (scale < 0 && !IsWide(1, scale)) return PackNumeric(unscaled * PowerOfTen(-scale), 0, arena);
  if (scale >= 0 && unscaled.fits_slong_p()) return Value::Decimal(unscaled.get_si(), scale);
  return PackDigits(sgn(unscaled), mpz_class(abs(unscaled)).get_str(), scale, arena);
}

Value NumericFromBytes(std::string_view bytes, int32_t scale, Arena& arena) {
  const bool negative = !bytes.empty() && (bytes.front() & 0x80) != 0;
  if (bytes.size() <= sizeof(int64_t) && scale >= 0 && scale <= kNumericScaleMax) {
    uint64_t bits = negative ? ~uint64_t{0} : 0;
    for (const char byte : bytes) bits = (bits << 8) | static_cast<uint8_t>(byte);
    return Value::Decimal(static_cast<int64_t>(bits), scale);
  }
  mpz_class unscaled;
  mpz_import(unscaled.get_mpz_t(), bytes.size(), 1, 1, 0, 0, bytes.data());
  if (negative) unscaled -= mpz_class(1) << (8 * bytes.size());
  return PackNumeric(unscaled, scale, arena);
}

Value NumericFromInt128(__int128 unscaled, uint32_t scale, Arena& arena) {
  const auto low = static_cast<int64_t>(unscaled);
  if (low == unscaled) return Value::Decimal(low, scale);
  return PackNumeric((mpz_class(static_cast<int64_t>(unscaled >> 64)) << 64) + static_cast<uint64_t>(low), scale,
                     arena);
}

Value ParseNumeric(std::string_view text, Arena& arena) {
  if (const std::optional<Value> number = ParseShort(text)) return *number;
  const std::string lower = AsciiLower(TrimSpace(text));
  std::string_view rest = lower;
  if (rest == "nan") return NumericNaN();
  const int sign = TakeSign(rest);
  if (rest == "inf" || rest == "infinity") return NumericInfinity(sign);
  std::string digits(TakeDigits(rest));
  const std::string_view fraction = Consume(rest, ".") ? TakeDigits(rest) : "";
  digits += fraction;
  int64_t scale = std::ssize(fraction);
  if (Consume(rest, "e")) {
    const int exponent_sign = TakeSign(rest);
    const std::string_view number = TakeDigits(rest);
    if (number.empty()) ThrowBadText("numeric", text);
    int32_t exponent = 0;
    if (std::from_chars(number.begin(), number.end(), exponent).ec != std::errc()) ThrowNumericOverflow();
    scale -= int64_t{exponent_sign} * exponent;
  }
  if (digits.empty() || !rest.empty()) ThrowBadText("numeric", text);
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
  if (digits != "0" && IsWide(digits.size(), scale)) return PackDigits(sign, digits, scale, arena);
  return PackNumeric(mpz_class(digits, 10) * sign, scale, arena);
}

NumericDigits::NumericDigits(Value number) {
  if (number.has_bytes()) {
    ByteReader reader(number.bytes().substr(1));
    scale_ = static_cast<int32_t>(reader.Varint());
    digits_ = reader.rest();
    return;
  }
  scale_ = static_cast<int32_t>(number.scale());
  const auto bits = static_cast<uint64_t>(number.unscaled());
  if (bits == 0) return;
  digits_ = {buffer_, std::to_chars(buffer_, std::end(buffer_), number.unscaled() < 0 ? 0 - bits : bits).ptr};
}

int NumericSign(Value number) {
  if (!number.has_bytes()) return number.unscaled() < 0 ? -1 : static_cast<int>(number.unscaled() > 0);
  const char tag = number.bytes().front();
  return tag == '-' || tag == 'J' ? -1 : static_cast<int>(tag != 'N');
}

int32_t NumericScale(Value number) {
  if (!number.has_bytes()) return static_cast<int32_t>(number.scale());
  return IsFiniteNumeric(number) ? static_cast<int32_t>(ByteReader(number.bytes().substr(1)).Varint()) : 0;
}

void AppendNumeric(Value number, std::string& out) {
  if (NumericSign(number) < 0) out.push_back('-');
  if (!IsFiniteNumeric(number)) {
    out += IsNumericNaN(number) ? "NaN" : "Infinity";
    return;
  }
  const NumericDigits digits(number);
  const size_t whole = std::max(digits.exponent(), 0);
  out += whole == 0 ? "0" : digits.all().substr(0, whole);
  if (NumericScale(number) == 0) return;
  out.append(".").append(std::max(-digits.exponent(), 0), '0').append(digits.all().substr(whole));
}

double NumericToDouble(Value number) {
  std::string text;
  AppendNumeric(number, text);
  return std::strtod(text.c_str(), nullptr);
}

std::optional<int64_t> NumericToInt(Value number, Arena& arena) {
  const Value whole = RoundNumeric(number, 0, Rounding::kNearest, arena);
  return whole.has_bytes() ? std::nullopt : std::optional(whole.unscaled());
}

Value FitNumeric(const Type& type, Value number, Arena& arena) {
  if (type.precision < 0 || IsNumericNaN(number)) return number;
  if (IsFiniteNumeric(number)) {
    number = RoundNumeric(number, type.scale, Rounding::kNearest, arena);
    if (NumericSign(number) == 0 || NumericDigits(number).exponent() <= type.precision - type.scale) return number;
  }
  Throw(sqlstate::kOutOfRange, "numeric field overflow");
}

}  // namespace viewkeeper
