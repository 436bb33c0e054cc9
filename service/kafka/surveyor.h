#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "service/ingest/record_source.h"
#include "service/kafka/client.h"
#include "service/metrics/monitor.h"

namespace viewkeeper {

// A thread that keeps asking which partitions exist and where they end, so that the reading thread never waits for a
// broker's answer. It reports an outage, and its end, once each.
class Surveyor {
 public:
  struct Outage {
    Error cause;
    std::chrono::steady_clock::duration length;
  };

  // `on_survey` is called on the surveyor's thread when Take() has something new.
  Surveyor(KafkaClient& client, Monitor& monitor, std::function<void()> on_survey);
  ~Surveyor();

  // Asking again with the same ticket does nothing.
  void Request(SurveyRequest request);

  // Before 2.2, librdkafka stops fetching for up to a second once its queue has been full. Any request to the broker
  // wakes it, and a survey sends one to each.
  void WakeFetchers();

  // The newest survey, once.
  std::optional<Survey> Take();
  std::optional<Outage> outage() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Run();
  Clock::time_point NextSurveyTime() const;
  Status Ask(bool must_list);
  void NoteSuccess(uint64_t ticket);
  void WatchConnector();
  void NoteFailure(const Error& cause, Clock::time_point asked);

  KafkaClient& client_;
  Monitor& monitor_;
  const std::function<void()> on_survey_;

  // The surveyor's thread alone uses these.
  std::vector<PartitionRange> ranges_;
  Clock::time_point last_listing_;
  Clock::time_point last_survey_;
  Clock::time_point last_watch_;
  std::chrono::milliseconds timeout_;
  uint64_t answered_ticket_ = 0;
  bool has_reported_outage_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  SurveyRequest request_;
  bool must_wake_fetchers_ = false;
  bool is_stopping_ = false;
  std::optional<Survey> survey_;
  std::optional<Error> failure_;
  Clock::time_point failing_since_;

  std::thread thread_;
};

}  // namespace viewkeeper
