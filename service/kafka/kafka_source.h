#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "service/ingest/record_source.h"
#include "service/kafka/kafka_options.h"
#include "service/metrics/monitor.h"

namespace viewkeeper {

struct KafkaSourceOptions {
  KafkaOptions kafka;
  // If set, an outage of this length is a fault, and so is a topic that does not exist. Otherwise both are waited out.
  std::optional<std::chrono::seconds> patience;
  bool assume_complete = false;  // Read on where changes may be missing. Certain loss is a fault all the same.
};

// Reads every partition of the topics, those that appear later too, from the store's own offsets. It joins no consumer
// group and writes nothing to Kafka. Opening does not wait for a broker, and fails only on a bad setting.
Result<std::unique_ptr<RecordSource>> OpenKafkaSource(const KafkaSourceOptions& options, Monitor& monitor);

}  // namespace viewkeeper
