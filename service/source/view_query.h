#pragma once

#include <string>

#include "views/catalog/catalog.h"

namespace viewkeeper {

// The view's SELECT as the source can run it, whether or not it has the views that this one reads: those become
// common table expressions. It reads only retained rows.
std::string SourceQueryOf(const Catalog& catalog, const View& view, std::optional<int64_t> pinned_clock_us);

}  // namespace viewkeeper
