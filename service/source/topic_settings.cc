#include "service/source/topic_settings.h"

#include "service/kafka/client.h"

namespace viewkeeper {
namespace {

constexpr int kTimeoutMs = 10'000;

TopicSettings Describe(rd_kafka_t* handle, const std::string& topic) {
  const auto check = [&](rd_kafka_resp_err_t code) {
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    Throw(MakeError(sqlstate::kIo, "cannot get the settings of topic {}: {}", topic, rd_kafka_err2str(code))
              .WithHint("the Kafka user needs DescribeConfigs on the topic"));
  };
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(handle));
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> question(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  rd_kafka_ConfigResource_t* questions = question.get();
  rd_kafka_DescribeConfigs(handle, &questions, 1, nullptr, queue.get());
  const Owned<rd_kafka_event_t, rd_kafka_event_destroy> event(rd_kafka_queue_poll(queue.get(), kTimeoutMs));
  check(event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT);
  size_t count = 0;
  const auto** answers =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(event.get()), &count);
  check(count == 1 ? rd_kafka_ConfigResource_error(answers[0]) : RD_KAFKA_RESP_ERR__BAD_MSG);
  const auto** entries = rd_kafka_ConfigResource_configs(answers[0], &count);
  TopicSettings settings;
  for (size_t i = 0; i < count; ++i) {
    if (const char* value = rd_kafka_ConfigEntry_value(entries[i]))
      settings[rd_kafka_ConfigEntry_name(entries[i])] = value;
  }
  return settings;
}

}  // namespace

std::map<std::string, TopicSettings> FetchTopicSettings(const KafkaOptions& kafka,
                                                        const std::vector<std::string>& topics) {
  const std::unique_ptr<KafkaClient> client = KafkaClient::Make(kafka).OrThrow();
  std::map<std::string, TopicSettings> settings;
  for (const std::string& topic : topics) settings[topic] = Describe(client->handle(), topic);
  return settings;
}

}  // namespace viewkeeper
