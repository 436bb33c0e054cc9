#include "service/cdc/json_token.h"

#include <simdjson.h>

namespace viewkeeper {

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

const char* ScanNumber(const char* start, JsonNode& node) {
  using Kind = JsonNode::Kind;
  const char* next = start + (*start == '-' ? 1 : 0);
  const auto take_digits = [&](const char* first) { return (next = SkipDigits(first)) != first; };
  if (*next == '0') {
    ++next;
  } else if (!take_digits(next)) {
    return nullptr;
  }
  const char* whole_end = next;
  if (*next == '.' && !take_digits(next + 1)) return nullptr;
  if ((*next == 'e' || *next == 'E') && !take_digits(next + (next[1] == '+' || next[1] == '-' ? 2 : 1))) return nullptr;
  node.Refill(next == whole_end ? Kind::kInteger : Kind::kFraction, {start, next});
  return next;
}

}  // namespace viewkeeper
