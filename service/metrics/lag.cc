#include "service/metrics/lag.h"

#include <algorithm>

namespace viewkeeper {

using std::chrono::microseconds;

Lag SplitLag(microseconds total, const Flow& flow) {
  // Clocks that disagree can make a measured delay negative, or longer than the whole.
  const auto take = [&](Leg leg, microseconds measured) {
    const microseconds part = leg == flow.awaited ? microseconds(0) : std::clamp(measured, microseconds(0), total);
    total -= part;
    return part;
  };
  Lag lag;
  lag.apply = take(Leg::kApply, flow.latest.apply);
  lag.connector = take(Leg::kConnector, flow.latest.connector);
  lag.kafka = take(Leg::kKafka, flow.latest.kafka);
  (flow.awaited == Leg::kConnector ? lag.connector : flow.awaited == Leg::kKafka ? lag.kafka : lag.apply) = total;
  return lag;
}

double InSeconds(microseconds length) {
  return static_cast<double>(std::chrono::ceil<std::chrono::milliseconds>(length).count()) / 1000;
}

int64_t WallClockUs() {
  return std::chrono::duration_cast<microseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace viewkeeper
