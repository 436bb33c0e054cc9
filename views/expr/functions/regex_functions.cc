#include <algorithm>

#include "views/expr/function_table.h"
#include "views/expr/functions/regex.h"
#include "views/value/array.h"
#include "views/value/growth.h"

namespace viewkeeper {
namespace {

using Emit = absl::FunctionRef<void(RowView)>;
using Spans = Regex::Spans;

constexpr int kNoSpans = -1;
constexpr int kAllGroups = INT32_MAX;

// A pattern, ready for one call.
struct Search {
  // `function` is named if it does not take the flag g.
  Search(const Expr& subject, Text pattern, Text letters, Text function = "") {
    flags.ignore_case = subject.type.Is(TypeId::kCitext);
    flags.Apply(letters);
    if (flags.global && !function.empty())
      Throw(sqlstate::kBadParameter, "{}() does not support the \"global\" option", function);
    regex = Regex::Get(pattern, flags, CollationOf(subject.type));
  }

  // Visits matches from character `first`, counted from 1, for as long as `visit` returns true.
  void Each(Text text, int64_t first, int groups, absl::FunctionRef<bool(const Spans&)> visit) const {
    if (first - 1 > CountCharacters(text)) return;
    for (size_t start = FirstCharacters(text, first - 1).size();;) {
      const Spans spans = regex->Find(text, start, std::min(groups, regex->groups()));
      if (spans.empty() || !visit(spans)) return;
      start = End(text, spans);
      if (Whole(spans).empty()) start += std::max<size_t>(FirstCharacters(text.substr(start), 1).size(), 1);
    }
  }

  static Text Whole(const Spans& spans) { return spans[0].value_or(""); }
  static size_t Begin(Text text, const Spans& spans) { return text.empty() ? 0 : Whole(spans).data() - text.data(); }
  static size_t End(Text text, const Spans& spans) { return Begin(text, spans) + Whole(spans).size(); }

