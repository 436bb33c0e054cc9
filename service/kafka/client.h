#pragma once

#include <absl/functional/function_ref.h>
#include <librdkafka/rdkafka.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "service/kafka/kafka_options.h"

namespace re2 {
class RE2;
}

namespace viewkeeper {

template <auto kDestroy>
struct Destroyer {
  template <typename T>
  void operator()(T* object) const {
    kDestroy(object);
  }
};

template <typename T, auto kDestroy>
using Owned = std::unique_ptr<T, Destroyer<kDestroy>>;

using KafkaEvent = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using KafkaQueue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

inline PartitionList ListOf(const std::string& topic, int32_t partition) {
  PartitionList list(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition);
  return list;
}

// librdkafka stops fetching when its queue holds this many records, or the budget's bytes.
inline size_t QueuedRecordsMax(const MemoryBudget& budget) { return budget.kafka_queue_bytes() / 512; }

// A librdkafka consumer set up for exact reading, and its questions to the cluster. Safe to use from any thread.
// Or a producer, each of whose messages has as its opaque an rd_kafka_resp_err_t that is set if it is refused.
// A question that the brokers were too slow for fails with kTimedOut.
class KafkaClient {
 public:
  static constexpr std::string_view kTimedOut = sqlstate::kCancelled;

  // Connects in the background. Fails only on a bad setting, with sqlstate::kBadParameter.
  static Result<std::unique_ptr<KafkaClient>> Make(const KafkaOptions& options,
                                                   rd_kafka_type_t type = RD_KAFKA_CONSUMER);
  ~KafkaClient();

  rd_kafka_t* handle() const { return handle_.get(); }

  // Every partition of the matching topics, with its start and end.
  Result<std::vector<PartitionRange>> ListPartitions(std::chrono::milliseconds timeout);
  Status UpdateEnds(std::vector<PartitionRange>& ranges, std::chrono::milliseconds timeout);

  // The sum of the ends of the heartbeat topics that the last listing found beside the matching ones. It rises while
  // their connector runs. Absent if there are none, or no answer.
  std::optional<int64_t> CountConnectorHeartbeats(std::chrono::milliseconds timeout);

  bool Matches(std::string_view topic) const;
  // The topics given by name that `ranges` lacks.
  std::vector<std::string> MissingTopics(const std::vector<PartitionRange>& ranges) const;

  Result<TopicSettings> SettingsOf(const std::string& topic, std::chrono::milliseconds timeout);
  // How long a compacted topic keeps its deletes. Absent if it is not compacted.
  Result<std::optional<std::chrono::milliseconds>> DeleteRetention(const std::string& topic,
                                                                   std::chrono::milliseconds timeout);

  // `ask` puts an admin question about `subject`, to be answered on the queue that it is given.
  Result<KafkaEvent> Ask(std::string_view subject, std::chrono::milliseconds timeout,
                         absl::FunctionRef<void(rd_kafka_queue_t*)> ask);
  // For a question about `subject`.
  Error Unanswered(rd_kafka_resp_err_t code, std::string_view subject);

 private:
  explicit KafkaClient(KafkaOptions options);

  Status Configure(rd_kafka_conf_t* conf, rd_kafka_type_t type);
  Status UpdateOffsets(int64_t which, int64_t PartitionRange::*member, std::vector<PartitionRange>& ranges,
                       std::chrono::milliseconds timeout);
  std::string WithoutSecrets(std::string_view text) const;
  static void OnLog(const rd_kafka_t* handle, int level, const char* facility, const char* text);

  const KafkaOptions options_;
  std::vector<std::unique_ptr<re2::RE2>> patterns_;
  std::mutex mutex_;
  std::string connection_fault_;  // The latest, which explains an unanswered question better than its error code.
  std::vector<PartitionRange> heartbeat_ranges_;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace viewkeeper
