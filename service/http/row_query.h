#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "service/http/filter.h"
#include "service/http/projection.h"
#include "service/http/target.h"

// From a URL to a read of a view. A bad URL throws a Failure.
namespace viewkeeper {

// One segment for each key column. The segment @null is NULL; the text "@null" is written %40null. Values point into
// the segments or the arena.
std::vector<Value> ParseKey(const ViewInfo& view, std::span<const Target::Segment> segments,
                            const Conventions& conventions, Arena& arena);

// What a read by key and a list both take.
struct ReadOptions {
  Projection projection;
  std::optional<std::chrono::microseconds> max_staleness;

  // Says whether the parameter was one of these.
  bool Take(const Target::Parameter& parameter);
};

// Where a list goes on.
struct ListPlace {
  uint64_t probe = 0;
  std::string within;  // RowRequest::after.
};

struct RowQuery {
  std::vector<Filter> filters;
  std::vector<IndexColumn> order;
  std::optional<uint64_t> limit;
  ListPlace after;
};

// Filters and `order` as PostgREST spells them, `limit` and `after`. Values lie in the arena.
RowQuery ParseRowQuery(const ViewInfo& view, std::span<const Target::Parameter> parameters,
                       const Conventions& conventions, Arena& arena, ReadOptions& options);

// The same request without `after`, ready for AppendPlace().
std::string NextPageUrlStart(const Target& target);
void AppendPlace(const ListPlace& place, std::string& url);

}  // namespace viewkeeper
