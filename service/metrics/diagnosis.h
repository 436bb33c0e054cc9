#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "service/metrics/monitor.h"
#include "views/engine/store_status.h"

namespace viewkeeper {

// A longer lag calls for an explanation. Source heartbeats come every second.
inline constexpr std::chrono::seconds kFreshLagMax{5};

enum class Condition : uint8_t {
  kFresh,
  kStopped,
  kKafkaDown,
  kRegistryDown,
  kTransactionHeld,
  kCatchingUp,
  kIncomplete,
  kBehind,
  kConnectorBehind,
  kConnectorDown,
  kSourceStalled,
  kSourceSilent,
  kIdleOrStalled,
};

// In the order of Condition. Alert rules match on these.
inline constexpr std::array<std::string_view, 13> kConditionNames = {
    "fresh",          "stopped",       "kafka_down",     "registry_down",    "transaction_held",
    "catching_up",    "incomplete",    "behind",         "connector_behind", "connector_down",
    "source_stalled", "source_silent", "idle_or_stalled"};

struct Diagnosis {
  Condition condition = Condition::kFresh;
  std::string cause;
  std::string hint;  // Empty if there is nothing to do.

  std::string_view name() const { return kConditionNames[static_cast<size_t>(condition)]; }
};

// Says why the views are as fresh as they are, and claims no more than the evidence shows.
Diagnosis Diagnose(const StoreStatus& status, const Evidence& evidence);

}  // namespace viewkeeper
