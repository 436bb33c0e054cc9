#pragma once

#include <optional>
#include <vector>

#include "service/http/filter.h"

namespace viewkeeper {

std::vector<RowFilter> BoundsOf(const std::vector<Filter>& filters);

// Turns the filter that lists values, as `in` does, into one narrow read for each, if the key or an index can serve
// them and they can be put in the request's order. That filter is removed. Otherwise there is one probe, with no pins.
// Requires: `request` has the filters' bounds.
std::vector<Pins> TakeProbes(const ViewInfo& view, const RowRequest& request, std::vector<Filter>& filters);

// The key to which `bounds` pin the view, if they do.
std::optional<std::vector<Value>> PinnedKey(const ViewInfo& view, const std::vector<RowFilter>& bounds);

}  // namespace viewkeeper
