#include "service/metrics/monitor.h"

#include <prometheus/histogram.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <limits>
#include <map>
#include <mutex>

#include "service/metrics/diagnosis.h"
#include "service/metrics/freshness.h"
#include "service/metrics/scrape.h"
#include "service/transactions/transaction_waiters.h"

namespace viewkeeper {
namespace {

using prometheus::MetricType;
using std::chrono::microseconds;

void AddPgActivity(const PgActivity& pg, Scrape& scrape) {
  scrape.Gauge("pg_connections", "PostgreSQL clients that are logged in.").Add(pg.sessions_open.load());
  scrape.Counter("pg_logins_total", "PostgreSQL connections that were let in or refused.")
      .Add(pg.logins_accepted.load(), {{"outcome", "accepted"}})
      .Add(pg.logins_refused.load(), {{"outcome", "refused"}});
  scrape.Counter("pg_connections_terminated_total", "Connections ended by a transaction limit or a protocol fault.")
      .Add(pg.sessions_ended.load());
  scrape.Counter("pg_queries_total", "SQL statements that completed, and errors that were sent.")
      .Add(pg.statements.load(), {{"outcome", "ok"}})
      .Add(pg.errors.load(), {{"outcome", "error"}});
  scrape.Counter("pg_rows_total", "Rows sent to PostgreSQL clients.").Add(pg.rows.load());
}

using PublisherActivities = std::map<std::pair<std::string, std::string>, PublishActivity>;  // By view and topic.

void AddPublishers(const PublisherActivities& publishers, Scrape& scrape) {
  const auto add = [&](auto measure) {
    for (const auto& [names, activity] : publishers)
      scrape.Add(measure(activity), {{"view", names.first}, {"topic", names.second}});
  };
  if (publishers.empty()) return;
  scrape.Counter("published_records_total", "Rows and tombstones that Kafka has acknowledged.");
  add([](const PublishActivity& it) { return it.records.load(); });
  scrape.Counter("publish_restarts_total", "Times that publishing began with all of the view's rows.");
  add([](const PublishActivity& it) { return it.restarts.load(); });
  scrape.Counter("publish_faults_total", "Attempts at publishing that failed.");
  add([](const PublishActivity& it) { return it.faults.load(); });
  scrape.Gauge("publish_lag_seconds", "Time since the topic last held all that was committed.");
  add([](const PublishActivity& it) {
    const int64_t level_us = it.level_us;
    return level_us == 0 ? std::numeric_limits<double>::infinity() : InSeconds(microseconds(WallClockUs() - level_us));
  });
}

void AddCounts(const RecordCounts& counts, Scrape& scrape) {
  scrape.Counter("events_applied_total", "Changes applied and committed.").Add(counts.applied);
  scrape.Counter("repeats_dropped_total", "Changes dropped because their row already had them.").Add(counts.repeats);
  scrape.Counter("records_passed_over_total", "Records that carry no change of a stored table.")
      .Add(counts.other_tables, {{"kind", "other_table"}})
      .Add(counts.tombstones, {{"kind", "tombstone"}})
      .Add(counts.control, {{"kind", "control"}});
}

void AddFreshness(const std::optional<Lag>& measured, const Diagnosis& diagnosis, Scrape& scrape) {
  const Lag lag = measured.value_or(Lag());
  const auto seconds = [&](microseconds part) {
    return measured ? std::chrono::duration<double>(part).count() : std::numeric_limits<double>::infinity();
  };
  scrape.Gauge("freshness_lag_seconds", "Time since the source moment up to which everything has been applied.")
      .Add(seconds(lag.total()));
  scrape.Gauge("freshness_delay_seconds", "The parts of the lag.")
      .Add(seconds(lag.connector), {{"part", "connector"}})
      .Add(seconds(lag.kafka), {{"part", "kafka"}})
      .Add(seconds(lag.apply), {{"part", "apply"}});
  scrape.Gauge("state", "1 for the state that the service is in.");
  for (const std::string_view name : kConditionNames)
    scrape.Add(name == diagnosis.name(), {{"state", std::string(name)}});
}

void AddSchema(const StoreStatus& status, Scrape& scrape) {
  scrape.Gauge("schema_version", "Rises each time that a new schema takes over.").Add(status.schema_version);
  scrape.Gauge("schema_refused", "1 if the latest schema files were not taken.").Add(status.schema_refusal.has_value());
  scrape.Gauge("rebuilding", "1 while a new schema's version is being built.").Add(status.rebuild.has_value());
  scrape.Gauge("rebuild_rows_copied", "Rows that it has copied.").Add(status.rebuild ? status.rebuild->rows_copied : 0);
}

void AddStore(const StoreStatus& status, uint64_t store_bytes, Scrape& scrape) {
  scrape.Gauge("store_complete", "1 if the store can show that it holds every row.").Add(!status.incomplete);
  scrape.Gauge("changes_waiting", "Changes that wait for a large value in an earlier change.")
      .Add(status.changes_waiting);
  scrape.Gauge("store_size_bytes", "Size of the store on disk.").Add(store_bytes);
  scrape.Gauge("view_rows", "Rows in the view.");
  for (const ViewStatus& view : status.views) scrape.Add(view.rows, {{"view", view.name}});
  scrape.Gauge("view_errors", "Keys for which the view's SQL fails.");
  for (const ViewStatus& view : status.views) scrape.Add(view.errors, {{"view", view.name}});
  scrape.Counter("records_skipped_total", "Undecodable records that were skipped, in the store's life.")
      .Add(status.records_skipped);
  scrape.Gauge("view_unverified", "1 if a skipped record may have left the view wrong.");
  for (const ViewStatus& view : status.views) scrape.Add(view.doubt != 0, {{"view", view.name}});
}

}  // namespace

RecordCounts& RecordCounts::operator+=(const RecordCounts& other) {
  applied += other.applied;
  repeats += other.repeats;
  other_tables += other.other_tables;
  tombstones += other.tombstones;
  control += other.control;
  already_read += other.already_read;
  null_as_default += other.null_as_default;
  return *this;
}

struct Monitor::State {
  TransactionWaiters transaction_waiters;  // It has its own lock.
  std::mutex mutex;
  RecordCounts counts;
  prometheus::Histogram commit_seconds{{0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10}};
  std::optional<Error> stop_cause;
  std::optional<Error> kafka_outage;
  std::optional<Error> registry_outage;
  std::optional<Error> holdup;
  PublisherActivities publishers;
  bool kafka_up = false;
  std::vector<PartitionRange> ranges;
  bool awaits_kafka = true;
  int64_t last_change_us = 0;
  std::deque<int64_t> uncommitted_reads_us;
  std::optional<Evidence::Pulse> pulse;
  int64_t heartbeats = 0;
  int64_t heartbeats_counted_us = 0;
  std::deque<StatusSample> samples;

