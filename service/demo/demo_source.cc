#include "service/demo/demo_source.h"

#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::milliseconds kStepPeriod{100};
constexpr int kStepsForEachHeartbeat = 10;

}  // namespace

DemoSource::DemoSource() : kafka_(EmbeddedKafka::Start().OrThrow()), writer_(*kafka_), shop_(writer_) {
  shop_.WriteSnapshot();
  kafka_->Flush().OrThrow();
  traffic_ = std::jthread([this](const std::stop_token& stop) {
    const Status status = Catch([&] { Run(stop); });
    if (!status.ok()) Log(LogLevel::kError, "the demo's traffic has stopped: {}", status.error().ToString());
  });
}

void DemoSource::Run(const std::stop_token& stop) {
  for (int64_t step = 0; !stop.stop_requested(); ++step) {
    if (step % kStepsForEachHeartbeat == 0) shop_.WriteHeartbeat();
    shop_.Step();
    std::this_thread::sleep_for(kStepPeriod);
  }
}

}  // namespace viewkeeper
