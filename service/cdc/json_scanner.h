#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "service/cdc/digits.h"
#include "service/cdc/json_node.h"

namespace viewkeeper {

bool IsUtf8(std::string_view text);

// Checks one JSON scalar where it lies. The text must be followed by 16 zeros.
class JsonScanner {
 public:
  // Strings that have escapes are written to `scratch`, which must be as large as the text and its padding.
  explicit JsonScanner(char* scratch) : scratch_(scratch) {}

  // Refills `node` and returns the scalar's end. Null if none starts at `at`, or it is a string with an escaped
  // surrogate pair.
  [[gnu::always_inline]] const char* Scan(const char* at, JsonNode& node) {
    if (*at != '"') return ScanUnquoted(at, node);
    const char* start = at + 1;
    uint64_t stops = 0;
    for (at = start; (stops = FindStops(LoadWord(at))) == 0;) at += 8;
    at += std::countr_zero(stops) / 8;
    if (*at != '"') return ScanRareString(start, node);
    node.Refill(JsonNode::Kind::kString, {start, at});
    return at + 1;
  }

  [[gnu::always_inline]] static const char* ScanUnquoted(const char* at, JsonNode& node) {
    using Kind = JsonNode::Kind;
    if (static_cast<uint8_t>(*at - '1') < 9) {
      const char* end = SkipDigits(at);
      if (*end == '.' || (*end | 0x20) == 'e') [[unlikely]]
        return ScanRareNumber(at, node);
      node.Refill(Kind::kInteger, {at, end});
      return end;
    }
    const auto take = [&](Kind kind, std::string_view word) {
      node.Refill(kind, word);
      return at + word.size();
    };
    if (std::memcmp(at, "null", 4) == 0) return take(Kind::kNull, "null");
    if (std::memcmp(at, "true", 4) == 0) return take(Kind::kBool, "true");
    if (std::memcmp(at, "false", 5) == 0) return take(Kind::kBool, "false");
    return *at == '0' || *at == '-' ? ScanRareNumber(at, node) : nullptr;
  }

 private:
  // Zero if none of the eight bytes is a quote, a backslash, a control character or beyond ASCII. Otherwise its lowest
  // bit lies in the first that is.
  static uint64_t FindStops(uint64_t word) {
    // Flipping one bit puts the quote just above the control characters.
    const uint64_t low = (word ^ (2 * kEveryByte)) - 0x21 * kEveryByte;
    const uint64_t backslash = (word ^ ('\\' * kEveryByte)) - kEveryByte;
    return (low | backslash | word) & (128 * kEveryByte);
  }

  static const char* ScanRareNumber(const char* start, JsonNode& node);
  const char* ScanRareString(const char* start, JsonNode& node);

  char* scratch_;
};

}  // namespace viewkeeper
