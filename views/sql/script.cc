#include "views/sql/script.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <initializer_list>

#include "views/base/error.h"
#include "views/sql/limits.h"

namespace viewkeeper::sql {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsWord(std::string_view token, std::initializer_list<std::string_view> words) {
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

class Splitter {
 public:
  Splitter(std::string_view text, Position start) : text_(text), lexer_(text), position_(std::move(start)) {}

  std::vector<StatementText> Split() {
    std::vector<StatementText> statements;
    for (std::string_view token = lexer_.Next(); !token.empty(); token = lexer_.Next()) {
      if (token.starts_with('\\')) {
        CheckCommand(token);
      } else if (token != ";") {
        statements.push_back(ReadStatement(token));
      }
    }
    return statements;
  }

 private:
  size_t OffsetOf(std::string_view token) const { return static_cast<size_t>(token.data() - text_.data()); }

  // Requires: tokens are asked for in order.
  const Position& PositionOf(std::string_view token) {
    position_ = position_.After(text_.substr(offset_, OffsetOf(token) - offset_));
    offset_ = OffsetOf(token);
    return position_;
  }

  // Most commands only print or set something. These decide which statements run.
  void CheckCommand(std::string_view line) {
    const std::string_view command = line.substr(0, line.find_first_of(" \t"));
    if (!IsWord(command, {"\\i", "\\ir", "\\include", "\\include_relative", "\\if", "\\gexec", "\\q", "\\quit"}))
      return;
    Throw(MakeError(sqlstate::kNotSupported, "the psql command {} is not supported", command)
              .WithHint("write the statements out, and give each file with its own --schema")
              .At(PositionOf(line).ToString()));
  }

  [[noreturn]] static void TooLarge(const Position& start, std::string_view what, size_t limit) {
    Throw(MakeError(sqlstate::kLimitExceeded, "{} more than {} tokens", what, limit)
              .WithHint("shorten it; a long list of values is best written as one array literal")
              .At(start.ToString()));
  }

  StatementText ReadStatement(std::string_view first) {
    StatementText statement{.start = PositionOf(first)};
    DepthGauge gauge;
    size_t tokens = 0;
    size_t open_blocks = 0;  // BEGIN ATOMIC, and each CASE inside it.
    bool copies = false;
    std::string_view last = first;
    for (std::string_view token = first; !token.empty(); token = lexer_.Next()) {
      if (token == ";" && !gauge.nested() && open_blocks == 0) break;
      if (token.starts_with('\\')) CheckCommand(token);
      if (++tokens > kStatementTokensMax) TooLarge(statement.start, "the statement has", kStatementTokensMax);
      gauge.Add(token);
      if (open_blocks > 0 ? IsWord(token, {"case"}) : IsWord(token, {"atomic"}) && IsWord(last, {"begin"}))
        ++open_blocks;
      if (open_blocks > 0 && IsWord(token, {"end"})) --open_blocks;
      copies |= IsWord(token, {"stdin"}) && IsWord(first, {"copy"});
      last = token;
    }
    if (gauge.Finish() > kChainTokensMax) TooLarge(statement.start, "an expression chains or nests", kChainTokensMax);
    if (copies) lexer_.SkipCopyData();
    statement.text = std::string(first.data(), last.data() + last.size());
    return statement;
  }

  std::string_view text_;
  Lexer lexer_;
  Position position_;  // Of offset_.
  size_t offset_ = 0;
};

void CheckEncoding(std::string_view text, const Position& start) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (size_t at = 0; at < text.size();) {
    const size_t before = at;
    UChar32 character = 0;
    U8_NEXT(bytes, at, text.size(), character);
    if (character > 0) continue;
    Throw(MakeError("22021", "invalid byte sequence for encoding \"UTF8\": 0x{:02x}", bytes[before])
              .WithHint("save the file as UTF-8")
              .At(start.After(text.substr(0, before)).ToString()));
  }
}

}  // namespace

Position Position::After(std::string_view text) const {
  Position end = *this;
  for (const char byte : text) {
    if (byte == '\n') {
      ++end.line;
      end.column = 1;
    } else if (!U8_IS_TRAIL(byte)) {
      ++end.column;
    }
  }
  return end;
}

std::string Position::ToString() const { return fmt::format("{}:{}:{}", path, line, column); }

std::vector<StatementText> SplitScript(std::string_view script, Position start) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (script.starts_with(kByteOrderMark)) script.remove_prefix(kByteOrderMark.size());
  const std::string text = absl::StrReplaceAll({script.data(), script.size()}, {{"\r\n", "\n"}});
  CheckEncoding(text, start);
  return Splitter(text, std::move(start)).Split();
}

std::string_view ViewQueryText(std::string_view statement) {
  Lexer lexer(statement);
  std::string_view token = lexer.Next();
  while (!token.empty() && !IsWord(token, {"as"})) token = lexer.Next();
  std::vector<std::string_view> tokens;
  for (token = lexer.Next(); !token.empty(); token = lexer.Next()) tokens.push_back(token);

  // WITH [NO] DATA and WITH [LOCAL | CASCADED] CHECK OPTION belong to the statement.
  size_t end = tokens.size();
  if (IsWord(tokens.back(), {"data", "option"})) {
    size_t with = end - 2;
    while (with > 0 && IsWord(tokens[with], {"no", "check", "local", "cascaded"})) --with;
    if (with > 0 && IsWord(tokens[with], {"with"})) end = with;
  }
  return {tokens.front().data(), tokens[end - 1].data() + tokens[end - 1].size()};
}

}  // namespace viewkeeper::sql
