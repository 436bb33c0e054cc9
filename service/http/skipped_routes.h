#pragma once

#include <string_view>

#include "service/http/route.h"

namespace viewkeeper {

inline constexpr std::string_view kUnverifiedHeader = "Viewkeeper-Unverified";

// The latest skipped records, without their bytes, which may hold columns that no view shows.
HttpResponse SkippedRecords(const ApiCall& call);

// Adds kUnverifiedHeader if the path is /v1/views/NAME/..., and a skipped record may have left that view wrong.
HttpResponse MarkedIfUnverified(const ApiCall& call, HttpResponse response);

}  // namespace viewkeeper
