#include "service/http/filter.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "service/http/limits.h"
#include "service/http/url_terms.h"

namespace viewkeeper {
namespace {

using Op = RowFilter::Op;

struct Operation {
  std::string_view name;
  std::string_view sql;
  std::optional<Op> op;
};

constexpr std::array<Operation, 13> kOperations = {{
    {"eq", "=", Op::kEq},
    {"neq", "<>", Op::kNotEq},
    {"lt", "<", Op::kLess},
    {"lte", "<=", Op::kLessOrEq},
    {"gt", ">", Op::kGreater},
    {"gte", ">=", Op::kGreaterOrEq},
    {"like", "~~", {}},
    {"ilike", "~~*", {}},
    {"match", "~", {}},
    {"imatch", "~*", {}},
    {"cs", "@>", {}},
    {"cd", "<@", {}},
    {"ov", "&&", {}},
}};

constexpr std::string_view kGroupHint =
    "write or=(a.eq.1,and(b.gt.2,c.is.null)), with quotes around a value that holds , or )";

ExprPtr Literal(std::string_view text) { return MakeConstant({}, Value::Bytes(text)); }

// In a group, a value ends at a comma or a parenthesis, but for those within quotes or braces.
std::string TakeValue(std::string_view& text, bool is_grouped) {
  if (!is_grouped) return std::string(std::exchange(text, {}));
  if (!text.starts_with('{')) return TakeWord(text, ",)");
  const std::string_view start = text;
  for (int depth = 0; depth > 0 || text.size() == start.size();) {
    if (text.empty()) RefuseSyntax("a closing brace", text, std::string(kGroupHint));
    if (text.starts_with('"')) {
      TakeWord(text, "");
      continue;
    }
    depth += static_cast<int>(text.starts_with('{')) - static_cast<int>(text.starts_with('}'));
    text.remove_prefix(1);
  }
  return std::string(start.substr(0, start.size() - text.size()));
}

// Where text sorts by code point, all that a pattern matches lies between its fixed start and the next such.
std::vector<RowFilter> BoundsOfPattern(uint32_t column, const Type& type, std::string_view pattern, Arena& arena) {
  const std::string_view start = pattern.substr(0, pattern.find_first_of("%_\\"));
  const bool is_bytewise =
      (type.Is(TypeId::kText) || type.Is(TypeId::kVarchar)) && (!type.detail || type.detail->collation.empty());
  if (start.empty() || !is_bytewise) return {};
  return {{column, Op::kGreaterOrEq, Value::Bytes(arena.Copy(start))},
          {column, Op::kLess, Value::Bytes(arena.Copy(PrefixEnd(start)))}};
}

Op Opposite(Op op) {
  constexpr std::array kOpposites = {Op::kNotEq,    Op::kEq,   Op::kGreaterOrEq, Op::kGreater,
                                     Op::kLessOrEq, Op::kLess, Op::kIsNotNull,   Op::kIsNull};
  return kOpposites[static_cast<size_t>(op)];
}

// The filter that says no more and no less than `bound`.
Filter Exactly(ExprPtr test, const RowFilter& bound) {
  Filter filter{.test = std::move(test), .bounds = {bound}, .is_exact = true};
  if (bound.op == Op::kEq || bound.op == Op::kIsNull) filter.choices.emplace().push_back({bound});
  return filter;
}

std::optional<std::vector<Pins>> ChoicesOfAny(const std::vector<Filter>& members) {
  std::vector<Pins> choices;
  for (const Filter& member : members) {
    if (!member.choices) return std::nullopt;
    choices.insert(choices.end(), member.choices->begin(), member.choices->end());
  }
  return choices;
}

std::optional<std::vector<Pins>> ChoicesOfAll(const std::vector<Filter>& members) {
  Pins pins;
  for (const Filter& member : members) {
    if (!member.choices || member.choices->size() != 1) return std::nullopt;
    pins.insert(pins.end(), member.choices->front().begin(), member.choices->front().end());
  }
  std::ranges::sort(pins, {}, &RowFilter::column);
  if (std::ranges::adjacent_find(pins, {}, &RowFilter::column) != pins.end()) return std::nullopt;
  return std::vector<Pins>{std::move(pins)};
}

}  // namespace

struct FilterParser::Subject : FieldTerm {
  bool is_grouped = false;
};

void FilterParser::Parse(std::string_view name, std::string_view value, std::vector<Filter>& filters) {
  if (name == "and") {
    std::ranges::move(TakeGroup(value, 1), std::back_inserter(filters));
  } else if (name == "or" || name == "not.or" || name == "not.and") {
    Filter group = Connect(name.ends_with("or"), TakeGroup(value, 1));
    filters.push_back(name == "or" ? std::move(group) : Negate(group));
  } else {
    const Subject subject{TakeField(name, view_, resolver_)};
    if (!name.empty()) RefuseSyntax("the end of a column's name", name, "put double quotes around such a name");
    filters.push_back(TakeCondition(subject, value));
  }
  if (!value.empty()) RefuseSyntax("the end of the filter", value, std::string(kGroupHint));
}

std::vector<Filter> FilterParser::TakeGroup(std::string_view& text, int depth) {
  if (depth > kFilterDepthMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "groups are nested over {} deep", kFilterDepthMax)
              .WithHint("one or(...) takes any number of conditions"));
  }
  if (!TakePrefix(text, "(")) RefuseSyntax("(", text, std::string(kGroupHint));
  std::vector<Filter> members;
  do {
    while (TakePrefix(text, " ")) continue;
    members.push_back(TakeMember(text, depth));
  } while (TakePrefix(text, ","));
  if (!TakePrefix(text, ")")) RefuseSyntax(", or )", text, std::string(kGroupHint));
  return members;
}

