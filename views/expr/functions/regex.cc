#include "views/expr/functions/regex.h"

#include <re2/re2.h>

#include <algorithm>

#include "views/base/attempt.h"
#include "views/base/interruption.h"
#include "views/value/faults.h"

namespace viewkeeper {
namespace {

constexpr size_t kCachedPatternsMax = 32;
constexpr int64_t kProgramBytesMax = 4 << 20;
constexpr size_t kKeptSourceBytesMax = 2 << 20;
constexpr size_t kStepsToCompileAByte = 100;

}  // namespace

std::shared_ptr<Regex> Regex::Get(std::string_view pattern, RegexFlags flags, std::string_view collation) {
  struct Entry {
    RegexFlags flags;
    std::string collation;
    std::shared_ptr<Regex> regex;
  };
  thread_local std::vector<Entry> cache;
  for (const Entry& entry : cache) {
    if (entry.regex->pattern_ == pattern && entry.flags == flags && entry.collation == collation) return entry.regex;
  }
  Attempt::GiveUpIfRunning();  // Nothing interrupts compiling, or one search.
  if (cache.size() == kCachedPatternsMax) cache.erase(cache.begin());
  cache.push_back({flags, std::string(collation), std::make_shared<Regex>(pattern, flags, collation)});
  return cache.back().regex;
}

Regex::Regex(std::string_view pattern, RegexFlags flags, std::string_view collation)
    : pattern_(pattern), syntax_(ParseRegex(pattern, flags, collation)), whole_(Compiled(syntax_.root.re2)) {}

Regex::~Regex() = default;

const RE2& Regex::Compiled(const std::string& source) {
  if (!compiled_.contains(source)) {
    // Dissect() compiles each tail of a sequence, which together are the square of the pattern's size.
    size_t bytes = 0;
    for (const auto& [kept, program] : compiled_) bytes += kept.size();
    if (bytes > kKeptSourceBytesMax)
      std::erase_if(compiled_, [&](const auto& part) { return part.first != syntax_.root.re2; });
  }
  std::unique_ptr<RE2>& compiled = compiled_[source];
  if (!compiled) {
    RE2::Options options;
    options.set_log_errors(false);
    options.set_max_mem(kProgramBytesMax);
    // In a linear pattern that is greedy or lazy throughout, the match that Perl's rules prefer is PostgreSQL's too.
    options.set_longest_match(!syntax_.is_linear);
    compiled = std::make_unique<RE2>(source, options);
  }
  if (!compiled->ok()) Throw(sqlstate::kLimitExceeded, "the regular expression \"{}\" is too complex", pattern_);
  return *compiled;
}

bool Regex::Matches(std::string_view text) { return RE2::PartialMatch({text.data(), text.size()}, whole_); }

void Regex::CheckSpans(int groups) const {
  if (syntax_.has_boundary) RefuseRegex(pattern_, "using the match of a pattern with a word boundary");
  if (syntax_.has_lazy && (syntax_.has_greedy || !syntax_.is_linear)) {
    RefuseRegex(pattern_, "a lazy quantifier together with a greedy one, a repeated group or alternatives");
  }
  if (syntax_.first_repeated_group != 0 && syntax_.first_repeated_group <= groups)
    RefuseRegex(pattern_, "capturing a repeated group");
}

Regex::Spans Regex::Find(std::string_view text, size_t start, int groups) {
  CheckSpans(groups);
  Interruption::NoteWork(text.size());
  if (text.data() == nullptr) text = "";  // RE2 marks a group that took no part with a null pointer.
  std::vector<re2::StringPiece> pieces(syntax_.is_linear ? groups + 1 : 1);
  if (start > text.size() || !whole_.Match({text.data(), text.size()}, start, text.size(), RE2::UNANCHORED,
                                           pieces.data(), static_cast<int>(pieces.size()))) {
    return {};
  }
  Spans spans(groups + 1);
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].data() != nullptr) spans[i] = {pieces[i].data(), pieces[i].size()};
  }
  const size_t begin = pieces[0].data() - text.data();
  if (spans.size() > pieces.size()) Dissect(syntax_.root, text, begin, begin + pieces[0].size(), spans);
  return spans;
}

bool Regex::Covers(const std::string& source, std::string_view text, size_t begin, size_t end) {
  Interruption::NoteWork(end - begin + kStepsToCompileAByte * source.size());
  return Compiled(source).Match({text.data(), text.size()}, begin, end, RE2::ANCHOR_BOTH, nullptr, 0);
}

// The end of the longest match of `head` that leaves a match of `tail`.
size_t Regex::Split(const std::string& head, const std::string& tail, std::string_view text, size_t begin, size_t end) {
  for (size_t limit = end;;) {
    re2::StringPiece match;
    const bool found = Compiled(head).Match({text.data(), text.size()}, begin, limit, RE2::ANCHOR_START, &match, 1);
    if (!found) RefuseRegex(pattern_, "an anchor at this place");
    if (match.empty() || Covers(tail, text, begin + match.size(), end)) return begin + match.size();
    limit = begin + match.size() - 1;
  }
}

void Regex::Dissect(const RegexNode& node, std::string_view text, size_t begin, size_t end, Spans& spans) {
  if (node.kind == RegexNode::Kind::kGroup && node.group < std::ssize(spans))
    spans[node.group] = text.substr(begin, end - begin);
  if (node.kind != RegexNode::Kind::kSequence) {
    const auto child =
        std::ranges::find_if(node.children, [&](const RegexNode& part) { return Covers(part.re2, text, begin, end); });
    if (child != node.children.end()) Dissect(*child, text, begin, end, spans);
    return;
  }
  for (auto child = node.children.begin(); child != node.children.end(); ++child) {
    std::string tail;
    for (auto later = child + 1; later != node.children.end(); ++later) tail += later->re2;
    const size_t middle = tail.empty() ? end : Split(child->re2, tail, text, begin, end);
    Dissect(*child, text, begin, middle, spans);
    begin = middle;
  }
}

}  // namespace viewkeeper
