#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "service/metrics/lag.h"
#include "service/metrics/monitor.h"
#include "views/base/error.h"
#include "views/engine/store_status.h"

// How far the views are behind the source. Any thread may call these.
//
// For a read, take `status` from Engine::status() just before Engine::Read(), and keep it for as long as that reader:
// the rows are then at least as fresh as is claimed.
namespace viewkeeper {

// Absent if nothing shows how fresh the store is. It reads the clock once, and neither locks nor allocates.
std::optional<Lag> MeasureLag(const StoreStatus& status, const Monitor& monitor);

inline constexpr std::string_view kFreshnessHeader = "Viewkeeper-Freshness";

// "lag=0.412, connector=0.400, kafka=0.010, apply=0.002", in seconds, or "unknown".
std::string FreshnessHeaderValue(const std::optional<Lag>& lag);

// Reads a number and a unit (ms, s, min, h or d), such as "500ms" or "1.5 s". A bare number is seconds. Anything else
// has sqlstate::kBadParameter.
Result<std::chrono::microseconds> ParseMaxStaleness(std::string_view text);

// Fails with kTooOld (503 over HTTP), the diagnosis and what to do, unless the store is complete and shown to be at
// most `max_staleness` behind. Passing is as cheap as MeasureLag().
Status RequireFresh(const StoreStatus& status, const Monitor& monitor, std::chrono::microseconds max_staleness);

}  // namespace viewkeeper
