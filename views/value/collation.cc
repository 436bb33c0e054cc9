#include "views/value/collation.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/ucol.h>
#include <unicode/uniset.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <map>

#include "views/value/collation_version.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

icu::UnicodeString ToUtf16(std::string_view text) {
  return icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
}

// Null if ICU does not know the locale.
const UCollator* OpenCollator(std::string_view locale) {
  thread_local std::map<std::string, icu::LocalUCollatorPointer, std::less<>> collators;
  if (const auto found = collators.find(locale); found != collators.end()) return found->second.getAlias();
  const std::string name(locale);
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUCollatorPointer collator(ucol_open(name.c_str(), &status));
  return U_FAILURE(status) ? nullptr : collators.emplace(name, std::move(collator)).first->second.getAlias();
}

bool IsKnownLanguage(const std::string& locale) {
  const icu::Locale parsed(locale.c_str());
  return *parsed.getISO3Language() != '\0' || locale == "und" || locale.starts_with("und-");
}

// One character for another, as the C library maps them.
std::string ChangeCaseSimply(std::string_view text, LetterCase wanted, std::string_view collation) {
  std::string out;
  out.reserve(text.size());
  for (bool in_word = false; !text.empty();) {
    const char32_t character = TakeCharacter(text);
    const bool upper = wanted == LetterCase::kUpper || (wanted == LetterCase::kTitle && !in_word);
    AppendCharacter(ChangeCase(character, upper, collation), out);
    in_word = wanted == LetterCase::kTitle && (character < 0x80 || collation != kAsciiCollation) &&
              u_hasBinaryProperty(static_cast<UChar32>(character), UCHAR_POSIX_ALNUM) != 0;
  }
  return out;
}

// As sets in ICU's notation.
struct ClassMembers {
  std::string_view name;
  const char* in_c_library;
  const char* in_icu;
};

constexpr ClassMembers kClasses[] = {
    {"alpha", "[[:Alphabetic:][:Nd:]-[0-9]]", "[:L:]"},
    {"digit", "[0-9]", "[:Nd:]"},
    {"alnum", "[[:Alphabetic:][:Nd:]]", "[[:L:][:Nd:]]"},
    {"word", "[[:Alphabetic:][:Nd:]_]", "[[:L:][:Nd:]_]"},
    {"upper", "[[:Uppercase:][:Lt:]]", "[:Lu:]"},
    {"lower", R"([[:Lowercase:]\u01c5\u01c8\u01cb\u01f2])", "[:Ll:]"},
    {"space", R"([[:White_Space:]-[\u0085\u00a0\u2007\u202f]])", R"([[:White_Space:]\u001c-\u001f])"},
    {"punct", R"([[^[:Cc:][:Cn:][:Cs:][:Alphabetic:][:Nd:][:White_Space:]]\u00a0\u2007\u202f])", "[:P:]"},
    {"blank", R"([\u0009\u0020])", R"([\u0009\u0020])"},
    {"cntrl", "[:Cc:]", "[:Cc:]"},
    {"xdigit", "[0-9A-Fa-f]", "[0-9A-Fa-f]"},
    {"ascii", "[:ASCII:]", "[:ASCII:]"},
};

}  // namespace

std::string CollationVersion(std::string_view collation) {
  UVersionInfo version;
  char text[U_MAX_VERSION_STRING_LENGTH];
  ucol_getVersion(OpenCollator(collation), version);
  u_versionToString(version, text);
  return text;
}

std::string FindCollation(std::string_view name) {
  const std::string lower = AsciiLower(name);
  if (lower == "c.utf-8" || lower == "c.utf8") return std::string(kUnicodeCollation);
  if (name == "C" || name == "POSIX" || name == "ucs_basic") return std::string(kAsciiCollation);
  constexpr std::string_view kIcuSuffix = "-x-icu";
  std::string locale(name.ends_with(kIcuSuffix) ? name.substr(0, name.size() - kIcuSuffix.size()) : name);
  if (locale.find('.') != std::string::npos) {
    Throw(
        MakeError(sqlstate::kNotSupported, "collation \"{}\" is the C library's, whose order differs from ICU's", name)
            .WithHint(fmt::format("to accept ICU's order, name it \"{}\"", locale.substr(0, locale.find('.')))));
  }
  std::ranges::replace(locale, '_', '-');
  if (!IsKnownLanguage(locale) || OpenCollator(locale) == nullptr) {
    Throw(MakeError(sqlstate::kUndefinedObject, "collation \"{}\" does not exist", name)
              .WithHint("use C, C.UTF-8 or an ICU locale such as pt-BR-x-icu"));
  }
  return locale;
}

std::string CollationKey(std::string_view collation, std::string_view text) {
  const UCollator* collator = OpenCollator(collation);
  if (collator == nullptr) Throw(sqlstate::kUndefinedObject, "collation \"{}\" does not exist", collation);
  const icu::UnicodeString wide = ToUtf16(text);
  std::string key(text.size() * 2 + 16, '\0');
  const auto fill = [&] {
    return ucol_getSortKey(collator, wide.getBuffer(), wide.length(), reinterpret_cast<uint8_t*>(key.data()),
                           static_cast<int32_t>(key.size()));
  };
  const int32_t size = fill();
  const bool fitted = size <= std::ssize(key);
  key.resize(size);
  if (!fitted) fill();
  key.pop_back();  // ICU's terminator.
  return key;
}

std::string ChangeCase(std::string_view text, LetterCase wanted, std::string_view collation) {
  if (!IsIcuCollation(collation)) return ChangeCaseSimply(text, wanted, collation);
  const icu::Locale locale(std::string(collation).c_str());
  icu::UnicodeString wide = ToUtf16(text);
  if (wanted == LetterCase::kLower) wide.toLower(locale);
  if (wanted == LetterCase::kUpper) wide.toUpper(locale);
  if (wanted == LetterCase::kTitle) wide.toTitle(nullptr, locale);
  std::string out;
  return wide.toUTF8String(out);
}

char32_t ChangeCase(char32_t character, bool upper, std::string_view collation) {
  if (character >= 0x80 && collation == kAsciiCollation) return character;
  return (upper ? u_toupper : u_tolower)(static_cast<UChar32>(character));
}

std::vector<CharacterRange> CharacterClass(std::string_view name, std::string_view collation) {
  std::vector<CharacterRange> ranges;
  const auto* found = std::ranges::find(kClasses, name, &ClassMembers::name);
  if (found == std::end(kClasses)) return ranges;
  UErrorCode status = U_ZERO_ERROR;
  icu::UnicodeSet set(ToUtf16(IsIcuCollation(collation) ? found->in_icu : found->in_c_library), status);
  if (collation == kAsciiCollation) set.retain(0, 0x7f);
  for (int32_t i = 0; i < set.getRangeCount(); ++i) {
    ranges.push_back({static_cast<char32_t>(set.getRangeStart(i)), static_cast<char32_t>(set.getRangeEnd(i))});
  }
  return ranges;
}

}  // namespace viewkeeper
