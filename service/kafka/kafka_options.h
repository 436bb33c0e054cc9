#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "service/ingest/record_source.h"
#include "service/metrics/monitor.h"
#include "views/base/error.h"
#include "views/base/memory_budget.h"

namespace viewkeeper {

struct KafkaOptions {
  std::string brokers;
  std::vector<std::string> topics;                // Names, and regular expressions that start with ^.
  std::map<std::string, std::string> properties;  // For librdkafka. They may hold secrets.
  MemoryBudget budget;
  std::chrono::seconds question_timeout{10};  // For the two functions below.
  // For a shard: this topic is taken to have only this partition, and its transaction topic is left out.
  std::optional<PartitionName> only;
};

// The offsets that each partition of the matching topics holds now. A topic that does not exist has no partitions.
// Fails if the brokers do not answer within ten seconds.
Result<std::vector<PartitionRange>> FetchPartitionRanges(const KafkaOptions& options);

using TopicSettings = std::map<std::string, std::string>;

// The settings in force on each topic, by its name. Needs the right to describe their configuration.
Result<std::map<std::string, TopicSettings>> FetchTopicSettings(const KafkaOptions& options,
                                                                const std::vector<std::string>& topics);

}  // namespace viewkeeper
