#include "service/kafka/embedded_kafka.h"

#include <array>

#include "service/kafka/client.h"

// It needs rdkafka.h before it.
#include <librdkafka/rdkafka_mock.h>

namespace viewkeeper {
namespace {

constexpr int32_t kBrokerId = 1;
constexpr int kTimeoutMs = 30000;

Status Check(rd_kafka_resp_err_t code) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  return MakeError(sqlstate::kIo, "the embedded broker failed: {}", rd_kafka_err2str(code));
}

}  // namespace

struct EmbeddedKafka::Handles {
  Owned<rd_kafka_t, rd_kafka_destroy> producer;
  rd_kafka_mock_cluster_t* cluster = nullptr;  // The producer owns it.
};

EmbeddedKafka::EmbeddedKafka(std::unique_ptr<Handles> handles) : handles_(std::move(handles)) {}
EmbeddedKafka::~EmbeddedKafka() = default;

Result<std::unique_ptr<EmbeddedKafka>> EmbeddedKafka::Start() {
  std::array<char, 512> why{};
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  for (const auto& [name, value] :
       {std::pair{"test.mock.num.brokers", "1"}, {"log_level", "2"}, {"max.in.flight", "1"}}) {
    rd_kafka_conf_set(conf.get(), name, value, why.data(), why.size());
  }
  auto handles = std::make_unique<Handles>();
  handles->producer.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf.get(), why.data(), why.size()));
  if (!handles->producer) return MakeError(sqlstate::kIo, "cannot start the embedded broker: {}", why.data());
  std::ignore = conf.release();  // The producer owns it now.
  handles->cluster = rd_kafka_handle_mock_cluster(handles->producer.get());
  return std::unique_ptr<EmbeddedKafka>(new EmbeddedKafka(std::move(handles)));
}

std::string EmbeddedKafka::address() const { return rd_kafka_mock_cluster_bootstraps(handles_->cluster); }

Status EmbeddedKafka::CreateTopic(const std::string& topic, int32_t partitions) {
  RETURN_IF_ERROR(Check(rd_kafka_mock_topic_create(handles_->cluster, topic.c_str(), partitions, 1)));
  // Or the producer would learn of the topic only at its next look, a second later.
  const rd_kafka_metadata_t* metadata = nullptr;
  RETURN_IF_ERROR(Check(rd_kafka_metadata(handles_->producer.get(), 1, nullptr, &metadata, kTimeoutMs)));
  rd_kafka_metadata_destroy(metadata);
  return {};
}

Status EmbeddedKafka::Produce(const std::string& topic, int32_t partition, std::string_view key,
                              std::optional<std::string_view> payload, const std::vector<Header>& headers) {
  // librdkafka copies the bytes, and never writes to them.
  const auto bytes = [](rd_kafka_vtype_t type, std::string_view text) {
    return rd_kafka_vu_t{type, {.mem = {const_cast<char*>(text.data()), text.size()}}};
  };
  std::vector<rd_kafka_vu_t> fields = {{RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
                                       {RD_KAFKA_VTYPE_PARTITION, {.i32 = partition}},
                                       {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
                                       bytes(RD_KAFKA_VTYPE_KEY, key)};
  if (payload) fields.push_back(bytes(RD_KAFKA_VTYPE_VALUE, *payload));
  for (const auto& [name, value] : headers) {
    fields.push_back({RD_KAFKA_VTYPE_HEADER, {.header = {name.c_str(), value.data(), std::ssize(value)}}});
  }
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error(
      rd_kafka_produceva(handles_->producer.get(), fields.data(), fields.size()));
  return Check(rd_kafka_error_code(error.get()));
}

Status EmbeddedKafka::Flush() { return Check(rd_kafka_flush(handles_->producer.get(), kTimeoutMs)); }

Status EmbeddedKafka::SetBrokerUp(bool is_up) {
  return Check((is_up ? rd_kafka_mock_broker_set_up : rd_kafka_mock_broker_set_down)(handles_->cluster, kBrokerId));
}

}  // namespace viewkeeper
