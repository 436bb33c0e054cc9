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

// The stretch of one index, or else of the key, that the filters narrow it to.
KeyRange RangeOf(const ViewInfo& view, const StoredCatalog::ViewPlace& place, std::optional<uint32_t> index,
                 const RowRequest& request);
// What orders that index, or else the key: its own columns, then those by which rows are stored.
std::vector<IndexColumn> PathColumns(const ViewInfo& view, std::optional<uint32_t> index);
// Which way to walk `columns` for the request's order, if either will do.
std::optional<Direction> DirectionFor(std::vector<IndexColumn> columns, const RowRequest& request);

// A filter on a value that is an error rules nothing out.
bool MayMatch(const ViewInfo& view, const std::vector<RowFilter>& filters, RowView row);

}  // namespace viewkeeper
