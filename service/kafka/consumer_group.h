#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/kafka/kafka_options.h"

namespace viewkeeper {

// A consumer group as its coordinator describes it.
struct GroupState {
  std::vector<std::string> members;  // Their addresses.
  // For each partition of the topic, the address of the member that it is assigned to, or "". Kafka names none while
  // the group is rebalancing.
  std::vector<std::string> owners;
  bool is_stable = false;
};

// A static member of a consumer group on one topic. It only takes part in dividing the partitions: it fetches no record
// and commits no offset. Destroying it does not leave the group, so a restart within the session's timeout moves
// nothing. One thread uses it.
class ConsumerGroup {
 public:
  // `address` is the member's identity, and what the others learn of it. Joining does not wait for a broker, and fails
  // only on a bad setting.
  static Result<std::unique_ptr<ConsumerGroup>> Join(KafkaOptions kafka, const std::string& group,
                                                     const std::string& topic, const std::string& address);
  virtual ~ConsumerGroup() = default;

  // Answers what the group has asked of this member, so it must be called often. Takes a few seconds at most. An error
  // with sqlstate::kWrongState is final: the member cannot be in the group, as when another has taken its identity.
  virtual Result<GroupState> Look() = 0;
};

}  // namespace viewkeeper
