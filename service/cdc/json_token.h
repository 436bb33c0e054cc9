#pragma once

#include <cstring>
#include <string_view>

#include "service/cdc/digits.h"
#include "service/cdc/json_node.h"

namespace viewkeeper {

bool IsUtf8(std::string_view text);

// As ScanUnquoted(), for any number.
const char* ScanNumber(const char* start, JsonNode& node);

// Checks the number or word at `at`, which simdjson would have to round or convert first. Refills `node` and returns
// the end, or null if it is neither. Requires: 8 zeros follow the text.
[[gnu::always_inline]] inline const char* ScanUnquoted(const char* at, JsonNode& node) {
  using Kind = JsonNode::Kind;
  if (static_cast<uint8_t>(*at - '1') < 9) {
    const char* end = SkipDigits(at);
    if (*end == '.' || (*end | 0x20) == 'e') [[unlikely]]
      return ScanNumber(at, node);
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
  return *at == '0' || *at == '-' ? ScanNumber(at, node) : nullptr;
}

}  // namespace viewkeeper
