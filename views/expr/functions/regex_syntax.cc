#include "views/expr/functions/regex_syntax.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "views/value/collation.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Kind = RegexNode::Kind;
using Ranges = std::vector<CharacterRange>;

constexpr size_t kPatternBytesMax = 32 << 10;
constexpr int kNestingMax = 50;
constexpr size_t kSpeltOutBytesMax = 2 << 20;  // Some 150 times \w.
constexpr int kRepeatsMax = 255;               // As in PostgreSQL.
constexpr char32_t kLastCharacter = 0x10ffff;
constexpr char32_t kLastCasedCharacter = 0x1ffff;

[[noreturn]] void Invalid(std::string_view why) { Throw("2201B", "invalid regular expression: {}", why); }

Ranges Complement(Ranges ranges) {
  std::ranges::sort(ranges, {}, &CharacterRange::first);
  Ranges rest;
  char32_t next = 0;
  for (const CharacterRange& range : ranges) {
    if (range.first > next) rest.push_back({next, range.first - 1});
    next = std::max<char32_t>(next, range.last + 1);
  }
  if (next <= kLastCharacter) rest.push_back({next, kLastCharacter});
  return rest;
}

RegexNode Leaf(const Ranges& ranges) {
  std::string re2 = ranges.empty() ? R"([^\x00-\x{10ffff})" : "[";
  for (const CharacterRange& range : ranges)
    re2 += fmt::format(R"(\x{{{:x}}}-\x{{{:x}}})", uint32_t{range.first}, uint32_t{range.last});
  return {.re2 = re2 + "]"};
}

// Case and classes are spelt out as ranges, because RE2's notions of both differ from PostgreSQL's.
class RegexParser {
 public:
  RegexParser(std::string_view pattern, RegexFlags flags, std::string_view collation)
      : pattern_(pattern), rest_(pattern), flags_(flags), collation_(collation) {}

  RegexSyntax Parse() {
    if (rest_.size() > kPatternBytesMax)
      Throw(sqlstate::kLimitExceeded, "a regular expression exceeds the limit of {} bytes", kPatternBytesMax);
    if (rest_.starts_with("***")) RefuseRegex(pattern_, "a director");
    if (rest_.size() > 2 && rest_.starts_with("(?") && IsLetter(rest_[2])) {
      const size_t end = rest_.find_first_not_of("bceimnpqstwx", 2);
      if (end == rest_.npos || rest_[end] != ')') Invalid("invalid embedded option");
      flags_.Apply(rest_.substr(2, end - 2));
      rest_.remove_prefix(end + 1);
    }
    if (std::ranges::any_of(std::array{"\\m", "\\M", "\\y"},
                            [&](const char* escape) { return rest_.find(escape) != rest_.npos; }))
      AddClass("word", true, non_word_);
    syntax_.root = ReadChoice(0);
    if (!rest_.empty()) Invalid("parentheses () not balanced");
    return std::move(syntax_);
  }

 private:
  RegexNode ReadChoice(int depth) {
    if (depth > kNestingMax)
      Throw(sqlstate::kLimitExceeded, "a regular expression is nested deeper than {} levels", kNestingMax);
    RegexNode choice{.kind = Kind::kChoice};
    do {
      choice.children.push_back(depth == 0 ? ReadBounded() : ReadSequence(depth));
      choice.re2 += (choice.children.size() > 1 ? "|" : "(?:") + choice.children.back().re2;
    } while (Consume(rest_, "|"));
    if (choice.children.size() == 1) return std::move(choice.children.front());
    syntax_.is_linear = false;
    choice.re2 += ")";
    choice.starts_in_word = std::ranges::all_of(choice.children, &RegexNode::starts_in_word);
    choice.ends_in_word = std::ranges::all_of(choice.children, &RegexNode::ends_in_word);
    if (std::ranges::count(choice.children, Kind::kLeaf, &RegexNode::kind) == std::ssize(choice.children)) {
      choice.kind = Kind::kLeaf;
      choice.children.clear();
    }
    return choice;
  }

