#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/value/type.h"

namespace viewkeeper {

// A collation is an ICU locale, or one of these, which sort by code point.
inline constexpr std::string_view kUnicodeCollation;      // C.UTF-8
inline constexpr std::string_view kAsciiCollation = "C";  // Knows the case of ASCII letters only.
// C.UTF-8 where it was asked for by name, and so must not give way to the database's locale.
inline constexpr std::string_view kNamedUnicodeCollation = "C.UTF-8";

inline bool IsIcuCollation(std::string_view collation) {
  return collation != kUnicodeCollation && collation != kAsciiCollation && collation != kNamedUnicodeCollation;
}

inline std::string_view CollationOf(const Type& type) {
  return type.detail ? std::string_view(type.detail->collation) : kUnicodeCollation;
}

// The collation that PostgreSQL calls `name`: "C", "C.UTF-8", "pt-BR-x-icu", "pt-BR". Throws if there is none.
std::string FindCollation(std::string_view name);

// Bytes, none of them zero, that compare as the ICU collation orders texts. Different texts may tie.
std::string CollationKey(std::string_view collation, std::string_view text);

enum class LetterCase : uint8_t { kLower, kUpper, kTitle };

std::string ChangeCase(std::string_view text, LetterCase wanted, std::string_view collation);
char32_t ChangeCase(char32_t character, bool upper, std::string_view collation);

struct CharacterRange {
  char32_t first;
  char32_t last;
};

// The members of a regular expression's class, such as "alpha". Empty if it is not supported.
std::vector<CharacterRange> CharacterClass(std::string_view name, std::string_view collation);

}  // namespace viewkeeper
