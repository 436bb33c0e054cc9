#include "service/kafka/consumer_group.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <span>

#include "service/kafka/client.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::milliseconds kQuestionTimeout{2000};

class KafkaGroup final : public ConsumerGroup {
 public:
  KafkaGroup(std::unique_ptr<KafkaClient> client, std::string group, std::string topic, std::string address)
      : group_(std::move(group)),
        topic_(std::move(topic)),
        address_(std::move(address)),
        client_(std::move(client)),
        events_(rd_kafka_queue_get_consumer(client_->handle())) {}

  Result<GroupState> Look() override {
    RETURN_IF_ERROR(TakePart());
    const Result<std::vector<PartitionRange>> ranges = client_->ListPartitions(kQuestionTimeout);
    RETURN_IF_ERROR(ranges);
    GroupState state;
    state.owners.resize(static_cast<size_t>(std::ranges::count(*ranges, topic_, &PartitionRange::topic)));
    if (state.owners.empty()) {
      return MakeError(sqlstate::kIo, "topic {} does not exist", topic_)
          .WithHint("check --shard-topic and this user's permissions, or start the connector");
    }
    // Not sooner, since librdkafka would take minutes to notice the topic.
    if (!std::exchange(has_subscribed_, true)) RETURN_IF_ERROR(Subscribe());
    RETURN_IF_ERROR(Describe(state));
    if (std::ranges::count(state.members, address_) > 0) complaint_.clear();
    if (complaint_.empty()) return state;
    return MakeError(sqlstate::kIo, "cannot join the consumer group {}: {}", group_, complaint_)
        .WithHint("this user needs to read the group, and all its members the same --kafka settings");
  }

 private:
  Status Subscribe() {
    const PartitionList topics = ListOf(topic_, RD_KAFKA_PARTITION_UA);
    const rd_kafka_resp_err_t code = rd_kafka_subscribe(client_->handle(), topics.get());
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
    return MakeError(sqlstate::kWrongState, "cannot subscribe to topic {}: {}", topic_, rd_kafka_err2str(code));
  }

  Status TakePart() {
    while (const KafkaEvent event{rd_kafka_queue_poll(events_.get(), 0)}) {
      if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_REBALANCE) {
        Acknowledge(rd_kafka_event_error(event.get()) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS);
      } else if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
        complaint_ = rd_kafka_event_error_string(event.get());
      }
    }
    const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(client_->handle(), nullptr, 0);
    if (fatal == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
    return MakeError(sqlstate::kWrongState, "Kafka has put {} out of the consumer group {}: {}", address_, group_,
                     rd_kafka_err2str(fatal))
        .WithHint("check that no other instance runs with the same --shard-url");
  }

  // librdkafka keeps the group's assignment apart from what it fetches, which is nothing.
  void Acknowledge(bool is_gain) const {
    rd_kafka_t* handle = client_->handle();
    const PartitionList none(rd_kafka_topic_partition_list_new(0));
    if (std::string_view(rd_kafka_rebalance_protocol(handle)) == "COOPERATIVE") {
      rd_kafka_error_destroy(
          (is_gain ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(handle, none.get()));
    } else {
      rd_kafka_assign(handle, is_gain ? none.get() : nullptr);
    }
  }

  Status Describe(GroupState& state) const {
    const std::string subject = fmt::format("the members of the consumer group {}", group_);
    const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
        rd_kafka_AdminOptions_new(client_->handle(), RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS));
    rd_kafka_AdminOptions_set_request_timeout(options.get(), static_cast<int>(kQuestionTimeout.count()), nullptr, 0);
    std::array names = {group_.c_str()};
    const Result<KafkaEvent> event = client_->Ask(subject, 2 * kQuestionTimeout, [&](rd_kafka_queue_t* queue) {
      rd_kafka_DescribeConsumerGroups(client_->handle(), names.data(), names.size(), options.get(), queue);
    });
    RETURN_IF_ERROR(event);
    size_t count = 0;
    const rd_kafka_ConsumerGroupDescription_t** groups = rd_kafka_DescribeConsumerGroups_result_groups(
        rd_kafka_event_DescribeConsumerGroups_result(event->get()), &count);
    if (count == 0) return client_->Unanswered(RD_KAFKA_RESP_ERR__BAD_MSG, subject);
    if (const rd_kafka_error_t* error = rd_kafka_ConsumerGroupDescription_error(groups[0]))
      return client_->Unanswered(rd_kafka_error_code(error), subject);
    state.is_stable = rd_kafka_ConsumerGroupDescription_state(groups[0]) == RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(groups[0]); ++i)
      AddMember(*rd_kafka_ConsumerGroupDescription_member(groups[0], i), state);
    std::ranges::sort(state.members);
    return {};
  }

  void AddMember(const rd_kafka_MemberDescription_t& member, GroupState& state) const {
    const std::string& address = state.members.emplace_back(rd_kafka_MemberDescription_client_id(&member));
    const rd_kafka_topic_partition_list_t* assigned =
        rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(&member));
    if (assigned == nullptr) return;
    for (const rd_kafka_topic_partition_t& it : std::span(assigned->elems, static_cast<size_t>(assigned->cnt))) {
      const auto partition = static_cast<size_t>(it.partition);
      if (it.topic == topic_ && partition < state.owners.size()) state.owners[partition] = address;
    }
  }

  const std::string group_;
  const std::string topic_;
  const std::string address_;
  const std::unique_ptr<KafkaClient> client_;
  const KafkaQueue events_;
  bool has_subscribed_ = false;
  std::string complaint_;  // The latest error since this was last seen to be a member.
};

}  // namespace

Result<std::unique_ptr<ConsumerGroup>> ConsumerGroup::Join(KafkaOptions kafka, const std::string& group,
                                                           const std::string& topic, const std::string& address) {
  std::string identity = address;
  std::ranges::replace_if(
      identity, [](char letter) { return !absl::ascii_isalnum(letter) && letter != '.' && letter != '-'; }, '_');
  kafka.topics = {topic};
  kafka.properties["group.id"] = group;
  // Kafka keeps a returning member's first client.id, so a new address must make a new member.
  kafka.properties["client.id"] = address;
  kafka.properties["group.instance.id"] = identity;
  kafka.properties["enabled_events"] = std::to_string(RD_KAFKA_EVENT_REBALANCE);
  // Moving a partition is dear, and this moves the fewest.
  kafka.properties.try_emplace("partition.assignment.strategy", "cooperative-sticky");
  kafka.properties.try_emplace("heartbeat.interval.ms", "1000");
  Result<std::unique_ptr<KafkaClient>> client = KafkaClient::Make(kafka);
  RETURN_IF_ERROR(client);
  return std::unique_ptr<ConsumerGroup>(std::make_unique<KafkaGroup>(std::move(*client), group, topic, address));
}

}  // namespace viewkeeper
