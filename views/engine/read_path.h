#pragma once

#include <optional>
#include <vector>

#include "views/engine/stored_catalog.h"

namespace viewkeeper {

// The stretch of a view's key or of one of its indexes that holds all rows a request can want.
struct ReadPath {
  bool by_index = false;
  KeyRange range;
  Direction direction = Direction::kForward;
};

// Throws kBadParameter if nothing gives the order asked for.
ReadPath ChooseReadPath(const ViewInfo& view, const StoredCatalog::ViewPlace& place, const RowRequest& request);

// A filter on a value that is an error rules nothing out.
bool MayMatch(const ViewInfo& view, const std::vector<RowFilter>& filters, RowView row);

}  // namespace viewkeeper
