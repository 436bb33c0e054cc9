#include "service/cdc/json_scanner.h"

#include <simdjson.h>

#include <charconv>

#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Kind = JsonNode::Kind;

// `at` follows a backslash. Returns the end of the escape, or null.
const char* Unescape(const char* at, char*& out) {
  if (*at == '"' || *at == '\\' || *at == '/') {
    *out++ = *at;
    return at + 1;
  }
  if (const size_t letter = std::string_view("nrtbf").find(*at); letter != std::string_view::npos) {
    *out++ = "\n\r\t\b\f"[letter];
    return at + 1;
  }
  uint16_t unit = 0;
  if (*at != 'u' || std::from_chars(at + 1, at + 5, unit, 16).ptr != at + 5 || (unit & 0xf800) == 0xd800)
    return nullptr;
  std::string character;
  AppendCharacter(unit, character);
  out += character.copy(out, character.size());
  return at + 5;
}

}  // namespace

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

const char* JsonScanner::ScanRareNumber(const char* start, JsonNode& node) {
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

const char* JsonScanner::ScanRareString(const char* start, JsonNode& node) {
  const char* at = start;
  char* out = scratch_;
  bool is_ascii = true;
  for (;;) {
    const uint64_t word = LoadWord(at);
    std::memcpy(out, &word, sizeof word);
    const uint64_t stops = FindStops(word);
    if (stops == 0) {
      at += 8;
      out += 8;
      continue;
    }
    const int plain = std::countr_zero(stops) / 8;
    at += plain;
    out += plain;
    if (*at == '"') break;
    if (*at == '\\') {
      at = Unescape(at + 1, out);
      if (at == nullptr) return nullptr;
      continue;
    }
    if ((*at & 0x80) == 0) return nullptr;
    is_ascii = false;
    while ((*at & 0x80) != 0) *out++ = *at++;
  }
  if (!is_ascii && !IsUtf8({start, at})) return nullptr;
  node.Refill(Kind::kString, {scratch_, out});
  scratch_ = out;
  return at + 1;
}

}  // namespace viewkeeper
