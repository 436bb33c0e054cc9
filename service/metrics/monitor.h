#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "views/base/error.h"
#include "views/engine/store_status.h"

namespace viewkeeper {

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
};

// What this process has done and what ails it, for metrics and status. Safe to use from any thread.
class Monitor {
 public:
  Monitor();
  ~Monitor();

  void BatchCommitted(const RecordCounts& counts, std::chrono::nanoseconds elapsed);
  void ApplyingStopped(const Error& cause);
  void KafkaAnswered(const std::vector<PartitionRange>& ranges);
  void KafkaFailed(const Error& cause);

  RecordCounts counts() const;
  std::optional<Error> stop_cause() const;
  std::optional<Error> kafka_outage() const;
  std::vector<PartitionLag> OffsetLags(const StoreStatus& status) const;

  // Why readers should not be sent here. Absent if they may be.
  std::optional<Error> WhyNotReady(const StoreStatus& status) const;

  // Prometheus's text format.
  std::string RenderMetrics(const StoreStatus& status, uint64_t store_bytes) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The wall clock's distance from the store's frontier. Absent if nothing shows how fresh the store is.
std::optional<double> FreshnessLagSeconds(const StoreStatus& status);

// Why the views may lack rows or values, though all that was read has been applied.
std::optional<Error> WhyIncomplete(const StoreStatus& status);

}  // namespace viewkeeper
