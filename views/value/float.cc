#include "views/value/float.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "views/value/text.h"
#include "views/value/wide_numeric.h"

namespace viewkeeper {
namespace {

// digits[0].digits[1...] times ten to the power of `exponent`.
struct Scientific {
  std::string digits;
  int exponent = 0;
};

template <typename Float, typename... Precision>
Scientific ToScientific(Float number, Precision... precision) {
  std::array<char, 40> text{};
  std::to_chars(text.begin(), text.end(), number, std::chars_format::scientific, precision...);
  Scientific result;
  const char* next = text.data();
  for (; *next != 'e'; ++next) {
    if (*next != '.') result.digits.push_back(*next);
  }
  result.exponent = static_cast<int>(std::strtol(next + 1, nullptr, 10));
  return result;
}

// PostgreSQL shuns digits that lie exactly halfway to the next float, though they would read back. Only numbers whose
// neighbours are two or more apart can have such digits.
template <typename Float>
bool IsHalfway(const Scientific& text, Float number) {
  const int64_t zeros = text.exponent + 1 - std::ssize(text.digits);
  if (zeros < 0 || number < std::ldexp(1.0, std::numeric_limits<Float>::digits)) return false;
  const mpz_class printed = mpz_class(text.digits, 10) * PowerOfTen(zeros);
  const mpz_class exact(static_cast<double>(number));
  const Float neighbour = std::nextafter(number, printed < exact ? 0 : std::numeric_limits<Float>::max());
  return printed != exact && printed * 2 == exact + mpz_class(static_cast<double>(neighbour));
}

}  // namespace

template <typename Float>
Float ParseFloat(std::string_view text) {
  constexpr bool kSingle = std::is_same_v<Float, float>;
  constexpr std::string_view kName = kSingle ? "real" : "double precision";
  const std::string trimmed(TrimSpace(text));
  char* end = nullptr;
  errno = 0;
  const auto number =
      static_cast<Float>(kSingle ? std::strtof(trimmed.c_str(), &end) : std::strtod(trimmed.c_str(), &end));
  if (errno == ERANGE && (number == 0 || std::isinf(number))) {
    Throw(sqlstate::kOutOfRange, "\"{}\" is out of range for type {}", text, kName);
  }
  if (trimmed.empty() || end != trimmed.data() + trimmed.size()) ThrowBadText(kName, text);
  return number;
}

template <typename Float>
void AppendFloat(Float number, std::string& out) {
  if (std::signbit(number) && !std::isnan(number)) out.push_back('-');
  if (!std::isfinite(number)) {
    out += std::isnan(number) ? "NaN" : "Infinity";
    return;
  }
  number = std::abs(number);
  Scientific text = ToScientific(number);
  for (auto decimals = static_cast<int>(text.digits.size()); IsHalfway(text, number); ++decimals) {
    text = ToScientific(number, decimals);
  }
  const bool plain = text.exponent >= -4 && text.exponent < std::numeric_limits<Float>::digits10;
  const int whole = plain ? text.exponent + 1 : 1;
  if (whole <= 0) {
    out.append("0.").append(-whole, '0').append(text.digits);
  } else if (whole >= std::ssize(text.digits)) {
    out.append(text.digits).append(whole - text.digits.size(), '0');
  } else {
    out.append(text.digits, 0, whole).append(".").append(text.digits, whole);
  }
  if (plain) return;
  out += text.exponent < 0 ? "e" : "e+";
  AppendInteger(text.exponent, out, 2);
}

template float ParseFloat(std::string_view);
template double ParseFloat(std::string_view);
template void AppendFloat(float, std::string&);
template void AppendFloat(double, std::string&);

}  // namespace viewkeeper