  RegexFlags flags;
  std::shared_ptr<Regex> regex;
};

Value SpanValue(const std::optional<Text>& span) { return span ? Value::Bytes(*span) : Value(); }

// The groups, or the whole match if there are none.
Value GroupArray(const Spans& spans, Arena& arena) {
  std::vector<Value> elements;
  std::ranges::transform(spans.begin() + (spans.size() > 1 ? 1 : 0), spans.end(), std::back_inserter(elements),
                         SpanValue);
  return MakeArray(elements, arena);
}

template <bool IgnoreCase, bool Negated>
bool Matches(Text text, Text pattern, const Call& call) {
  return Search(*call.expr.args[0], pattern, IgnoreCase ? "i" : "").regex->Matches(text) != Negated;
}

Value Substring(Text text, Text pattern, const Call& call) {
  const Search search(*call.expr.args[0], pattern, "c");
  const Spans spans = search.regex->Find(text, 0, std::min(search.regex->groups(), 1));
  return spans.empty() ? Value() : SpanValue(spans.back());
}

Value Match(Text text, Text pattern, Text letters, const Call& call) {
  const Search search(*call.expr.args[0], pattern, letters, "regexp_match");
  const Spans spans = search.regex->Find(text, 0, search.regex->groups());
  return spans.empty() ? Value() : GroupArray(spans, call.arena());
}

int LastGroupUsed(Text replacement) {
  int last = 0;
  for (size_t i = 0; i + 1 < replacement.size(); ++i) {
    if (replacement[i] == '\\' && IsDigit(replacement[++i])) last = std::max(last, replacement[i] - '0');
  }
  return last;
}

void AppendReplacement(Text replacement, const Spans& spans, std::string& out) {
  for (size_t i = 0; i < replacement.size(); ++i) {
    const char next = replacement[i] == '\\' && i + 1 < replacement.size() ? replacement[i + 1] : '\0';
    if (next == '&' || (next >= '1' && next <= '9')) {
      const size_t group = next == '&' ? 0 : next - '0';
      if (group < spans.size()) CheckGrowth(out.append(spans[group].value_or("")).size());
      ++i;
    } else {
      out.push_back(replacement[i]);
      i += next == '\\' ? 1 : 0;
    }
  }
}

std::string Replace(Text text, Text pattern, Text replacement, Text letters, const Call& call) {
  const Search search(*call.expr.args[0], pattern, letters);
  std::string out;
  size_t copied = 0;
  search.Each(text, 1, LastGroupUsed(replacement), [&](const Spans& spans) {
    AppendReplacement(replacement, spans, out.append(text.substr(copied, Search::Begin(text, spans) - copied)));
    CheckGrowth(out.size());
    copied = Search::End(text, spans);
    return search.flags.global;
  });
  return out.append(text.substr(copied));
}

void RequirePositive(Text parameter, int64_t value) {
  if (value <= 0) Throw(sqlstate::kBadParameter, "invalid value for parameter \"{}\": {}", parameter, value);
}

int64_t Count(Text text, Text pattern, int64_t first, Text letters, const Call& call) {
  RequirePositive("start", first);
  int64_t count = 0;
  Search(*call.expr.args[0], pattern, letters, "regexp_count").Each(text, first, 0, [&](const Spans&) {
    return ++count > 0;
  });
  return count;
}

Value NthMatch(Text text, Text pattern, int64_t first, int64_t nth, Text letters, const Call& call) {
  RequirePositive("start", first);
  RequirePositive("n", nth);
  Value found;
  Search(*call.expr.args[0], pattern, letters, "regexp_substr").Each(text, first, 0, [&](const Spans& spans) {
    if (--nth == 0) found = SpanValue(spans[0]);
    return nth > 0;
  });
  return found;
}

// Empty matches at either end, or right after another match, split nothing.
std::vector<Value> Split(const Expr& subject, const Value* args, Text function) {
  const Text text = args[0].bytes();
  std::vector<Value> parts;
  size_t start = 0;
  Search(subject, args[1].bytes(), args[2].bytes(), function).Each(text, 1, 0, [&](const Spans& spans) {
    if (Search::Begin(text, spans) < text.size() && Search::End(text, spans) > start) {
      parts.push_back(Value::Bytes(text.substr(start, Search::Begin(text, spans) - start)));
      CheckGrowth(parts.size() * sizeof(Value));
      start = Search::End(text, spans);
    }
    return true;
  });
  parts.push_back(Value::Bytes(text.substr(start)));
  return parts;
}

bool HasNull(const Value* args) { return args[0].is_null() || args[1].is_null() || args[2].is_null(); }

void SplitToRows(const SetFunction& function, const Value* args, EvalContext&, Emit emit) {
  if (HasNull(args)) return;
  for (const Value part : Split(*function.args[0], args, function.name)) emit({&part, 1});
}

void MatchRows(const SetFunction& function, const Value* args, EvalContext& context, Emit emit) {
  if (HasNull(args)) return;
  const Search search(*function.args[0], args[1].bytes(), args[2].bytes());
  search.Each(args[0].bytes(), 1, kAllGroups, [&](const Spans& spans) {
    const Value groups = GroupArray(spans, context.arena);
    emit({&groups, 1});
    return search.flags.global;
  });
}

// The pattern is the second argument, and any flags are the last.
void CheckPattern(std::span<const ExprPtr> args, int groups) {
  const Search search(*args[0], ConstantText(args[1]).value_or(""),
                      args.size() > 2 ? ConstantText(args.back()).value_or("") : "");
  if (groups != kNoSpans) search.regex->CheckSpans(groups);
}

template <int Groups>
Definition Checked(const Definition& definition) {
  return Definition(definition).Collating().CheckedBy([](std::span<const ExprPtr> args) {
    CheckPattern(args, Groups);
  });
}

void CheckReplace(std::span<const ExprPtr> args) {
  CheckPattern(args, LastGroupUsed(ConstantText(args[2]).value_or("")));
}

}  // namespace

void AddRegexFunctions(FunctionTable& table) {
  table.AddFor({"text, text", "bpchar, text", "citext, text", "citext, citext"},
               {Checked<kNoSpans>({"~($) bool", KernelOf<Matches<false, false>>}),
                Checked<kNoSpans>({"!~($) bool", KernelOf<Matches<false, true>>}),
                Checked<kNoSpans>({"~*($) bool", KernelOf<Matches<true, false>>}),
                Checked<kNoSpans>({"!~*($) bool", KernelOf<Matches<true, true>>})});
  table.AddFor(
      {"text", "citext"},
      {Checked<kAllGroups>({"regexp_match($, $, text=) text[]", KernelOf<Match>}),
       Checked<kAllGroups>({"regexp_matches($, $, text=) text[]", MatchRows}),
       Definition("regexp_replace($, $, text, text=) text", KernelOf<Replace>).Collating().CheckedBy(CheckReplace),
       Checked<0>({"regexp_split_to_array($, $, text=) text[]",
                   [](const Call& call) {
                     return MakeArray(Split(*call.expr.args[0], call.args, call.expr.function->name), call.arena());
                   }}),
       Checked<0>({"regexp_split_to_table($, $, text=) text", SplitToRows})});
  table.Add({
      Checked<1>({"substring(text, text) text", KernelOf<Substring>}),
      Checked<kNoSpans>({"regexp_like(text, text, text=) bool",
                         [](Text text, Text pattern, Text letters, const Call& call) {
                           return Search(*call.expr.args[0], pattern, letters, "regexp_like").regex->Matches(text);
                         }}),
      Checked<0>({"regexp_count(text, text, int4=1, text=) int4", KernelOf<Count>}),
      Checked<0>({"regexp_substr(text, text, int4=1, int4=1, text=) text", KernelOf<NthMatch>}),
      {"substring(text, text, text) text"},
  });
}

}  // namespace viewkeeper
