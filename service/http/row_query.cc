#include "service/http/row_query.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "views/sql/diagnostics.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

using Op = RowFilter::Op;

struct Comparison {
  std::string_view prefix;
  Op op;
  Op negated;
};

constexpr std::array<Comparison, 6> kComparisons = {{
    {"eq.", Op::kEq, Op::kNotEq},
    {"neq.", Op::kNotEq, Op::kEq},
    {"lt.", Op::kLess, Op::kGreaterOrEq},
    {"lte.", Op::kLessOrEq, Op::kGreater},
    {"gt.", Op::kGreater, Op::kLessOrEq},
    {"gte.", Op::kGreaterOrEq, Op::kLess},
}};

constexpr std::string_view kAfter = "after";

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool TakeSuffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// Double quotes let a column be called order, limit or after.
uint32_t FindColumn(const ViewInfo& view, std::string_view name) {
  if (name.size() >= 2 && name.front() == '"' && name.back() == '"') name = name.substr(1, name.size() - 2);
  const auto column = std::ranges::find(view.columns, name, &Field::name);
  if (column != view.columns.end()) return static_cast<uint32_t>(column - view.columns.begin());
  std::vector<std::string> names;
  std::ranges::transform(view.columns, std::back_inserter(names), &Field::name);
  Throw(MakeError(sqlstate::kUndefinedColumn, "view {} has no column {}", view.name, name)
            .WithHint(sql::Suggest(name, names, "its columns are: " + absl::StrJoin(names, ", "))));
}

// Without the type's modifiers, which would round 1.005 into a match for 1.01.
Value ParseValue(const Field& column, std::string_view text, const Conventions& conventions, Arena& arena) {
  Result<Value> value = Catch([&] { return ParseText(column.type.WithoutModifiers(), text, conventions, arena); });
  if (value.ok()) return *value;
  Throw(Error(value.error()).WithHint(fmt::format("column {} has the type {}", column.name, column.type.Name())));
}

RowFilter ParseFilter(const ViewInfo& view, const Target::Parameter& parameter, const Conventions& conventions,
                      Arena& arena) {
  const uint32_t column = FindColumn(view, parameter.name);
  std::string_view text = parameter.value;
  const bool is_negated = TakePrefix(text, "not.");
  if (text == "is.null") return {column, is_negated ? Op::kIsNotNull : Op::kIsNull};
  if (!is_negated && view.columns[column].type.Is(TypeId::kBool) && (text == "is.true" || text == "is.false")) {
    return {column, Op::kEq, Value::Bool(text == "is.true")};
  }
  for (const Comparison& comparison : kComparisons) {
    if (!TakePrefix(text, comparison.prefix)) continue;
    return {column, is_negated ? comparison.negated : comparison.op,
            ParseValue(view.columns[column], text, conventions, arena)};
  }
  Throw(MakeError(sqlstate::kBadParameter, "the filter {}={} is not supported", parameter.name, parameter.value)
            .WithHint(fmt::format("write {}=eq.VALUE; the others are neq, lt, lte, gt, gte, is.null and not.is.null",
                                  parameter.name)));
}

IndexColumn ParseOrderTerm(const ViewInfo& view, std::string_view term) {
  const bool nulls_first = TakeSuffix(term, ".nullsfirst");
  const bool nulls_last = !nulls_first && TakeSuffix(term, ".nullslast");
  const bool descending = TakeSuffix(term, ".desc");
  if (!descending) TakeSuffix(term, ".asc");
  return {FindColumn(view, term),
          {.descending = descending, .nulls_first = nulls_first || (descending && !nulls_last)}};
}

uint64_t ParseLimit(const std::string& text) {
  uint64_t limit = 0;
  if (absl::SimpleAtoi(text, &limit) && limit >= 1 && limit <= kPageRowsMax) return limit;
  Throw(MakeError(sqlstate::kBadParameter, "limit must be a number from 1 to {}", kPageRowsMax)
            .WithHint("for more rows, follow the response's Link header"));
}

}  // namespace

std::vector<Value> ParseKey(const ViewInfo& view, std::span<const Target::Segment> segments,
                            const Conventions& conventions, Arena& arena) {
  if (!view.key || view.key->empty()) {
    Throw(MakeError(sqlstate::kBadParameter, "view {} has no key", view.name)
              .WithHint(fmt::format("GET /v1/views/{}/rows lists its rows; a unique index names a key", view.name)));
  }
  if (segments.size() != view.key->size()) {
    std::string form;
    for (const uint32_t column : *view.key) form += fmt::format("/<{}>", view.columns[column].name);
    Throw(MakeError(sqlstate::kBadParameter, "the URL needs one segment for each key column of view {}", view.name)
              .WithHint(fmt::format("write /v1/views/{}/rows{}, with %2F for a / within a value", view.name, form)));
  }
  std::vector<Value> key;
  key.reserve(segments.size());
  for (const Target::Segment& segment : segments) {
    const Field& column = view.columns[(*view.key)[key.size()]];
    key.push_back(segment.raw == "@null" ? Value() : ParseValue(column, segment.text, conventions, arena));
  }
  return key;
}

RowRequest ParseRowRequest(const ViewInfo& view, std::span<const Target::Parameter> parameters,
                           const Conventions& conventions, Arena& arena) {
  RowRequest request{.limit = kPageRowsDefault};
  for (const Target::Parameter& parameter : parameters) {
    if (parameter.name == "limit") {
      request.limit = ParseLimit(parameter.value);
    } else if (parameter.name == "order") {
      const std::vector<std::string> terms = absl::StrSplit(parameter.value, ',');
      for (const std::string& term : terms) request.order.push_back(ParseOrderTerm(view, term));
    } else if (parameter.name != kAfter) {
      request.filters.push_back(ParseFilter(view, parameter, conventions, arena));
    } else if (!absl::WebSafeBase64Unescape(parameter.value, &request.after)) {
      Throw(MakeError(sqlstate::kBadParameter, "`after` is not a place in a list")
                .WithHint("use the URL in the previous page's Link header as it is"));
    }
  }
  return request;
}

std::string NextPageUrl(const Target& target, const std::string& next) {
  std::string url = fmt::format("{}?", target.path);
  for (const Target::Parameter& parameter : target.parameters) {
    if (parameter.name != kAfter) url += fmt::format("{}&", parameter.raw);
  }
  return fmt::format("{}{}={}", EscapeUrl(url), kAfter, absl::WebSafeBase64Escape(next));
}

}  // namespace viewkeeper
