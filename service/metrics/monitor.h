#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/metrics/lag.h"
#include "service/metrics/pg_activity.h"
#include "service/metrics/publish_activity.h"
#include "views/base/error.h"
#include "views/engine/store_status.h"

namespace viewkeeper {

class Scrape;
class TransactionWaiters;

// The offsets that Kafka holds in one partition.
struct PartitionRange {
  std::string topic;
  int32_t partition = 0;
  int64_t start = 0;
  int64_t end = 0;  // After the last record that is not in an open Kafka transaction.
};

// What became of the records that were read.
struct RecordCounts {
  uint64_t applied = 0;
  uint64_t repeats = 0;
  uint64_t other_tables = 0;
  uint64_t tombstones = 0;
  uint64_t control = 0;
  uint64_t already_read = 0;  // At an offset that the store had passed.

  uint64_t null_as_default = 0;  // Among the changes, those whose converter writes a column's default for NULL.

  RecordCounts& operator+=(const RecordCounts& other);
};

struct PartitionLag {
  PartitionRange range;
  int64_t records = 0;  // Between the last commit and the end.
  int64_t next_offset = 0;
  int64_t source_time_us = 0;  // The latest committed, from 1970. 0 if none.
};

// What the process knows, beyond the store, of why the views are as fresh as they are. Times are in µs from 1970.
struct Evidence {
  // Of the connector's own heartbeat topic, which shows that it runs and nothing about the source.
  struct Pulse {
    int64_t watched_since_us = 0;
    int64_t beat_after_us = 0;  // It has grown since this time. 0 if it has not been seen to.
  };

  int64_t now_us = 0;
  std::optional<Error> stop_cause;
  std::optional<Error> kafka_outage;
  std::optional<Error> registry_outage;
  std::optional<Error> holdup;
  bool kafka_up = false;
  int64_t records_left = 0;
  int64_t last_change_us = 0;  // When one was read.
  Flow flow;
  std::optional<Pulse> connector_pulse;
};

struct StatusSample {
  int64_t time_us = 0;
  std::optional<Lag> lag;
  uint64_t changes_applied = 0;  // Since the process began.
};

// What this process has done and what ails it, for metrics and status. Safe to use from any thread.
class Monitor {
 public:
  Monitor();
  ~Monitor();

  static constexpr size_t kSamplesMax = 900;  // The oldest is then dropped.

  // Returns the time. `awaits_kafka` says that the frontier now waits for Kafka, and not for the connector.
  int64_t BatchRead(const ChangeBatch& batch, bool awaits_kafka, int64_t frontier_us);
  // `read_us` is what BatchRead() returned for the last batch in the commit.
  void BatchCommitted(const RecordCounts& counts, std::chrono::nanoseconds elapsed, int64_t read_us);
  void ApplyingStopped(const Error& cause);
  // Why a source transaction has long been held back, or nothing once it no longer is.
  void TransactionHeld(const std::optional<Error>& cause);
  void KafkaAnswered(const std::vector<PartitionRange>& ranges);
  void KafkaFailed(const Error& cause);
  // With nothing, the wait for the schema registry is over.
  void RegistryAwaited(const std::optional<Error>& cause);
  // With the number of records on the connector's heartbeat topic, if that could be found out.
  void ConnectorWatched(std::optional<int64_t> heartbeats);
  void AddSample(const std::optional<Lag>& lag);

  // Takes no lock.
  Flow FlowAt(int64_t now_us) const;
  FrontierTrail TrailAt(int64_t read_us) const;
  Evidence Gather(const StoreStatus& status) const;
  std::vector<StatusSample> LatestSamples(size_t count) const;

  RecordCounts counts() const;
  std::optional<Error> stop_cause() const;
  std::optional<Error> kafka_outage() const;
  std::optional<Error> holdup() const;
  std::vector<PartitionLag> OffsetLags(const StoreStatus& status) const;

  // Why readers should not be sent here. Absent if they may be.
  std::optional<Error> WhyNotReady(const StoreStatus& status) const;

  PgActivity& pg_activity() { return pg_activity_; }
  TransactionWaiters& transaction_waiters() const;
  // Of the view's publisher. It lives as long as the monitor.
  PublishActivity& publish_activity(const std::string& view, const std::string& topic);

  // Prometheus's text format.
  std::string RenderMetrics(const StoreStatus& status, uint64_t store_bytes) const;
  void AddMetrics(const StoreStatus& status, uint64_t store_bytes, Scrape& scrape) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  PgActivity pg_activity_;
};

// Why the views may lack rows or values, though all that was read has been applied.
std::optional<Error> WhyIncomplete(const StoreStatus& status);

}  // namespace viewkeeper