Filter FilterParser::TakeMember(std::string_view& text, int depth) {
  std::string_view group = text;
  const bool is_negated = TakePrefix(group, "not.");
  if (const bool is_or = group.starts_with("or("); is_or || group.starts_with("and(")) {
    text = group.substr(group.find('('));
    Filter filter = Connect(is_or, TakeGroup(text, depth + 1));
    return is_negated ? Negate(filter) : std::move(filter);
  }
  const Subject subject{TakeField(text, view_, resolver_), true};
  if (!TakePrefix(text, ".")) RefuseSyntax("a dot and an operator", text, std::string(kGroupHint));
  return TakeCondition(subject, text);
}

Filter FilterParser::TakeCondition(const Subject& subject, std::string_view& text) {
  const bool is_negated = TakePrefix(text, "not.");
  const std::string_view operation = text.substr(0, text.find('.'));
  if (operation.size() == text.size()) {
    RefuseSyntax("an operator, a dot and a value", text,
                 fmt::format("write {}=eq.VALUE", view_.columns[subject.column].name));
  }
  text.remove_prefix(operation.size() + 1);
  Filter filter;
  if (operation == "in") {
    filter = TakeList(subject, text);
  } else if (const std::string value = TakeValue(text, subject.is_grouped); operation == "is") {
    filter = Is(subject, value);
  } else if (operation == "isdistinct") {
    filter.test = resolver_.IsDistinct(subject.value, Literal(value));
  } else {
    filter = Compare(subject, operation, value);
  }
  return is_negated ? Negate(filter) : std::move(filter);
}

Filter FilterParser::TakeList(const Subject& subject, std::string_view& text) {
  const std::string hint = "write in.(a,b), with quotes around a value that holds , or )";
  if (!TakePrefix(text, "(")) RefuseSyntax("(", text, hint);
  std::vector<Filter> members;
  for (bool has_more = !text.starts_with(')'); has_more; has_more = TakePrefix(text, ",")) {
    members.push_back(Compare(subject, "eq", TakeWord(text, ",)")));
  }
  if (!TakePrefix(text, ")")) RefuseSyntax(", or )", text, hint);
  return Connect(true, std::move(members));
}

