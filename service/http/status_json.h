#pragma once

#include <span>
#include <string>

#include "service/metrics/monitor.h"
#include "views/engine/view_reader.h"

namespace viewkeeper {

// The body of GET /v1/views.
std::string StatusJson(std::span<const ViewInfo> views, const StoreStatus& status, const Monitor& monitor);

}  // namespace viewkeeper
