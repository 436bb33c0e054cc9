#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/kafka/kafka_options.h"

namespace viewkeeper {

struct KeyedRecord {
  std::string key;
  std::optional<std::string> value;  // Absent in a tombstone.
  std::string label;                 // The header viewkeeper.row.
  std::optional<int32_t> partition;  // Absent for the one that Java's producer would choose for the key.
};

// Writes to one topic, and reads it back. Records with one key reach it in the order sent, through any outage. One
// thread at a time.
class TopicWriter {
 public:
  // Connects in the background. Fails only on a bad setting.
  static Result<std::unique_ptr<TopicWriter>> Open(KafkaOptions options, const std::string& topic);
  ~TopicWriter();  // Abandons what is not acknowledged.

  // Fails if the topic does not exist.
  Result<std::vector<PartitionRange>> Ranges();

  // Never waits: the caller bounds how much is unacknowledged.
  Status Send(const KeyedRecord& record);
  // Says whether the brokers have acknowledged all that was sent, and fails if they have refused any of it.
  Result<bool> Flush(std::chrono::milliseconds timeout);

  // Visits the records up to the ends. `on_wait` is called for each tenth of a second in which none comes.
  Status ReadBack(const std::vector<PartitionRange>& ranges, absl::FunctionRef<void(KeyedRecord)> visit,
                  absl::FunctionRef<void()> on_wait);

 private:
  struct State;
  explicit TopicWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Whether --topics takes in this topic.
Result<bool> IsConsumed(const KafkaOptions& options, const std::string& topic);

}  // namespace viewkeeper