Filter FilterParser::Compare(const Subject& subject, std::string_view operation, const std::string& value) {
  const bool is_all = operation.ends_with("(all)");
  const bool is_quantified = is_all || operation.ends_with("(any)");
  const std::string_view name = is_quantified ? operation.substr(0, operation.rfind('(')) : operation;
  const auto* const found = std::ranges::find(kOperations, name, &Operation::name);
  if (found == kOperations.end()) {
    Throw(MakeError(sqlstate::kBadParameter, "the operator {} is not supported", operation)
              .WithHint("use eq, neq, lt, lte, gt, gte, like, ilike, match, imatch, in, is, isdistinct, cs, cd or ov"));
  }
  std::string operand = value;
  if (name.ends_with("like")) std::ranges::replace(operand, '*', '%');
  if (name.ends_with("match")) CountPatterns(1 + (is_quantified ? std::ranges::count(operand, ',') : 0));
  if (is_quantified) return {resolver_.Quantified(found->sql, subject.value, Literal(operand), is_all)};

  const Field& column = view_.columns[subject.column];
  if (found->op && subject.is_column()) {
    const Value bound = ParseColumnValue(column, operand, resolver_.conventions(), arena_).CopyTo(arena_);
    return Exactly(resolver_.Operator(found->sql, subject.value, Literal(operand)),
                   {subject.column, *found->op, bound});
  }
  Filter filter{resolver_.Operator(found->sql, subject.value, Literal(operand))};
  if (name == "like" && subject.is_column())
    filter.bounds = BoundsOfPattern(subject.column, column.type, operand, arena_);
  return filter;
}

Filter FilterParser::Is(const Subject& subject, const std::string& value) {
  const std::string word = absl::AsciiStrToLower(value);
  const bool is_truth = word == "true" || word == "false";
  if (!is_truth && word != "null" && word != "not_null" && word != "unknown") {
    RefuseSyntax("null, not_null, true, false or unknown", value, "compare with other values by eq");
  }
  const ExprPtr operand = word.ends_with("null") ? subject.value : resolver_.Condition("IS", subject.value);
  if (is_truth) {
    const Value truth = Value::Bool(word == "true");
    Filter filter{resolver_.Not(resolver_.IsDistinct(operand, MakeConstant(operand->type, truth)))};
    // Not exact, since its negation holds for NULL.
    if (subject.is_column()) filter.bounds = {{subject.column, Op::kEq, truth}};
    return filter;
  }
  const bool is_negated = word == "not_null";
  ExprPtr test = resolver_.IsNull(operand, is_negated);
  // A record is null when its fields are.
  if (!subject.is_column() || operand->type.Is(TypeId::kRecord)) return {std::move(test)};
  return Exactly(std::move(test), {subject.column, is_negated ? Op::kIsNotNull : Op::kIsNull});
}

Filter FilterParser::Connect(bool is_or, std::vector<Filter> members) const {
  if (members.size() == 1) return std::move(members.front());
  std::vector<ExprPtr> tests;
  std::ranges::transform(members, std::back_inserter(tests), &Filter::test);
  return {.test = is_or ? resolver_.Or(std::move(tests)) : resolver_.And(std::move(tests)),
          .choices = is_or ? ChoicesOfAny(members) : ChoicesOfAll(members)};
}

Filter FilterParser::Negate(const Filter& filter) const {
  ExprPtr test = resolver_.Not(filter.test);
  if (!filter.is_exact) return {std::move(test)};
  const RowFilter& bound = filter.bounds.front();
  return Exactly(std::move(test), {bound.column, Opposite(bound.op), bound.value});
}

void FilterParser::CountPatterns(size_t patterns) {
  patterns_ += patterns;
  if (patterns_ <= kPatternsMax) return;
  Throw(MakeError(sqlstate::kLimitExceeded, "the filters hold over {} regular expressions", kPatternsMax)
            .WithHint("join them with |"));
}

}  // namespace viewkeeper
