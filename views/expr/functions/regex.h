#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/expr/functions/regex_syntax.h"

namespace re2 {
class RE2;
}

namespace viewkeeper {

// Matches as PostgreSQL does, by way of RE2. PostgreSQL takes the longest match, or the shortest if the pattern is
// lazy, and then gives each part in turn as much of it as it can have.
class Regex {
 public:
  // The whole match and then each group, which is empty if it took no part.
  using Spans = std::vector<std::optional<std::string_view>>;

  // From the thread's cache, and valid for as long as it is held.
  static std::shared_ptr<Regex> Get(std::string_view pattern, RegexFlags flags, std::string_view collation);

  Regex(std::string_view pattern, RegexFlags flags, std::string_view collation);
  ~Regex();

  int groups() const { return syntax_.groups; }
  bool Matches(std::string_view text);

  // Throws unless Find() gives what PostgreSQL would for the whole match and the first `groups` groups.
  void CheckSpans(int groups) const;
  // The first match at or after byte `start`, with `groups` groups; nothing if there is none.
  Spans Find(std::string_view text, size_t start, int groups);

 private:
  const re2::RE2& Compiled(const std::string& source);
  bool Covers(const std::string& source, std::string_view text, size_t begin, size_t end);
  void Dissect(const RegexNode& node, std::string_view text, size_t begin, size_t end, Spans& spans);
  size_t Split(const std::string& head, const std::string& tail, std::string_view text, size_t begin, size_t end);

  std::string pattern_;
  RegexSyntax syntax_;
  std::map<std::string, std::unique_ptr<re2::RE2>> compiled_;
  const re2::RE2& whole_;
};

}  // namespace viewkeeper
