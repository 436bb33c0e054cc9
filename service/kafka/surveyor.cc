#include "service/kafka/surveyor.h"

#include <algorithm>

#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kBusyPeriod{100};  // While the frontier waits for a survey, and after a failure.
constexpr milliseconds kIdlePeriod{1000};
constexpr milliseconds kListingPeriod{2000};
// A question cannot be cancelled, and stopping waits for it. So the timeout grows only while brokers prove slow.
constexpr milliseconds kTimeoutMin{500};
constexpr milliseconds kTimeoutMax{4000};
constexpr milliseconds kOutageReportDelay{2000};  // A leader election or a slow handshake is no outage.

}  // namespace

Surveyor::Surveyor(KafkaClient& client, Monitor& monitor, std::function<void()> on_survey)
    : client_(client), monitor_(monitor), on_survey_(std::move(on_survey)), timeout_(kTimeoutMin), thread_([this] {
        Run();
      }) {}

Surveyor::~Surveyor() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Surveyor::Request(SurveyRequest request) {
  const std::lock_guard lock(mutex_);
  if (request.ticket == request_.ticket) return;
  request_ = request;
  changed_.notify_one();
}

void Surveyor::WakeFetchers() {
  const std::lock_guard lock(mutex_);
  must_wake_fetchers_ = true;
  changed_.notify_one();
}

std::optional<Survey> Surveyor::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(survey_, std::nullopt);
}

std::optional<Surveyor::Outage> Surveyor::outage() const {
  const std::lock_guard lock(mutex_);
  if (!failure_) return std::nullopt;
  return Outage{*failure_, Clock::now() - failing_since_};
}

void Surveyor::Run() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_stopping_ || request_.ticket > 0; });
  while (!is_stopping_) {
    const Clock::time_point now = Clock::now();
    if (const Clock::time_point due = NextSurveyTime(); now < due) {
      changed_.wait_until(lock, due);
      continue;
    }
    const SurveyRequest request = request_;
    const bool must_list =
        failure_ || (request.is_urgent && request.ticket > answered_ticket_) || now - last_listing_ >= kListingPeriod;
    must_wake_fetchers_ = false;
    lock.unlock();
    if (const Status answer = Ask(must_list); answer.ok()) {
      NoteSuccess(request.ticket);
      WatchConnector();
    } else {
      NoteFailure(answer.error(), now);
    }
    last_survey_ = Clock::now();
    lock.lock();
  }
}

Surveyor::Clock::time_point Surveyor::NextSurveyTime() const {
  if (failure_) return last_survey_ + kBusyPeriod;
  const bool is_wanted = request_.ticket > answered_ticket_;
  if (must_wake_fetchers_ || (is_wanted && request_.is_urgent)) return last_survey_;
  return last_survey_ + (is_wanted ? kBusyPeriod : kIdlePeriod);
}

Status Surveyor::Ask(bool must_list) {
  if (!must_list) return client_.UpdateEnds(ranges_, timeout_);
  Result<std::vector<PartitionRange>> ranges = client_.ListPartitions(timeout_);
  RETURN_IF_ERROR(ranges);
  ranges_ = std::move(*ranges);
  last_listing_ = Clock::now();
  return {};
}

void Surveyor::NoteSuccess(uint64_t ticket) {
  answered_ticket_ = ticket;
  monitor_.KafkaAnswered(ranges_);
  if (std::exchange(has_reported_outage_, false)) Log(LogLevel::kInfo, "Kafka answers again");
  {
    const std::lock_guard lock(mutex_);
    failure_.reset();
    survey_ = {ticket, ranges_, WallClockUs()};
  }
  on_survey_();
}

void Surveyor::WatchConnector() {
  const Clock::time_point now = Clock::now();
  if (now - last_watch_ < kIdlePeriod) return;
  last_watch_ = now;
  monitor_.ConnectorWatched(client_.CountConnectorHeartbeats(timeout_));
}

void Surveyor::NoteFailure(const Error& cause, Clock::time_point asked) {
  timeout_ = cause.sqlstate == KafkaClient::kTimedOut ? std::min(timeout_ * 2, kTimeoutMax) : kTimeoutMin;
  const std::lock_guard lock(mutex_);
  if (!failure_) failing_since_ = asked;
  failure_ = cause;
  if (Clock::now() - failing_since_ < kOutageReportDelay) return;
  monitor_.KafkaFailed(cause);
  if (!std::exchange(has_reported_outage_, true)) Log(LogLevel::kWarning, "still trying: {}", cause.ToString());
}

}  // namespace viewkeeper