  // RE2's own boundary knows only ASCII. Between an end of the pattern and a word character, a boundary is the same as
  // the end of the text or a character of no word.
  RegexNode ReadBounded() {
    const bool opens = Consume(rest_, "\\m") || Consume(rest_, "\\y");
    RegexNode inner = ReadSequence(0);
    const bool closes = Consume(rest_, "\\M") || Consume(rest_, "\\y");
    if (!opens && !closes) return inner;
    if ((opens && !inner.starts_in_word) || (closes && !inner.ends_in_word) || !AtSequenceEnd())
      RefuseRegex(pattern_, "a word boundary at this place");
    syntax_.has_boundary = true;
    const std::string beyond = Leaf(non_word_).re2;
    Spend(2 * beyond.size());
    return {.re2 = (opens ? "(?:\\A|" + beyond + ")" : "") + inner.re2 + (closes ? "(?:\\z|" + beyond + ")" : "")};
  }

  bool AtSequenceEnd() const { return rest_.empty() || rest_.front() == '|' || rest_.front() == ')'; }

  RegexNode ReadSequence(int depth) {
    RegexNode sequence{.kind = Kind::kSequence};
    while (!AtSequenceEnd() && (depth > 0 || (!rest_.starts_with("\\M") && !rest_.starts_with("\\y")))) {
      RegexNode item = ReadItem(depth);
      if (sequence.children.empty()) sequence.starts_in_word = item.starts_in_word;
      sequence.ends_in_word = item.ends_in_word;
      sequence.re2 += item.re2;
      if (item.kind == Kind::kLeaf && !sequence.children.empty() && sequence.children.back().kind == Kind::kLeaf) {
        sequence.children.back().re2 += item.re2;
      } else {
        sequence.children.push_back(std::move(item));
      }
    }
    if (sequence.children.empty()) return {};
    sequence.children.back().ends_in_word = sequence.ends_in_word;
    return sequence.children.size() == 1 ? std::move(sequence.children.front()) : std::move(sequence);
  }

  void Spend(size_t bytes) {
    spent_ += bytes;
    if (spent_ > kSpeltOutBytesMax)
      Throw(sqlstate::kLimitExceeded, "the regular expression \"{}\" is too complex", pattern_);
  }

  bool AtQuantifier() const {
    if (rest_.starts_with('{')) return rest_.size() > 1 && IsDigit(rest_[1]);
    return rest_.starts_with('*') || rest_.starts_with('+') || rest_.starts_with('?');
  }

