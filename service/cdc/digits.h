#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace viewkeeper {

// An event is a fifth digits, mostly in long times and positions, so they are taken eight at a time.

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kEveryByte = 0x0101010101010101;

inline uint64_t LoadWord(const char* text) {
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

// Eight characters, each less '0'.
inline uint64_t LoadDigits(const char* text) { return LoadWord(text) ^ ('0' * kEveryByte); }

// Zero if all eight are digits. Otherwise its lowest bit lies in the first that is not.
inline uint64_t FindNonDigit(uint64_t digits) { return (digits | (digits + 118 * kEveryByte)) & (128 * kEveryByte); }

// Requires: eight bytes may be read from the first character that is no digit.
inline const char* SkipDigits(const char* text) {
  for (;; text += 8) {
    if (const uint64_t found = FindNonDigit(LoadDigits(text))) return text + std::countr_zero(found) / 8;
  }
}

// Absent unless `text` is 1 to 19 digits, which always fit.
inline std::optional<uint64_t> ParseDigits(std::string_view text) {
  if (text.empty() || text.size() > 19) return std::nullopt;
  uint64_t number = 0;
  for (; text.size() >= 8; text.remove_prefix(8)) {
    uint64_t word = LoadDigits(text.data());
    if (FindNonDigit(word) != 0) return std::nullopt;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    number = number * 100'000'000 + ((word * 10'000 + (word >> 32)) & 0xffffffff);
  }
  for (const char c : text) {
    const auto digit = static_cast<uint8_t>(c - '0');
    if (digit > 9) return std::nullopt;
    number = number * 10 + digit;
  }
  return number;
}

}  // namespace viewkeeper
