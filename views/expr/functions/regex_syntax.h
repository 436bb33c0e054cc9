#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper {

struct RegexFlags {
  bool ignore_case = false;
  bool anchors_lines = false;     // ^ and $ match at newlines.
  bool stops_at_newline = false;  // . and [^x] do not match one.
  bool global = false;

  // As the regexp functions take them: "gi".
  void Apply(std::string_view letters);
  friend bool operator==(const RegexFlags&, const RegexFlags&) = default;
};

// A parsed regular expression of PostgreSQL's. Parts without groups are leaves.
struct RegexNode {
  enum class Kind : uint8_t { kLeaf, kSequence, kChoice, kGroup, kOptional };

  Kind kind = Kind::kLeaf;
  std::string re2;  // The whole node in RE2's syntax, in a form that can be followed by more.
  std::vector<RegexNode> children;
  int group = 0;
  // Whether each match starts, or ends, with a word character. Known only in a pattern with a word boundary.
  bool starts_in_word = false;
  bool ends_in_word = false;
};

struct RegexSyntax {
  RegexNode root;
  int groups = 0;
  bool has_greedy = false;
  bool has_lazy = false;
  bool has_boundary = false;     // It takes in the character beyond, so only whether there is a match is right.
  bool is_linear = true;         // It has no alternatives, and repeats only single characters.
  int first_repeated_group = 0;  // The first group that may match several times, or 0.
};

// Throws on a malformed pattern, and on what RE2 cannot do: back references, look-around and most word boundaries.
RegexSyntax ParseRegex(std::string_view pattern, RegexFlags flags, std::string_view collation);

[[noreturn]] void RefuseRegex(std::string_view pattern, std::string_view what);

}  // namespace viewkeeper
