#include "views/value/text.h"

#include <absl/strings/ascii.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace viewkeeper {
namespace {

// Negative for bytes that are no character.
UChar32 TakeCodePoint(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t size = 0;
  UChar32 character = 0;
  U8_NEXT(bytes, size, text.size(), character);
  text.remove_prefix(size);
  return character;
}

}  // namespace

int HexDigit(char c) {
  if (IsDigit(c)) return c - '0';
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

std::string_view TrimSpace(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::string AsciiLower(std::string_view text) { return absl::AsciiStrToLower({text.data(), text.size()}); }
std::string AsciiUpper(std::string_view text) { return absl::AsciiStrToUpper({text.data(), text.size()}); }

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

void AppendInteger(int64_t number, std::string& out, int width) {
  std::array<char, 20> digits;
  const uint64_t magnitude = number < 0 ? 0 - static_cast<uint64_t>(number) : number;
  const auto size = std::to_chars(digits.begin(), digits.end(), magnitude).ptr - digits.data();
  if (number < 0) out.push_back('-');
  if (size < width) out.append(width - size, '0');
  out.append(digits.data(), size);
}

void AppendHex(std::string_view bytes, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    out.push_back(kDigits[(byte >> 4) & 0xf]);
    out.push_back(kDigits[byte & 0xf]);
  }
}

int64_t CountCharacters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, IsContinuation);
}

std::string_view FirstCharacters(std::string_view text, int64_t count) {
  if (count >= std::ssize(text)) return text;
  size_t end = 0;
  while (end < text.size() && (IsContinuation(text[end]) || count-- > 0)) ++end;
  return text.substr(0, end);
}

char32_t TakeCharacter(std::string_view& text) {
  const UChar32 character = TakeCodePoint(text);
  return character < 0 ? U'\ufffd' : static_cast<char32_t>(character);
}

void AppendCharacter(char32_t character, std::string& out) {
  std::array<char, U8_MAX_LENGTH> bytes;
  size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, character);
  out.append(bytes.data(), size);
}

void CheckEncoding(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto first = static_cast<uint8_t>(bytes.front());
    if (TakeCodePoint(bytes) <= 0)
      Throw(sqlstate::kBadEncoding, "invalid byte sequence for encoding \"UTF8\": 0x{:02x}", first);
  }
}

Value FitText(const Type& type, std::string_view text, bool truncate, Arena& arena) {
  if (type.precision < 0) return Value::Bytes(text);
  const std::string_view kept = FirstCharacters(text, type.precision);
  if (!truncate && !TrimPadding(text.substr(kept.size())).empty()) {
    Throw(sqlstate::kTextTooLong, "value too long for type {}", type.Name());
  }
  const int64_t padding = type.id == TypeId::kBpchar ? type.precision - CountCharacters(kept) : 0;
  return padding == 0 ? Value::Bytes(kept) : MakeBytes(std::string(kept).append(padding, ' '), arena);
}

}  // namespace viewkeeper
