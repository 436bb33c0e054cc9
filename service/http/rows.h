#pragma once

#include "service/http/route.h"

namespace viewkeeper {

inline constexpr std::string_view kNoData = "02000";  // With 404, for a key that has no row.
inline constexpr size_t kSmallPageBytes = 64 << 10;   // Needs no lease.
inline constexpr size_t kRowsPathSegments = 4;        // v1, views, NAME, rows.

// /v1/views/NAME/rows: a page, or a stream of JSON lines.
HttpResponse Rows(const ApiCall& call);

// /v1/views/NAME/rows/KEY...
HttpResponse Row(const ApiCall& call);

}  // namespace viewkeeper
