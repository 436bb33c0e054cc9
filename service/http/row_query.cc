#include "service/http/row_query.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include "service/http/after_tx.h"
#include "service/http/url_terms.h"
#include "service/metrics/freshness.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kAfter = "after";
constexpr std::string_view kFollowLink = "use the URL in the previous page's Link header as it is";

void ParseOrder(std::string_view text, const ViewInfo& view, const Resolver& resolver,
                std::vector<IndexColumn>& order) {
  do {
    const FieldTerm field = TakeField(text, view, resolver);
    if (!field.is_column()) {
      Throw(MakeError(sqlstate::kBadParameter, "no index orders rows by a JSON path")
                .WithHint("make it a column of the view, and index that"));
    }
    const bool descending = !TakePrefix(text, ".asc") && TakePrefix(text, ".desc");
    const bool nulls_first = TakePrefix(text, ".nullsfirst") || (!TakePrefix(text, ".nullslast") && descending);
    order.push_back({field.column, {.descending = descending, .nulls_first = nulls_first}});
  } while (TakePrefix(text, ","));
  if (!text.empty()) RefuseSyntax("a comma", text, "write order=a,b.desc,c.asc.nullsfirst");
}

uint64_t ParseLimit(const std::string& text) {
  if (uint64_t limit = 0; absl::SimpleAtoi(text, &limit) && limit >= 1) return limit;
  Throw(MakeError(sqlstate::kBadParameter, "limit must be a whole number from 1").WithHint("write limit=50"));
}

ListPlace ParsePlace(const std::string& text) {
  ListPlace place;
  const size_t dot = text.find('.');
  if (dot == std::string::npos || !absl::SimpleAtoi(text.substr(0, dot), &place.probe) ||
      !absl::WebSafeBase64Unescape(text.substr(dot + 1), &place.within)) {
    Throw(MakeError(sqlstate::kBadParameter, "`after` is not a place in a list").WithHint(std::string(kFollowLink)));
  }
  return place;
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
    key.push_back(segment.raw == "@null" ? Value() : ParseColumnValue(column, segment.text, conventions, arena));
  }
  return key;
}

bool ReadOptions::Take(const Target::Parameter& parameter) {
  if (parameter.name == "select") {
    projection.Select(parameter.value);
    return true;
  }
  if (parameter.name != "max_staleness") return IsAfterTxParameter(parameter);
  max_staleness = ParseMaxStaleness(parameter.value).OrThrow();
  return true;
}

RowQuery ParseRowQuery(const ViewInfo& view, std::span<const Target::Parameter> parameters,
                       const Conventions& conventions, Arena& arena, ReadOptions& options) {
  const Resolver resolver(conventions);
  FilterParser parser(view, resolver, arena);
  RowQuery query;
  for (const Target::Parameter& parameter : parameters) {
    if (parameter.name == "limit") {
      query.limit = ParseLimit(parameter.value);
    } else if (parameter.name == "order") {
      ParseOrder(parameter.value, view, resolver, query.order);
    } else if (parameter.name == kAfter) {
      query.after = ParsePlace(parameter.value);
    } else if (parameter.name == "offset") {
      Throw(MakeError(sqlstate::kNotSupported, "pages do not go by offset").WithHint(std::string(kFollowLink)));
    } else if (!options.Take(parameter)) {
      parser.Parse(parameter.name, parameter.value, query.filters);
    }
  }
  return query;
}

std::string NextPageUrlStart(const Target& target) {
  std::string url = fmt::format("{}?", target.path);
  for (const Target::Parameter& parameter : target.parameters) {
    if (parameter.name != kAfter) url += fmt::format("{}&", parameter.raw);
  }
  return EscapeUrl(url);
}

void AppendPlace(const ListPlace& place, std::string& url) {
  url += fmt::format("{}={}.{}", kAfter, place.probe, absl::WebSafeBase64Escape(place.within));
}

}  // namespace viewkeeper
