#include "service/feed/publishers.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "service/feed/publication.h"
#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPollPeriod{20};
constexpr std::chrono::seconds kRetryDelay{2};
constexpr std::chrono::seconds kPatience{15};  // Before a wait is reported, or ends a run that is finishing.
constexpr size_t kTopicBytesMax = 249;

bool IsTopicName(std::string_view name) {
  const auto is_legal = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= kTopicBytesMax && std::ranges::all_of(name, is_legal);
}

}  // namespace

Status Publishers::Check(const Topics& topics, const KafkaOptions& kafka) {
  std::set<std::string> seen;
  for (const auto& [view, topic] : topics) {
    const auto refuse = [&, &view = view](std::string_view why, std::string hint) {
      return MakeError(sqlstate::kBadParameter, "the topic for view {} {}", view, why).WithHint(std::move(hint));
    };
    if (!IsTopicName(topic)) return refuse("has no valid name", "use letters, digits, dots, hyphens and underscores");
    if (!seen.insert(topic).second) return refuse("is also another view's", "give each view a topic of its own");
    const Result<bool> is_consumed = IsConsumed(kafka, topic);
    RETURN_IF_ERROR(is_consumed);
    if (*is_consumed) return refuse("is among --topics", "choose one that viewkeeper does not read changes from");
    RETURN_IF_ERROR(TopicWriter::Open(kafka, topic));
  }
  return {};
}

Publishers::Publishers(Engine& engine, Monitor& monitor, const Topics& topics, const KafkaOptions& kafka)
    : engine_(engine), kafka_(kafka) {
  for (const auto& [view, topic] : topics) {
    Worker& worker = workers_.emplace_back();
    worker.view = view;
    worker.topic = topic;
    worker.activity = &monitor.publish_activity(view, topic);
    worker.thread = std::jthread([this, &worker](const std::stop_token& stop) {
      Run(worker, stop);
      worker.is_done = true;
    });
  }
}

Publishers::~Publishers() {
  if (workers_.empty()) return;
  for (Worker& worker : workers_) worker.thread.request_stop();
  workers_.clear();
  // If this fails, the next start only repeats more.
  std::ignore = engine_.Commit();
}

Status Publishers::Finish(const std::atomic<bool>& stop) {
  is_finishing_ = true;
  for (const Worker& worker : workers_) {
    for (; !worker.is_done; std::this_thread::sleep_for(kPollPeriod)) {
      if (stop) return {};
      RETURN_IF_ERROR(engine_.Commit());
    }
    RETURN_IF_ERROR(worker.outcome);
  }
  return {};
}

void Publishers::Run(Worker& worker, const std::stop_token& stop) {
  const std::string place = fmt::format("publishing view {} to topic {}", worker.view, worker.topic);
  std::string reported;
  const auto report = [&](const Error& why) {
    if (std::exchange(reported, why.message) != why.message)
      Log(LogLevel::kWarning, "still trying: {}", Error(why).At(place).ToString());
  };
  std::optional<Clock::time_point> finishing_since;
  const auto on_wait = [&](const Error& why, Clock::duration length) {
    if (is_finishing_ && !finishing_since) finishing_since = Clock::now();
    if (length < kPatience) return;
    if (finishing_since && Clock::now() - *finishing_since >= kPatience) Throw(why);
    report(why);
  };
  const auto publish = [&] {
    const std::unique_ptr<TopicWriter> writer = TopicWriter::Open(kafka_, worker.topic).OrThrow();
    Publication publication(engine_, worker.view, worker.topic, *writer, *worker.activity, on_wait, stop);
    while (!stop.stop_requested()) {
      const bool is_last = is_finishing_;
      const int64_t began_us = WallClockUs();
      if (!publication.Step()) continue;
      worker.activity->level_us = began_us;
      if (!std::exchange(reported, {}).empty()) Log(LogLevel::kInfo, "{} goes on", place);
      if (is_last) return;
      std::this_thread::sleep_for(kPollPeriod);
    }
  };
  while (true) {
    const bool is_last = is_finishing_;
    const Status outcome = Catch(publish);
    if (outcome.ok() || stop.stop_requested()) return;
    ++worker.activity->faults;
    if (is_last || finishing_since) {
      worker.outcome = Error(outcome.error()).At(place);
      return;
    }
    report(outcome.error());
    const Clock::time_point retry_at = Clock::now() + kRetryDelay;
    while (Clock::now() < retry_at && !is_finishing_) {
      if (stop.stop_requested()) return;
      std::this_thread::sleep_for(kPollPeriod);
    }
  }
}

}  // namespace viewkeeper
