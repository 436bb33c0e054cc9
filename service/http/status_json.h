#pragma once

#include <span>
#include <string>

#include "service/http/json_writer.h"
#include "service/metrics/monitor.h"
#include "views/engine/view_reader.h"

namespace viewkeeper {

// The body of GET /v1/views.
std::string StatusJson(std::span<const ViewInfo> views, const StoreStatus& status, const Monitor& monitor);
// Parts of that. Each adds members to an open object.
void WriteViewShape(const ViewInfo& view, JsonWriter& json);
void WriteFreshness(const StoreStatus& status, const Monitor& monitor, JsonWriter& json);

// The body of GET /v1/samples: the latest `count` samples, oldest first.
std::string SamplesJson(const Monitor& monitor, size_t count);

}  // namespace viewkeeper
