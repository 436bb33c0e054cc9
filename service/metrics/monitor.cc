#include "service/metrics/monitor.h"

#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

namespace viewkeeper {
namespace {

using prometheus::MetricType;

// The samples of one scrape. Each belongs to the family that was begun last.
class Scrape {
 public:
  Scrape& Family(MetricType type, std::string_view name, std::string_view help) {
    families_.push_back({fmt::format("viewkeeper_{}", name), std::string(help), type});
    return *this;
  }
  Scrape& Gauge(std::string_view name, std::string_view help) { return Family(MetricType::Gauge, name, help); }
  Scrape& Counter(std::string_view name, std::string_view help) { return Family(MetricType::Counter, name, help); }

  template <typename Number>
  Scrape& Add(Number number, const std::vector<prometheus::ClientMetric::Label>& labels = {}) {
    const auto value = static_cast<double>(number);
    return AddSample({.label = labels, .counter = {value}, .gauge = {value}});
  }
  Scrape& AddSample(prometheus::ClientMetric sample) {
    families_.back().metric.push_back(std::move(sample));
    return *this;
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void AddCounts(const RecordCounts& counts, Scrape& scrape) {
  scrape.Counter("events_applied_total", "Changes applied and committed.").Add(counts.applied);
  scrape.Counter("repeats_dropped_total", "Changes dropped because their row already had them.").Add(counts.repeats);
  scrape.Counter("records_passed_over_total", "Records that carry no change of a stored table.")
      .Add(counts.other_tables, {{"kind", "other_table"}})
      .Add(counts.tombstones, {{"kind", "tombstone"}})
      .Add(counts.control, {{"kind", "control"}});
}

void AddStore(const StoreStatus& status, uint64_t store_bytes, Scrape& scrape) {
  scrape.Gauge("freshness_lag_seconds", "Time since the source moment up to which everything has been applied.")
      .Add(FreshnessLagSeconds(status).value_or(std::numeric_limits<double>::infinity()));
  scrape.Gauge("store_complete", "1 if the store can show that it holds every row.").Add(!status.incomplete);
  scrape.Gauge("changes_waiting", "Changes that wait for a large value in an earlier change.")
      .Add(status.changes_waiting);
  scrape.Gauge("store_size_bytes", "Size of the store on disk.").Add(store_bytes);
  scrape.Gauge("view_rows", "Rows in the view.");
  for (const ViewStatus& view : status.views) scrape.Add(view.rows, {{"view", view.name}});
  scrape.Gauge("view_errors", "Keys for which the view's SQL fails.");
  for (const ViewStatus& view : status.views) scrape.Add(view.errors, {{"view", view.name}});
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
  std::mutex mutex;
  RecordCounts counts;
  prometheus::Histogram commit_seconds{{0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10}};
  std::optional<Error> stop_cause;
  std::optional<Error> kafka_outage;
  bool kafka_up = false;
  std::vector<PartitionRange> ranges;
};

Monitor::Monitor() : state_(std::make_unique<State>()) {}
Monitor::~Monitor() = default;

void Monitor::BatchCommitted(const RecordCounts& counts, std::chrono::nanoseconds elapsed) {
  const std::lock_guard lock(state_->mutex);
  state_->counts += counts;
  state_->commit_seconds.Observe(std::chrono::duration<double>(elapsed).count());
}

void Monitor::ApplyingStopped(const Error& cause) {
  const std::lock_guard lock(state_->mutex);
  state_->stop_cause = cause;
}

void Monitor::KafkaAnswered(const std::vector<PartitionRange>& ranges) {
  const std::lock_guard lock(state_->mutex);
  state_->ranges = ranges;
  state_->kafka_up = true;
  state_->kafka_outage.reset();
}

void Monitor::KafkaFailed(const Error& cause) {
  const std::lock_guard lock(state_->mutex);
  state_->kafka_up = false;
  state_->kafka_outage = cause;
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

std::vector<PartitionLag> Monitor::OffsetLags(const StoreStatus& status) const {
  std::map<std::pair<std::string_view, int32_t>, int64_t> committed;
  for (const PartitionProgress& progress : status.partitions) {
    committed[{progress.topic, progress.partition}] = progress.next_offset;
  }
  std::vector<PartitionLag> lags;
  const std::lock_guard lock(state_->mutex);
  for (const PartitionRange& range : state_->ranges) {
    const auto found = committed.find({range.topic, range.partition});
    const int64_t next_offset = found == committed.end() ? range.start : found->second;
    lags.push_back({range, std::max<int64_t>(range.end - next_offset, 0)});
  }
  return lags;
}

std::optional<Error> Monitor::WhyNotReady(const StoreStatus& status) const {
  if (std::optional<Error> cause = stop_cause()) return cause;
  if (status.has_caught_up) return WhyIncomplete(status);
  Error error = MakeError(sqlstate::kWrongState, "the store has not yet caught up with the topics");
  const std::optional<Error> outage = kafka_outage();
  if (outage) error.message += ": " + outage->message;
  return std::move(error).WithHint(outage ? outage->hint : "GET /v1/views shows how many records are left");
}

std::string Monitor::RenderMetrics(const StoreStatus& status, uint64_t store_bytes) const {
  Scrape scrape;
  scrape.Gauge("ready", "1 if /readyz succeeds.").Add(!WhyNotReady(status));
  AddStore(status, store_bytes, scrape);
  scrape.Gauge("offset_lag", "Offsets between the last commit and the partition's last known end.");
  for (const auto& [range, records] : OffsetLags(status)) {
    scrape.Add(records, {{"topic", range.topic}, {"partition", std::to_string(range.partition)}});
  }
  const std::lock_guard lock(state_->mutex);
  AddCounts(state_->counts, scrape);
  scrape.Family(MetricType::Histogram, "commit_duration_seconds", "Time to bring the views up to date and commit.")
      .AddSample(state_->commit_seconds.Collect());
  scrape.Gauge("kafka_up", "1 if the brokers answer.").Add(state_->kafka_up);
  scrape.Gauge("applying_stopped", "1 if a fault has stopped the applying. The labels then name it.");
  if (const std::optional<Error>& cause = state_->stop_cause) {
    scrape.Add(1, {{"place", cause->place}, {"cause", cause->message}});
  } else {
    scrape.Add(0);
  }
  return scrape.Text();
}

std::optional<double> FreshnessLagSeconds(const StoreStatus& status) {
  if (status.frontier_us == 0) return std::nullopt;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return std::max(now.count() - static_cast<double>(status.frontier_us) / 1e6, 0.0);
}

std::optional<Error> WhyIncomplete(const StoreStatus& status) {
  if (status.incomplete) return status.incomplete;
  if (status.changes_waiting == 0) return std::nullopt;
  return MakeError(sqlstate::kWrongState, "changes that wait for a large (TOAST) value which no record has carried: {}",
                   status.changes_waiting)
      .WithHint("if this lasts after every partition has been read, load the rows with `viewkeeper bootstrap`");
}

}  // namespace viewkeeper
