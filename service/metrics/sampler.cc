#include "service/metrics/sampler.h"

#include <condition_variable>
#include <mutex>

#include "service/metrics/diagnosis.h"
#include "service/metrics/freshness.h"
#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::seconds kSamplePeriod{1};

// The other faults are logged where they are found. A quiet source without heartbeats comes and goes all day.
bool IsWorthLogging(Condition condition) {
  return condition == Condition::kConnectorDown || condition == Condition::kSourceStalled ||
         condition == Condition::kSourceSilent;
}

}  // namespace

std::jthread StartSampler(const Engine& engine, Monitor& monitor) {
  return std::jthread([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    Condition logged = Condition::kFresh;
    do {
      const std::shared_ptr<const StoreStatus> status = engine.status();
      monitor.AddSample(MeasureLag(*status, monitor));
      const Diagnosis diagnosis = Diagnose(*status, monitor.Gather(*status));
      const bool is_fresh = diagnosis.condition == Condition::kFresh;
      if (diagnosis.condition == logged || !(is_fresh || IsWorthLogging(diagnosis.condition))) continue;
      logged = diagnosis.condition;
      if (is_fresh) {
        Log(LogLevel::kInfo, "the views are fresh again");
      } else {
        Log(LogLevel::kWarning, "the views are going stale: {}\nhint: {}", diagnosis.cause, diagnosis.hint);
      }
    } while (!stopped.wait_for(lock, stop, kSamplePeriod, [&] { return stop.stop_requested(); }));
  });
}

}  // namespace viewkeeper
