#include "service/kafka/topic_writer.h"

#include <absl/cleanup/cleanup.h>

#include "service/kafka/client.h"

namespace viewkeeper {
namespace {

constexpr const char* kLabelHeader = "viewkeeper.row";
constexpr std::chrono::milliseconds kListingTimeout{4000};
constexpr int kWaitMs = 100;

Error Refused(const std::string& topic, std::string_view action, rd_kafka_resp_err_t code) {
  return MakeError(sqlstate::kIo, "cannot {} topic {}: {}", action, topic, rd_kafka_err2str(code))
      .WithHint(code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE
                    ? "raise the topic's max.message.bytes, and message.max.bytes in --kafka"
                    : "check that this user may read and write the topic, and see the broker's log");
}

std::string Text(const void* bytes, size_t size) {
  return size == 0 ? "" : std::string(static_cast<const char*>(bytes), size);
}

KeyedRecord ToKeyedRecord(const rd_kafka_message_t& message) {
  KeyedRecord record{.key = Text(message.key, message.key_len), .partition = message.partition};
  if (message.payload != nullptr) record.value = Text(message.payload, message.len);
  rd_kafka_headers_t* headers = nullptr;
  const void* label = nullptr;
  size_t size = 0;
  if (rd_kafka_message_headers(&message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR &&
      rd_kafka_header_get_last(headers, kLabelHeader, &label, &size) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    record.label = Text(label, size);
  }
  return record;
}

}  // namespace

struct TopicWriter::State {
  KafkaOptions options;
  std::string topic;
  rd_kafka_resp_err_t refusal = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::unique_ptr<KafkaClient> producer;
};

TopicWriter::TopicWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}

TopicWriter::~TopicWriter() {
  rd_kafka_purge(state_->producer->handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(state_->producer->handle(), 0);
}

Result<std::unique_ptr<TopicWriter>> TopicWriter::Open(KafkaOptions options, const std::string& topic) {
  options.topics = {topic};
  Result<std::unique_ptr<KafkaClient>> producer = KafkaClient::Make(options, RD_KAFKA_PRODUCER);
  RETURN_IF_ERROR(producer);
  return std::unique_ptr<TopicWriter>(new TopicWriter(
      std::make_unique<State>(State{.options = std::move(options), .topic = topic, .producer = std::move(*producer)})));
}

Result<std::vector<PartitionRange>> TopicWriter::Ranges() {
  Result<std::vector<PartitionRange>> ranges = state_->producer->ListPartitions(kListingTimeout);
  if (!ranges.ok() || !ranges->empty()) return ranges;
  return MakeError(sqlstate::kWrongState, "topic {} does not exist", state_->topic)
      .WithHint("create it with cleanup.policy=compact, and check this user's permissions");
}

Status TopicWriter::Send(const KeyedRecord& record) {
  // librdkafka copies the bytes, and never writes to them.
  char* value = record.value ? const_cast<char*>(record.value->data()) : nullptr;
  const size_t value_size = record.value ? record.value->size() : 0;
  const rd_kafka_resp_err_t code = rd_kafka_producev(
      state_->producer->handle(), RD_KAFKA_V_TOPIC(state_->topic.c_str()), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
      RD_KAFKA_V_PARTITION(record.partition.value_or(RD_KAFKA_PARTITION_UA)),
      RD_KAFKA_V_KEY(record.key.data(), record.key.size()), RD_KAFKA_V_VALUE(value, value_size),
      RD_KAFKA_V_HEADER(kLabelHeader, record.label.data(), std::ssize(record.label)),
      RD_KAFKA_V_OPAQUE(&state_->refusal), RD_KAFKA_V_END);
  return code == RD_KAFKA_RESP_ERR_NO_ERROR ? Status() : Refused(state_->topic, "write to", code);
}

Result<bool> TopicWriter::Flush(std::chrono::milliseconds timeout) {
  const rd_kafka_resp_err_t code = rd_kafka_flush(state_->producer->handle(), static_cast<int>(timeout.count()));
  if (state_->refusal != RD_KAFKA_RESP_ERR_NO_ERROR) return Refused(state_->topic, "write to", state_->refusal);
  return code == RD_KAFKA_RESP_ERR_NO_ERROR;
}

Status TopicWriter::ReadBack(const std::vector<PartitionRange>& ranges, absl::FunctionRef<void(KeyedRecord)> visit,
                             absl::FunctionRef<void()> on_wait) {
  return Catch([&] {
    const std::unique_ptr<KafkaClient> consumer = KafkaClient::Make(state_->options).OrThrow();
    const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
        rd_kafka_topic_new(consumer->handle(), state_->topic.c_str(), nullptr));
    for (const PartitionRange& range : ranges) {
      if (range.start == range.end) continue;
      if (!topic || rd_kafka_consume_start(topic.get(), range.partition, RD_KAFKA_OFFSET_BEGINNING) != 0)
        Throw(Refused(state_->topic, "read", rd_kafka_last_error()));
      const absl::Cleanup stop = [&] { rd_kafka_consume_stop(topic.get(), range.partition); };
      for (int64_t next = range.start; next < range.end;) {
        const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
            rd_kafka_consume(topic.get(), range.partition, kWaitMs));
        if (!message) {
          on_wait();
          continue;
        }
        if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) break;
        if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) Throw(Refused(state_->topic, "read", message->err));
        visit(ToKeyedRecord(*message));
        next = message->offset + 1;
      }
    }
  });
}

Result<bool> IsConsumed(const KafkaOptions& options, const std::string& topic) {
  return Catch([&] { return KafkaClient::Make(options).OrThrow()->Matches(topic); });
}

}  // namespace viewkeeper