  // Written under the mutex, and read without it. A reader may mix two moments, which moves time between the parts of
  // the lag and never changes their sum.
  std::atomic<int64_t> connector_us = 0;
  std::atomic<int64_t> kafka_us = 0;
  std::atomic<int64_t> apply_us = 0;
  std::atomic<int64_t> applying_since_us = 0;
  std::atomic<Leg> awaited = Leg::kKafka;

  void Publish() {
    applying_since_us = uncommitted_reads_us.empty() ? 0 : uncommitted_reads_us.front();
    awaited = stop_cause ? Leg::kApply : !kafka_up || awaits_kafka ? Leg::kKafka : Leg::kConnector;
  }
};

Monitor::Monitor() : state_(std::make_unique<State>()) {}
Monitor::~Monitor() = default;

int64_t Monitor::BatchRead(const ChangeBatch& batch, bool awaits_kafka, int64_t frontier_us) {
  const int64_t now_us = WallClockUs();
  const std::lock_guard lock(state_->mutex);
  state_->awaits_kafka = awaits_kafka;
  if (!batch.changes().empty()) {
    const ChangeHeader& last = batch.changes().back().header;
    const int64_t source_us = std::clamp<int64_t>(last.position.time_us, 0, now_us);
    const int64_t sent_us = std::clamp(last.sent_ns / 1000, source_us, now_us);
    state_->connector_us = sent_us - source_us;
    state_->kafka_us = now_us - sent_us;
    state_->last_change_us = now_us;
    state_->uncommitted_reads_us.push_back(now_us);
  }
  // The last change may be from a backlog that the frontier has long passed.
  state_->kafka_us = std::min<int64_t>(state_->kafka_us, std::max<int64_t>(now_us - frontier_us, 0));
  state_->Publish();
  return now_us;
}

void Monitor::BatchCommitted(const RecordCounts& counts, std::chrono::nanoseconds elapsed, int64_t read_us) {
  const std::lock_guard lock(state_->mutex);
  state_->counts += counts;
  state_->commit_seconds.Observe(std::chrono::duration<double>(elapsed).count());
  std::deque<int64_t>& reads = state_->uncommitted_reads_us;
  if (!reads.empty() && reads.front() <= read_us) state_->apply_us = WallClockUs() - reads.front();
  while (!reads.empty() && reads.front() <= read_us) reads.pop_front();
  state_->Publish();
}

void Monitor::ApplyingStopped(const Error& cause) {
  const std::lock_guard lock(state_->mutex);
  state_->stop_cause = cause;
  state_->Publish();
}

void Monitor::TransactionHeld(const std::optional<Error>& cause) {
  const std::lock_guard lock(state_->mutex);
  state_->holdup = cause;
}

void Monitor::KafkaAnswered(const std::vector<PartitionRange>& ranges) {
  const std::lock_guard lock(state_->mutex);
  state_->ranges = ranges;
  state_->kafka_up = true;
  state_->kafka_outage.reset();
  state_->Publish();
}

void Monitor::KafkaFailed(const Error& cause) {
  const std::lock_guard lock(state_->mutex);
  state_->kafka_up = false;
  state_->kafka_outage = cause;
  state_->pulse.reset();
  state_->Publish();
}

void Monitor::RegistryAwaited(const std::optional<Error>& cause) {
  const std::lock_guard lock(state_->mutex);
  state_->registry_outage = cause;
}

void Monitor::ConnectorWatched(std::optional<int64_t> heartbeats) {
  const int64_t now_us = WallClockUs();
  const std::lock_guard lock(state_->mutex);
  std::optional<Evidence::Pulse>& pulse = state_->pulse;
  if (!heartbeats) return pulse.reset();
  if (!pulse) {
    pulse = Evidence::Pulse{.watched_since_us = now_us};
  } else if (*heartbeats > state_->heartbeats) {
    pulse->beat_after_us = state_->heartbeats_counted_us;
  }
  state_->heartbeats = *heartbeats;
  state_->heartbeats_counted_us = now_us;
}

void Monitor::AddSample(const std::optional<Lag>& lag) {
  const std::lock_guard lock(state_->mutex);
  if (state_->samples.size() == kSamplesMax) state_->samples.pop_front();
  state_->samples.push_back({WallClockUs(), lag, state_->counts.applied});
}

Flow Monitor::FlowAt(int64_t now_us) const {
  const int64_t since_us = state_->applying_since_us;
  const int64_t apply_us = std::max(state_->apply_us.load(), since_us == 0 ? 0 : now_us - since_us);
  return {{microseconds(state_->connector_us), microseconds(state_->kafka_us), microseconds(apply_us)},
          state_->awaited};
}

FrontierTrail Monitor::TrailAt(int64_t read_us) const {
  return {read_us, state_->connector_us, state_->kafka_us, state_->apply_us};
}

Evidence Monitor::Gather(const StoreStatus& status) const {
  Evidence evidence{.now_us = WallClockUs()};
  for (const PartitionLag& lag : OffsetLags(status)) evidence.records_left += lag.records;
  evidence.flow = FlowAt(evidence.now_us);
  const std::lock_guard lock(state_->mutex);
  evidence.stop_cause = state_->stop_cause;
  evidence.kafka_outage = state_->kafka_outage;
  evidence.registry_outage = state_->registry_outage;
  evidence.holdup = state_->holdup;
  evidence.kafka_up = state_->kafka_up;
  evidence.last_change_us = state_->last_change_us;
  evidence.connector_pulse = state_->pulse;
  return evidence;
}

std::vector<StatusSample> Monitor::LatestSamples(size_t count) const {
  const std::lock_guard lock(state_->mutex);
  const std::deque<StatusSample>& samples = state_->samples;
  return {samples.end() - static_cast<ptrdiff_t>(std::min(count, samples.size())), samples.end()};
}

RecordCounts Monitor::counts() const {
  const std::lock_guard lock(state_->mutex);
  return state_->counts;
}

std::optional<Error> Monitor::stop_cause() const {
  const std::lock_guard lock(state_->mutex);
  return state_->stop_cause;
}

std::optional<Error> Monitor::kafka_outage() const {
  const std::lock_guard lock(state_->mutex);
  return state_->kafka_outage;
}

std::optional<Error> Monitor::holdup() const {
  const std::lock_guard lock(state_->mutex);
  return state_->holdup;
}

TransactionWaiters& Monitor::transaction_waiters() const { return state_->transaction_waiters; }

PublishActivity& Monitor::publish_activity(const std::string& view, const std::string& topic) {
  const std::lock_guard lock(state_->mutex);
  return state_->publishers[{view, topic}];
}

std::vector<PartitionLag> Monitor::OffsetLags(const StoreStatus& status) const {
  std::map<std::pair<std::string_view, int32_t>, const PartitionProgress*> committed;
  for (const PartitionProgress& progress : status.partitions) {
    committed[{progress.topic, progress.partition}] = &progress;
  }
  std::vector<PartitionLag> lags;
  const std::lock_guard lock(state_->mutex);
  for (const PartitionRange& range : state_->ranges) {
    const auto found = committed.find({range.topic, range.partition});
    const bool is_known = found != committed.end();
    const int64_t next_offset = is_known ? found->second->next_offset : range.start;
    lags.push_back({range, std::max<int64_t>(range.end - next_offset, 0), next_offset,
                    is_known ? found->second->source_time_us : 0});
  }
  return lags;
}

std::optional<Error> Monitor::WhyNotReady(const StoreStatus& status) const {
  if (std::optional<Error> cause = stop_cause()) return cause;
  if (status.has_caught_up && !status.is_restored) return WhyIncomplete(status);
  Error error = MakeError(sqlstate::kWrongState, "the store has not yet caught up with the topics");
  std::optional<Error> outage = kafka_outage();
  if (!outage) outage = Gather(status).registry_outage;
  if (!outage) outage = holdup();
  if (outage) error.message += ": " + outage->message;
  return std::move(error).WithHint(outage ? outage->hint : "GET /v1/views shows how many records are left");
}

std::string Monitor::RenderMetrics(const StoreStatus& status, uint64_t store_bytes) const {
  Scrape scrape;
  AddMetrics(status, store_bytes, scrape);
  return scrape.Text();
}

void Monitor::AddMetrics(const StoreStatus& status, uint64_t store_bytes, Scrape& scrape) const {
  scrape.Gauge("ready", "1 if /readyz succeeds.").Add(!WhyNotReady(status));
  AddFreshness(MeasureLag(status, *this), Diagnose(status, Gather(status)), scrape);
  AddStore(status, store_bytes, scrape);
  AddSchema(status, scrape);
  scrape.Gauge("reads_waiting", "Reads that wait for a source transaction.").Add(transaction_waiters().size());
  scrape.Gauge("offset_lag", "Offsets between the last commit and the partition's last known end.");
  for (const PartitionLag& lag : OffsetLags(status)) {
    scrape.Add(lag.records, {{"topic", lag.range.topic}, {"partition", std::to_string(lag.range.partition)}});
  }
  const std::lock_guard lock(state_->mutex);
  AddCounts(state_->counts, scrape);
  AddPgActivity(pg_activity_, scrape);
  AddPublishers(state_->publishers, scrape);
  scrape.Family(MetricType::Histogram, "commit_duration_seconds", "Time to bring the views up to date and commit.")
      .AddSample(state_->commit_seconds.Collect());
  scrape.Gauge("kafka_up", "1 if the brokers answer.").Add(state_->kafka_up);
  scrape.Gauge("applying_stopped", "1 if a fault has stopped the applying. The labels then name it.");
  if (const std::optional<Error>& cause = state_->stop_cause) {
    scrape.Add(1, {{"place", cause->place}, {"cause", cause->message}});
  } else {
    scrape.Add(0);
  }
}

std::optional<Error> WhyIncomplete(const StoreStatus& status) {
  if (status.incomplete) return status.incomplete;
  if (status.changes_waiting == 0) return std::nullopt;
  return MakeError(sqlstate::kWrongState, "changes that wait for a large (TOAST) value which no record has carried: {}",
                   status.changes_waiting)
      .WithHint("if this lasts after every partition has been read, load the rows with `viewkeeper bootstrap`");
}

}  // namespace viewkeeper
