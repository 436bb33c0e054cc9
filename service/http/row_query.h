#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "service/http/limits.h"
#include "service/http/target.h"
#include "views/base/arena.h"
#include "views/engine/view_reader.h"

// From a URL to a read of a view. Values point into the target or the arena. A bad URL throws a Failure.
namespace viewkeeper {

// One segment for each key column. The segment @null is NULL; the text "@null" is written %40null.
std::vector<Value> ParseKey(const ViewInfo& view, std::span<const Target::Segment> segments,
                            const Conventions& conventions, Arena& arena);

// Filters and `order` as PostgREST spells them, `limit`, and `after`.
RowRequest ParseRowRequest(const ViewInfo& view, std::span<const Target::Parameter> parameters,
                           const Conventions& conventions, Arena& arena);

// The same request, for the page that starts at RowPage::next.
std::string NextPageUrl(const Target& target, const std::string& next);

}  // namespace viewkeeper
