#include "views/base/interruption.h"
#include "views/expr/function_table.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kBadEscape = "22025";

// On a mismatch only the last % has to take one more character, so the time is at worst the product of the lengths.
bool Like(Text text, Text pattern) {
  std::optional<std::pair<Text, Text>> retry;
  while (!text.empty()) {
    if (Consume(pattern, "%")) {
      if (pattern.empty()) return true;
      retry = {text, pattern};
      continue;
    }
    if (Consume(pattern, "_")) {
      TakeCharacter(text);
      continue;
    }
    if (Consume(pattern, "\\") && pattern.empty()) Throw(kBadEscape, "LIKE pattern must not end with escape character");
    if (pattern.starts_with(text.front())) {
      pattern.remove_prefix(1);
      text.remove_prefix(1);
      continue;
    }
    if (!retry) return false;
    Interruption::NoteWork(retry->first.size() - text.size());
    TakeCharacter(retry->first);
    std::tie(text, pattern) = *retry;
  }
  return pattern.find_first_not_of('%') == Text::npos;
}

template <bool Negated>
bool LikeExactly(Text text, Text pattern) {
  return Like(text, pattern) != Negated;
}

template <bool Negated>
bool LikeInAnyCase(Text text, Text pattern, const Call& call) {
  return Like(ChangeCase(text, LetterCase::kLower, call.collation()),
              ChangeCase(pattern, LetterCase::kLower, call.collation())) != Negated;
}

void CheckEscape(Text escape) {
  if (CountCharacters(escape) > 1) Throw(kBadEscape, "invalid escape string");
}

// The same pattern with a backslash as its escape character.
std::string LikeEscape(Text pattern, Text escape) {
  CheckEscape(escape);
  if (escape == "\\") return std::string(pattern);
  std::string out;
  for (bool escaped = false; !pattern.empty();) {
    const Text character = TakeFirst(pattern);
    const bool escapes = character == escape && !escaped;
    out += escapes ? "\\" : character == "\\" && !escaped ? "\\\\" : character;
    escaped = escapes;
  }
  return out;
}

// SIMILAR TO's pattern as a regular expression.
std::string SimilarEscape(Text pattern, Text escape) {
  CheckEscape(escape);
  std::string out = "^(?:";
  int brackets = 0;
  size_t class_start = 0;
  while (!pattern.empty()) {
    const Text c = TakeFirst(pattern);
    if (c == escape) {
      if (pattern.starts_with('"') && brackets == 0)
        Throw(sqlstate::kNotSupported, "SIMILAR TO with a marked part is not supported");
      if (!pattern.empty()) out.append("\\").append(TakeFirst(pattern));
    } else if (brackets > 0) {
      const bool first = out.size() == class_start || (out.size() == class_start + 1 && out.back() == '^');
      brackets += c == "[" ? 1 : c == "]" && !first ? -1 : 0;
      out += c == "\\" ? "\\\\" : c;
    } else {
      if (c == "\\" || c == "." || c == "^" || c == "$") out += "\\";
      out += c == "%" ? ".*" : c == "_" ? "." : c == "(" ? "(?:" : c;
      brackets = c == "[" ? 1 : 0;
      class_start = out.size();
    }
  }
  return out + ")$";
}

}  // namespace

void AddLikeOperators(FunctionTable& table) {
  table.AddFor({"text", "bpchar"}, {{"~~($, text) bool", KernelOf<LikeExactly<false>>},
                                    {"!~~($, text) bool", KernelOf<LikeExactly<true>>},
                                    Definition("~~*($, text) bool", KernelOf<LikeInAnyCase<false>>).Collating(),
                                    Definition("!~~*($, text) bool", KernelOf<LikeInAnyCase<true>>).Collating()});
  table.AddFor({"text", "citext"}, {Definition("~~ ~~*(citext, $) bool", KernelOf<LikeInAnyCase<false>>).Collating(),
                                    Definition("!~~ !~~*(citext, $) bool", KernelOf<LikeInAnyCase<true>>).Collating()});
  table.Add({
      {"like_escape(text, text) text", KernelOf<LikeEscape>},
      {"similar_to_escape(text, text=\\) text", KernelOf<SimilarEscape>},
  });
}

}  // namespace viewkeeper
