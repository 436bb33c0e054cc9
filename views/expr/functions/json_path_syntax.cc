#include "views/expr/functions/json_path_syntax.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "views/value/json.h"
#include "views/value/numeric.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using enum JsonStep::Kind;
using Chain = JsonStep::Chain;

// Parsing recurses for each level, and evaluation for each step.
constexpr int kLevelsMax = 50;
constexpr int kStepsMax = 500;

constexpr std::string_view kPunctuation = "?%$.[]{}()|&!=<>@#,*:-+/\\\" \t\n\r\f";
constexpr std::pair<std::string_view, JsonStep::Kind> kMethods[] = {
    {"type", kType}, {"size", kSize}, {"double", kDouble}, {"abs", kAbs}, {"floor", kFloor}, {"ceiling", kCeiling}};

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  JsonPath Parse() {
    if (rest_.empty()) ThrowBadText("jsonpath", whole_);
    JsonPath path{.lax = !TakeKeyword("strict")};
    if (path.lax) TakeKeyword("lax");
    path.steps = Disjunction();
    if (Peek() != '\0') Fail("the end");
    return path;
  }

 private:
  [[noreturn]] void Fail(std::string_view expected) const {
    Throw(sqlstate::kSyntaxError, "syntax error in the JSON path \"{}\": expected {} at character {}", whole_, expected,
          CountCharacters(whole_) - CountCharacters(rest_) + 1);
  }

  [[noreturn]] void Refuse(std::string_view what) const {
    Throw(MakeError(sqlstate::kNotSupported, "{} is not supported in the JSON path \"{}\"", what, whole_)
              .WithHint("docs/functions.md lists what a path may hold"));
  }

  char Peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n\r\f"), rest_.size()));
    if (rest_.starts_with("/*")) Refuse("a comment");
    if (rest_.starts_with('\\')) Refuse("an escape outside double quotes");
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool Take(std::string_view symbol) { return Peek() != '\0' && Consume(rest_, symbol); }

  std::string_view TakeAny(std::initializer_list<std::string_view> symbols) {
    for (const std::string_view symbol : symbols) {
      if (Take(symbol)) return symbol;
    }
    return {};
  }

  void Expect(std::string_view symbol) {
    if (!Take(symbol)) Fail(symbol);
  }

  std::string_view Word() const { return rest_.substr(0, rest_.find_first_of(kPunctuation)); }

  std::string TakeWord() {
    std::string word(Word());
    rest_.remove_prefix(word.size());
    return word;
  }

  bool TakeKeyword(std::string_view keyword) {
    if (Peek() == '\0' || AsciiLower(Word()) != keyword) return false;
    rest_.remove_prefix(keyword.size());
    return true;
  }

  void ExpectKeyword(std::string_view keyword) {
    if (!TakeKeyword(keyword)) Fail(keyword);
  }

  // As jsonb.
  std::string TakeQuoted() {
    if (Peek() != '"') Fail("a string");
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) Fail("a string that ends");
    std::string json;
    if (!Catch([&] { AppendJsonb(rest_.substr(0, end + 1), json); }).ok()) Refuse("a string that is not valid JSON");
    rest_.remove_prefix(end + 1);
    return json;
  }

  std::string TakeString() {
    const std::string json = TakeQuoted();
    std::string buffer;
    return std::string(JsonView(json).Unquote(buffer));
  }

  // As jsonb.
  std::string TakeNumber() {
    const std::string_view start = rest_;
    const auto digits = [&] {
      if (rest_.empty() || !IsDigit(rest_.front())) return false;
      rest_.remove_prefix(std::min(rest_.find_first_not_of("0123456789"), rest_.size()));
      return true;
    };
    const bool has_whole = Consume(rest_, "0") || digits();
    const bool has_fraction = Consume(rest_, ".") && digits();
    if (!has_whole && !has_fraction) Fail("a value");
    if (Consume(rest_, "e") || Consume(rest_, "E")) {
      if (!Consume(rest_, "+")) Consume(rest_, "-");
      if (!digits()) Fail("an exponent");
    }
    if (!Word().empty()) Fail("the end of the number");
    Arena arena;
    std::string json;
    AppendNumeric(ParseNumeric(start.substr(0, start.size() - rest_.size()), arena), json);
    return json;
  }

  template <typename... Chains>
  JsonStep Step(JsonStep::Kind kind, std::string_view text = {}, Chains... operands) {
    if (++steps_ > kStepsMax) Throw(sqlstate::kLimitExceeded, "a JSON path exceeds the limit of {} steps", kStepsMax);
    JsonStep step{.kind = kind, .text = std::string(text)};
    (step.operands.push_back(std::move(operands)), ...);
    return step;
  }

  static Chain Alone(JsonStep step) {
    Chain chain;
    chain.push_back(std::move(step));
    return chain;
  }

  Chain AsPredicate(Chain chain) const {
    if (!chain.back().is_predicate()) Fail("a comparison");
    return chain;
  }

  Chain AsValue(Chain chain) const {
    if (chain.back().is_predicate()) Fail("a value in place of the condition that ends");
    return chain;
  }

  Chain Nested(Chain (Parser::*part)()) {
    if (++levels_ > kLevelsMax)
      Throw(sqlstate::kLimitExceeded, "a JSON path exceeds the limit of {} levels", kLevelsMax);
    Chain chain = (this->*part)();
    --levels_;
    return chain;
  }

  Chain Parenthesized() {
    Expect("(");
    Chain chain = Nested(&Parser::Disjunction);
    Expect(")");
    return chain;
  }

  Chain Infix(JsonStep::Kind kind, std::initializer_list<std::string_view> symbols, Chain (Parser::*part)()) {
    const auto check = kind == kArithmetic ? &Parser::AsValue : &Parser::AsPredicate;
    Chain left = (this->*part)();
    for (std::string_view symbol; !(symbol = TakeAny(symbols)).empty();) {
      Chain right = (this->*check)((this->*part)());
      left = Alone(Step(kind, symbol, (this->*check)(std::move(left)), std::move(right)));
    }
    return left;
  }

  Chain Disjunction() { return Infix(kOr, {"||"}, &Parser::Conjunction); }
  Chain Conjunction() { return Infix(kAnd, {"&&"}, &Parser::Predicate); }
  Chain Sum() { return Infix(kArithmetic, {"+", "-"}, &Parser::Product); }
  Chain Product() { return Infix(kArithmetic, {"*", "/", "%"}, &Parser::Signed); }
  Chain Exists() { return Alone(Step(kExists, {}, AsValue(Parenthesized()))); }

  Chain Predicate() {
    if (Take("!")) return Alone(Step(kNot, {}, TakeKeyword("exists") ? Exists() : AsPredicate(Parenthesized())));
    if (TakeKeyword("exists")) return Exists();
    Chain left = Sum();
    if (left.back().is_predicate()) {
      if (!TakeKeyword("is")) return left;
      ExpectKeyword("unknown");
      return Alone(Step(kIsUnknown, {}, std::move(left)));
    }
    if (TakeKeyword("like_regex")) return LikeRegex(std::move(left));
    if (TakeKeyword("starts")) {
      ExpectKeyword("with");
      JsonStep prefix = Primary();
      if (prefix.kind != kVariable && !prefix.text.starts_with('"')) Fail("a string or a variable");
      return Alone(Step(kStartsWith, {}, std::move(left), Alone(std::move(prefix))));
    }
    const std::string_view symbol = TakeAny({"==", "!=", "<>", "<=", ">=", "<", ">"});
    if (symbol.empty()) return left;
    return Alone(Step(kComparison, symbol == "<>" ? "!=" : symbol, std::move(left), AsValue(Sum())));
  }

  Chain LikeRegex(Chain subject) {
    JsonStep step = Step(kLikeRegex, TakeString(), std::move(subject));
    const std::string letters = TakeKeyword("flag") ? TakeString() : "";
    if (letters.find_first_not_of("ism") != letters.npos) Refuse("a flag other than i, s and m");
    step.flags = {.ignore_case = letters.find('i') != letters.npos,
                  .anchors_lines = letters.find('m') != letters.npos,
                  .stops_at_newline = letters.find('s') == letters.npos};
    ParseRegex(step.text, step.flags, "");
    return Alone(std::move(step));
  }

  Chain Signed() {
    if (const std::string_view sign = TakeAny({"+", "-"}); !sign.empty())
      return Alone(Step(kSign, sign, AsValue(Nested(&Parser::Signed))));
    Chain chain = Peek() == '(' ? Parenthesized() : Alone(Primary());
    for (std::string_view symbol; !(symbol = TakeAny({".", "[", "?"})).empty();)
      chain.push_back(symbol == "." ? Member() : symbol == "[" ? Subscripts() : Filter());
    return chain;
  }

  JsonStep Primary() {
    if (Peek() == '"') return Step(kLiteral, TakeQuoted());
    if (Take("$")) {
      if (rest_.starts_with('"')) return Step(kVariable, TakeString());
      return Word().empty() ? Step(kRoot) : Step(kVariable, TakeWord());
    }
    if (Take("@")) {
      if (brackets_.find('?') == brackets_.npos) Fail("a filter around the @ that ends");
      return Step(kCurrent);
    }
    if (TakeKeyword("last")) {
      if (brackets_.find('[') == brackets_.npos) Fail("a subscript around the last that ends");
      if (brackets_.back() == '?') Refuse("last in a filter");
      return Step(kLast);
    }
    return Step(kLiteral, Word() == "true" || Word() == "false" || Word() == "null" ? TakeWord() : TakeNumber());
  }

  JsonStep Member() {
    if (Take("**")) Refuse(".**");
    if (Take("*")) return Step(kMembers);
    if (Peek() == '"') return Step(kMember, TakeString());
    if (Word().empty() || IsDigit(rest_.front())) Fail("a key");
    const std::string word = TakeWord();
    if (!Take("(")) return Step(kMember, word);
    const std::string name = AsciiLower(word);
    if (name == "datetime" || name == "keyvalue") Refuse(name + "()");
    Expect(")");
    for (const auto& [method, kind] : kMethods) {
      if (method == name) return Step(kind, name);
    }
    Fail("a known method before the parentheses that end");
  }

  JsonStep Subscripts() {
    JsonStep step = Step(Take("*") ? kElements : kSubscripts);
    brackets_.push_back('[');
    for (bool more = step.kind == kSubscripts; more; more = Take(",")) {
      step.operands.push_back(AsValue(Nested(&Parser::Sum)));
      step.operands.push_back(TakeKeyword("to") ? AsValue(Nested(&Parser::Sum)) : Chain());
    }
    brackets_.pop_back();
    Expect("]");
    return step;
  }

  JsonStep Filter() {
    brackets_.push_back('?');
    JsonStep step = Step(kFilter, {}, AsPredicate(Parenthesized()));
    brackets_.pop_back();
    return step;
  }

  std::string_view whole_;
  std::string_view rest_;
  std::string brackets_;  // A ? for each filter and a [ for each subscript that is open.
  int levels_ = 0;
  int steps_ = 0;
};

}  // namespace

JsonPath ParseJsonPath(std::string_view text) { return Parser(text).Parse(); }

}  // namespace viewkeeper
