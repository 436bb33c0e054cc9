#include "views/sql/script.h"

#include <absl/strings/str_replace.h>
#include <unicode/utf8.h>

#include "views/base/error.h"
#include "views/sql/lexer.h"
#include "views/sql/limits.h"

namespace viewkeeper::sql {
namespace {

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
    Throw(MakeError(sqlstate::kBadEncoding, "invalid byte sequence for encoding \"UTF8\": 0x{:02x}", bytes[before])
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
