#pragma once

#include <chrono>
#include <cstdint>

namespace viewkeeper {

// The time since the latest source moment up to which everything has been applied, and where it has gone.
struct Lag {
  std::chrono::microseconds connector{};  // Before Kafka. A silent source counts here.
  std::chrono::microseconds kafka{};      // Between the connector and this process.
  std::chrono::microseconds apply{};      // In this process.

  std::chrono::microseconds total() const { return connector + kafka + apply; }
};

enum class Leg : uint8_t { kConnector, kKafka, kApply };

// How changes are getting through.
struct Flow {
  Lag latest;                 // What each leg took, or has taken so far, for the latest changes.
  Leg awaited = Leg::kKafka;  // Where the next evidence must come from.
};

// Parts that add up to `total`: the awaited leg is charged with all that the other two do not explain.
Lag SplitLag(std::chrono::microseconds total, const Flow& flow);

// To the millisecond, rounded up so that a lag is never understated.
double InSeconds(std::chrono::microseconds length);

// From 1970.
int64_t WallClockUs();

}  // namespace viewkeeper
