#include "tests/fuzz/token_mutator.h"

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "views/value/text.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t size_max);

namespace viewkeeper::fuzz {
namespace {

constexpr size_t kTokenBytesMax = 200;

enum Kind : uint8_t { kWord, kNumber, kLiteral, kGroup, kMark, kKinds };

struct Token {
  Kind kind;
  size_t start;
  size_t size;
};

bool is_mutating = false;
std::set<std::string, std::less<>> learnt;
std::array<std::vector<std::string_view>, kKinds> vocabulary = {{
    {"null", "NaN", "infinity"},
    {"0", "1", "-1", "255", "32768", "2147483647", "-2147483648", "4294967296", "9223372036854775807",
     "-9223372036854775808", "0.5", "1e308", "1e-320", "1e-16383", "9e99", "294276", "5874897"},
    {"''"},
    {"()"},
    {","},
}};

// A group or a literal overlaps the tokens within it.
std::vector<Token> TokensOf(std::string_view text) {
  std::vector<Token> tokens;
  std::vector<size_t> open_groups;
  size_t open_quote = std::string_view::npos;
  for (size_t start = 0, end = 1; start < text.size(); start = end++) {
    const char first = text[start];
    const Kind kind = IsDigit(first) ? kNumber : IsLetter(first) ? kWord : kMark;
    const auto continues = [&](char c) { return IsDigit(c) || (kind == kWord && (IsLetter(c) || c == '_')); };
    while (kind != kMark && end < text.size() && continues(text[end])) ++end;
    if (first != ' ') tokens.push_back({kind, start, end - start});
    if (first == '(' || first == '[' || first == '{') open_groups.push_back(start);
    if ((first == ')' || first == ']' || first == '}') && !open_groups.empty()) {
      tokens.push_back({kGroup, open_groups.back(), end - open_groups.back()});
      open_groups.pop_back();
    }
    if (first != '\'' && first != '"') continue;
    if (open_quote == std::string_view::npos) {
      open_quote = start;
    } else if (text[open_quote] == first) {
      tokens.push_back({kLiteral, open_quote, end - open_quote});
      open_quote = std::string_view::npos;
    }
  }
  return tokens;
}

void Mutate(std::string& text, const std::vector<Token>& tokens, std::mt19937& random) {
  const auto any_of = [&](const auto& items) { return items[random() % items.size()]; };
  Token token = any_of(tokens);
  // Most marks are what keeps an input well formed.
  if (token.kind == kMark) token = any_of(tokens);
  const Token other = any_of(tokens);
  const std::string_view like = any_of(vocabulary[token.kind]);
  switch (random() % 8) {
    case 0:
      text.erase(token.start, token.size);
      break;
    case 1:
      text.replace(token.start, token.size, text.substr(other.start, other.size));
      break;
    case 2:
      text.replace(token.start, token.size, any_of(any_of(vocabulary)));
      break;
    case 3:
      text.insert(token.start, std::string(any_of(any_of(vocabulary))) + " ");
      break;
    default:
      text.replace(token.start, token.size, like);
  }
}

}  // namespace

void LearnTokens(std::string_view input) {
  if (is_mutating) return;
  for (const Token& token : TokensOf(input)) {
    if (token.size > kTokenBytesMax) continue;
    const auto [place, is_new] = learnt.emplace(input.substr(token.start, token.size));
    if (is_new) vocabulary[token.kind].emplace_back(*place);
  }
}

}  // namespace viewkeeper::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t size_max, unsigned seed) {
  using namespace viewkeeper::fuzz;
  is_mutating = true;
  std::mt19937 random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, size_max);
  std::string text(data, data + size);
  const std::vector<Token> tokens = TokensOf(text);
  if (tokens.empty()) return LLVMFuzzerMutate(data, size, size_max);
  Mutate(text, tokens, random);
  return text.copy(reinterpret_cast<char*>(data), size_max);
}
