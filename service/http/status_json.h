#pragma once

#include <span>
#include <string>

#include "service/metrics/monitor.h"
#include "views/engine/view_reader.h"

namespace viewkeeper {

// The body of GET /v1/views.
std::string StatusJson(std::span<const ViewInfo> views, const StoreStatus& status, const Monitor& monitor);

// The body of GET /v1/samples: the latest `count` samples, oldest first.
std::string SamplesJson(const Monitor& monitor, size_t count);

}  // namespace viewkeeper
