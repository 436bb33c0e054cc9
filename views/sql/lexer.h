#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace viewkeeper::sql {

inline bool IsWord(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return absl::EqualsIgnoreCase({token.data(), token.size()}, {word.data(), word.size()});
  });
}

// Finds where tokens end. PostgreSQL's own scanner cannot, since backslash lines and COPY data are not SQL.
// Whatever is left unclosed runs to the end of the text, for the parser to report.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  // Empty at the end. A backslash command is one token.
  std::string_view Next() {
    SkipBlanks();
    const size_t start = at_;
    if (at_ < text_.size()) at_ = std::min(TokenEnd(), text_.size());
    return text_.substr(start, at_ - start);
  }

  void SkipCopyData() { at_ = std::min(Past("\n\\.", at_), text_.size()); }

 private:
  static constexpr size_t kNone = std::string_view::npos;

  static bool IsNameByte(char c) { return absl::ascii_isalnum(c) || c == '_' || (c & 0x80) != 0; }
  bool Has(std::string_view what, size_t at) const { return text_.substr(at).starts_with(what); }

  size_t Past(std::string_view what, size_t from) const {
    const size_t found = text_.find(what, from);
    return found == kNone ? kNone : found + what.size();
  }

  size_t CommentEnd() const {
    size_t depth = 0;
    for (size_t at = at_; at < text_.size(); ++at) {
      if (Has("/*", at)) {
        ++depth;
        ++at;
      } else if (Has("*/", at)) {
        if (--depth == 0) return at + 2;
        ++at;
      }
    }
    return kNone;
  }

  void SkipBlanks() {
    while (at_ < text_.size()) {
      if (absl::ascii_isspace(text_[at_])) {
        ++at_;
      } else if (Has("--", at_)) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (const size_t end = Has("/*", at_) ? CommentEnd() : kNone; end != kNone) {
        at_ = end;
      } else {
        break;
      }
    }
  }

  size_t EscapeStringEnd() const {
    for (size_t at = at_ + 2; at < text_.size(); ++at) {
      if (text_[at] == '\\' || Has("''", at)) {
        ++at;
      } else if (text_[at] == '\'') {
        // A string that follows on a later line continues this one, escapes included.
        Lexer rest(text_.substr(at + 1));
        rest.SkipBlanks();
        if (!rest.Has("'", rest.at_)) return at + 1;
        at += rest.at_ + 1;
      }
    }
    return kNone;
  }

  size_t TokenEnd() const {
    const char first = text_[at_];
    if (Has("/*", at_)) return kNone;
    if (first == '\\') return text_.find('\n', at_);
    if (first == '\'' || first == '"') return Past(text_.substr(at_, 1), at_ + 1);
    if (Has("e'", at_) || Has("E'", at_)) return EscapeStringEnd();
    size_t end = at_ + 1;
    if (first == '$') {
      while (end < text_.size() && IsNameByte(text_[end])) ++end;
      const bool quote = Has("$", end) && !absl::ascii_isdigit(text_[at_ + 1]);
      return quote ? Past(text_.substr(at_, end + 1 - at_), end + 1) : end;
    }
    if (absl::ascii_isdigit(first)) return text_.find_first_not_of("0123456789", at_);
    if (!IsNameByte(first)) return end;
    while (end < text_.size() && (IsNameByte(text_[end]) || text_[end] == '$')) ++end;
    return end;
  }

  std::string_view text_;
  size_t at_ = 0;
};

// An upper bound on the depth of a statement's parse tree, from its tokens alone.
class DepthGauge {
 public:
  void Add(std::string_view token) {
    Group& group = groups_.back();
    if (token == "(" || token == "[") {
      groups_.emplace_back();
    } else if ((token == ")" || token == "]") && nested()) {
      Close();
    } else if (token == ",") {
      group.item = 0;
    } else if (IsWord(token, {"union", "intersect", "except"})) {
      ++group.links;  // These chain across commas.
      group.item = 0;
    } else {
      group.longest_item = std::max(group.longest_item, ++group.item);
    }
  }

  bool nested() const { return groups_.size() > 1; }

  size_t Finish() {
    while (nested()) Close();
    return groups_.back().Depth();
  }

 private:
  struct Group {
    size_t item = 0;
    size_t longest_item = 0;
    size_t links = 0;
    size_t deepest_child = 0;

    size_t Depth() const { return longest_item + links + deepest_child + 2; }
  };

  void Close() {
    const size_t depth = groups_.back().Depth();
    groups_.pop_back();
    groups_.back().deepest_child = std::max(groups_.back().deepest_child, depth);
  }

  std::vector<Group> groups_{1};
};

}  // namespace viewkeeper::sql