  int ReadCount() {
    int count = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), count);
    if (error != std::errc() || count < 0 || count > kRepeatsMax) Invalid("invalid repetition count(s)");
    rest_.remove_prefix(end - rest_.begin());
    return count;
  }

  RegexNode ReadItem(int depth) {
    if (AtQuantifier()) Invalid("quantifier operand invalid");
    if (Consume(rest_, "^")) return {.re2 = flags_.anchors_lines ? "(?m:^)" : "\\A"};
    if (Consume(rest_, "$")) return {.re2 = flags_.anchors_lines ? "(?m:$)" : "\\z"};
    if (Consume(rest_, "\\A")) return {.re2 = "\\A"};
    if (Consume(rest_, "\\Z")) return {.re2 = "\\z"};
    const int groups_before = syntax_.groups;
    const bool parenthesized = Consume(rest_, "(");
    RegexNode atom = parenthesized ? ReadGroup(depth) : Atom(ReadCharacters());
    if (!parenthesized) Spend(atom.re2.size());
    if (!AtQuantifier()) return atom;
    const char symbol = static_cast<char>(TakeCharacter(rest_));
    int least = symbol == '+' ? 1 : 0;
    std::optional<int> most = symbol == '?' ? std::optional(1) : std::nullopt;
    bool fixed = false;  // {n} is neither greedy nor lazy.
    if (symbol == '{') {
      least = ReadCount();
      fixed = !Consume(rest_, ",");
      if (fixed || !rest_.starts_with('}')) most = fixed ? least : ReadCount();
      if (!Consume(rest_, "}") || most.value_or(least) < least) Invalid("invalid repetition count(s)");
    }
    const bool lazy = Consume(rest_, "?");
    if (!fixed) (lazy ? syntax_.has_lazy : syntax_.has_greedy) = true;
    syntax_.is_linear = syntax_.is_linear && !parenthesized;
    std::string re2 =
        fmt::format("(?:{}){{{},{}}}{}", atom.re2, least, most ? std::to_string(*most) : "", lazy ? "?" : "");
    const bool starts = least > 0 && atom.starts_in_word;
    const bool ends = least > 0 && atom.ends_in_word;
    if (atom.kind != Kind::kLeaf && most == 1)
      return {least == 0 ? Kind::kOptional : Kind::kSequence, std::move(re2), {std::move(atom)}, 0, starts, ends};
    if (atom.kind == Kind::kLeaf) return {.re2 = std::move(re2), .starts_in_word = starts, .ends_in_word = ends};
    if (syntax_.first_repeated_group == 0 || syntax_.first_repeated_group > groups_before)
      syntax_.first_repeated_group = groups_before + 1;
    return {Kind::kSequence, re2, {{.re2 = re2}}, 0, starts, ends};
  }

  RegexNode Atom(const Ranges& ranges) const {
    RegexNode atom = Leaf(ranges);
    atom.starts_in_word = atom.ends_in_word =
        !non_word_.empty() && std::ranges::all_of(ranges, [&](const CharacterRange& range) {
          const auto next = std::ranges::lower_bound(non_word_, range.first, {}, &CharacterRange::last);
          return next == non_word_.end() || next->first > range.last;
        });
    return atom;
  }

  RegexNode ReadGroup(int depth) {
    const bool captures = !Consume(rest_, "?:");
    for (const std::string_view opening : {"?=", "?!", "?<=", "?<!", "?#"}) {
      if (captures && rest_.starts_with(opening)) RefuseRegex(pattern_, "look-around or a comment");
    }
    const int group = captures ? ++syntax_.groups : 0;
    RegexNode inner = ReadChoice(depth + 1);
    if (!Consume(rest_, ")")) Invalid("parentheses () not balanced");
    if (!captures) return inner;
    RegexNode node{Kind::kGroup, "(" + inner.re2 + ")", {}, group, inner.starts_in_word, inner.ends_in_word};
    node.children.push_back(std::move(inner));
    return node;
  }

  Ranges ReadCharacters() {
    if (Consume(rest_, ".")) return Negate({});
    if (Consume(rest_, "[")) return ReadBracket();
    Ranges ranges;
    if (!ReadClassEscape(ranges)) AddCharacter(ReadCharacter(), ranges);
    return ranges;
  }

  Ranges Negate(Ranges ranges) const {
    if (flags_.stops_at_newline) ranges.push_back({'\n', '\n'});
    return Complement(std::move(ranges));
  }

  void AddCharacter(char32_t character, Ranges& ranges) const {
    for (const bool upper : {false, true}) {
      const char32_t variant = flags_.ignore_case ? ChangeCase(character, upper, collation_) : character;
      if (ranges.empty() || variant < ranges.back().first || variant > ranges.back().last)
        ranges.push_back({variant, variant});
    }
  }

  void AddClass(std::string_view name, bool negated, Ranges& ranges) {
    Ranges members =
        CharacterClass(flags_.ignore_case && (name == "upper" || name == "lower") ? "alpha" : name, collation_);
    if (members.empty()) RefuseRegex(pattern_, fmt::format("the class [:{}:]", name));
    Spend(members.size());
    if (negated) members = Complement(std::move(members));
    ranges.insert(ranges.end(), members.begin(), members.end());
  }

  bool ReadClassEscape(Ranges& ranges) {
    if (rest_.size() < 2 || rest_[0] != '\\' || std::string_view("dswDSW").find(rest_[1]) == rest_.npos) return false;
    const char letter = static_cast<char>(rest_[1] | 0x20);
    AddClass(letter == 'd' ? "digit" : letter == 's' ? "space" : "word", letter != rest_[1], ranges);
    rest_.remove_prefix(2);
    return true;
  }

  char32_t ReadCharacter() {
    if (!Consume(rest_, "\\")) return TakeCharacter(rest_);
    if (rest_.empty()) Invalid("invalid escape \\ sequence");
    const char c = rest_.front();
    const char32_t character = TakeCharacter(rest_);
    if (!IsLetter(c) && !IsDigit(c)) return character;
    if (const size_t known = std::string_view("abBefnrtv").find(c); known != rest_.npos)
      return "\a\b\\\x1b\f\n\r\t\v"[known];
    if (IsDigit(c)) RefuseRegex(pattern_, "a back reference or an octal escape");
    if (std::string_view("mMyYc").find(c) != rest_.npos) RefuseRegex(pattern_, fmt::format("\\{}", c));
    const std::string_view digits = rest_.substr(0, c == 'u' ? 4 : c == 'U' ? 8 : c == 'x' ? rest_.size() : 0);
    uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, 16);
    if (error != std::errc() || (c != 'x' && end - digits.begin() != (c == 'u' ? 4 : 8)) || code > kLastCharacter) {
      Invalid("invalid escape \\ sequence");
    }
    rest_.remove_prefix(end - digits.begin());
    return code;
  }

  bool AtRangeDash() const { return rest_.size() > 1 && rest_[0] == '-' && rest_[1] != ']'; }

  Ranges ReadBracket() {
    const bool negated = Consume(rest_, "^");
    Ranges ranges;
    for (bool first = true; first || !Consume(rest_, "]"); first = false) {
      if (rest_.empty()) Invalid("brackets [] not balanced");
      if (!first && AtRangeDash()) Invalid("invalid character range");
      if (rest_.starts_with("[.") || rest_.starts_with("[=")) RefuseRegex(pattern_, "a collating element");
      if (Consume(rest_, "[:")) {
        const size_t end = rest_.find(":]");
        if (end == rest_.npos) Invalid("brackets [] not balanced");
        AddClass(rest_.substr(0, end), false, ranges);
        rest_.remove_prefix(end + 2);
      } else if (!ReadClassEscape(ranges)) {
        ReadRange(ranges);
      }
    }
    return negated ? Negate(std::move(ranges)) : ranges;
  }

  void ReadRange(Ranges& ranges) {
    const char32_t low = ReadCharacter();
    if (!AtRangeDash()) return AddCharacter(low, ranges);
    rest_.remove_prefix(1);
    if (ReadClassEscape(ranges)) Invalid("invalid character range");
    const char32_t high = ReadCharacter();
    if (high < low) Invalid("invalid character range");
    ranges.push_back({low, high});
    for (char32_t c = low; flags_.ignore_case && c <= std::min(high, kLastCasedCharacter); ++c) {
      Spend(1);
      for (const bool upper : {false, true}) {
        const char32_t variant = ChangeCase(c, upper, collation_);
        if (variant < low || variant > high) ranges.push_back({variant, variant});
      }
    }
  }

  std::string_view pattern_;
  std::string_view rest_;
  RegexFlags flags_;
  std::string_view collation_;
  RegexSyntax syntax_;
  Ranges non_word_;  // Sorted. Empty unless the pattern may have a word boundary.
  size_t spent_ = 0;
};

}  // namespace

void RegexFlags::Apply(std::string_view letters) {
  while (!letters.empty()) {
    const std::string_view letter = TakeFirst(letters);
    if (letter == "g") {
      global = true;
    } else if (letter == "i" || letter == "c") {
      ignore_case = letter == "i";
    } else if (letter == "n" || letter == "m" || letter == "s") {
      anchors_lines = stops_at_newline = letter != "s";
    } else if (std::string_view("bepqtwx").find(letter) != letter.npos) {
      Throw(sqlstate::kNotSupported, "the regular expression option \"{}\" is not supported", letter);
    } else {
      Throw(sqlstate::kBadParameter, "invalid regular expression option: \"{}\"", letter);
    }
  }
}

RegexSyntax ParseRegex(std::string_view pattern, RegexFlags flags, std::string_view collation) {
  return RegexParser(pattern, flags, collation).Parse();
}

void RefuseRegex(std::string_view pattern, std::string_view what) {
  Throw(MakeError(sqlstate::kNotSupported, "{} is not supported in the regular expression \"{}\"", what, pattern)
            .WithHint("docs/functions.md says which patterns are supported"));
}

}  // namespace viewkeeper
