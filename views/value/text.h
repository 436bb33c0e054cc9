#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "views/base/arena.h"
#include "views/value/faults.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// Text is UTF-8 without NUL. character(n) is held with its padding.

// A copy in `arena`. Throws beyond kValueBytesMax.
inline Value MakeBytes(std::string_view bytes, Arena& arena) {
  CheckValueSize(bytes.size());
  return Value::Bytes(arena.Copy(bytes));
}

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool IsContinuation(char c) { return (c & 0xc0) == 0x80; }
int HexDigit(char c);  // -1 if it is none.

inline bool IsTextual(TypeId id) {
  return id == TypeId::kText || id == TypeId::kVarchar || id == TypeId::kBpchar || id == TypeId::kCitext;
}

std::string_view TrimSpace(std::string_view text);
inline std::string_view TrimPadding(std::string_view text) { return text.substr(0, text.find_last_not_of(' ') + 1); }
std::string AsciiLower(std::string_view text);
std::string AsciiUpper(std::string_view text);
// Removes `prefix` if `text` starts with it.
bool Consume(std::string_view& text, std::string_view prefix);

// With leading zeros up to `width` digits.
void AppendInteger(int64_t number, std::string& out, int width = 0);
void AppendHex(std::string_view bytes, std::string& out);

int64_t CountCharacters(std::string_view text);
// At most `count` characters.
std::string_view FirstCharacters(std::string_view text, int64_t count);
// These two remove the first character. Requires: there is one.
char32_t TakeCharacter(std::string_view& text);
inline std::string_view TakeFirst(std::string_view& text) {
  const std::string_view first = FirstCharacters(text, 1);
  text.remove_prefix(first.size());
  return first;
}
void AppendCharacter(char32_t character, std::string& out);
// Throws unless `bytes` are text.
void CheckEncoding(std::string_view bytes);

// Applies the length of varchar(n) or character(n). Unless `truncate`, only spaces may be cut off.
Value FitText(const Type& type, std::string_view text, bool truncate, Arena& arena);

}  // namespace viewkeeper
