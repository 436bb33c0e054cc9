#include "views/sql/client_text.h"

#include <charconv>

#include "views/sql/lexer.h"
#include "views/sql/limits.h"
#include "views/value/text.h"

namespace viewkeeper::sql {
namespace {

constexpr std::string_view kCharacterPlace = "character ";
constexpr size_t kLiteralsMax = 1000;

template <typename Number>
std::optional<Number> ParseNumber(std::string_view digits) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

// `rest` follows the token directly. It may show the token to be only a part of a literal, as in 1.5 and 'it''s'.
std::optional<Literal> AsLiteral(std::string_view token, std::string_view rest) {
  if (!rest.empty() && !IsSpace(rest[0]) && std::string_view("),:").find(rest[0]) == std::string_view::npos)
    return std::nullopt;
  if (token.size() >= 2 && token.front() == '\'' && token.back() == '\'')
    return Literal{.is_text = true, .text = token.substr(1, token.size() - 2)};
  const std::optional<int64_t> number = IsDigit(token[0]) ? ParseNumber<int64_t>(token) : std::nullopt;
  return number ? std::optional(Literal{.number = *number}) : std::nullopt;
}

}  // namespace

std::string_view TakeStatement(std::string_view& text) {
  Lexer lexer(text);
  std::string_view token = lexer.Next();
  while (token == ";") token = lexer.Next();
  const char* begin = token.data();
  const char* end = begin;
  for (; !token.empty() && token != ";"; token = lexer.Next()) end = token.data() + token.size();
  text.remove_prefix(static_cast<size_t>(token.data() - text.data()));
  return {begin, end};
}

bool ExtractLiterals(std::string_view statement, std::string& general, std::vector<Literal>& literals) {
  general.clear();
  literals.clear();
  Lexer lexer(statement);
  std::string_view last = lexer.Next();
  if (!IsWord(last, {"select", "with"})) return false;
  size_t copied = 0;
  bool listing = false;  // Since "IN (" there have been only literals and commas.
  for (std::string_view token = lexer.Next(); !token.empty(); last = std::exchange(token, lexer.Next())) {
    if (token[0] == '$' || literals.size() == kLiteralsMax) return false;
    const auto begin = static_cast<size_t>(token.data() - statement.data());
    const bool is_operand = listing || last == "=" || last == "<" || last == ">";
    const auto literal = is_operand ? AsLiteral(token, statement.substr(begin + token.size())) : std::nullopt;
    listing = (listing && (literal || token == ",")) || (token == "(" && IsWord(last, {"in"}));
    if (!literal) continue;
    literals.push_back(*literal);
    general.append(statement.substr(copied, begin - copied)).push_back('$');
    AppendInteger(static_cast<int64_t>(literals.size()), general);
    copied = begin + token.size();
  }
  general.append(statement.substr(copied));
  return !literals.empty();
}

size_t CheckStatementSize(std::string_view statement) {
  const auto check = [](size_t count, size_t limit, std::string_view what) {
    if (count <= limit) return;
    Throw(MakeError(sqlstate::kLimitExceeded, "the statement has more than {} {}", limit, what)
              .WithHint("shorten it; a long list of values is best given as one array, with = ANY"));
  };
  Lexer lexer(statement);
  DepthGauge gauge;
  size_t tokens = 0;
  size_t parameters = 0;
  for (std::string_view token = lexer.Next(); !token.empty(); token = lexer.Next()) {
    check(++tokens, kClientTokensMax, "tokens");
    gauge.Add(token);
    if (token[0] == '$') parameters = std::max(parameters, ParseNumber<size_t>(token.substr(1)).value_or(0));
  }
  check(gauge.Finish(), kChainTokensMax, "tokens chained or nested in one expression");
  check(parameters, kClientParametersMax, "parameters");
  return parameters;
}

std::string PlaceAtCharacter(size_t character) { return fmt::format("{}{}", kCharacterPlace, character); }

std::optional<uint32_t> CharacterOf(const Error& error) {
  std::string_view place = error.place;
  return Consume(place, kCharacterPlace) ? ParseNumber<uint32_t>(place) : std::nullopt;
}

}  // namespace viewkeeper::sql
