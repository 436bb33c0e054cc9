#include "service/kafka/message_reader.h"

#include <gtest/gtest.h>

#include <random>

#include "service/kafka/client.h"
#include "service/kafka/embedded_kafka.h"

namespace viewkeeper {
namespace {

using Headers = std::vector<EmbeddedKafka::Header>;
using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;

const std::string kRunId = "__debezium.context.runId";

// Each is much like another: a part of it, as long, or the same bytes cut elsewhere.
const Headers kChoices[] = {{},
                            {{kRunId, "run-1"}},
                            {{kRunId, "run-2"}},
                            {{kRunId, "run-11"}},
                            {{kRunId, "run-1"}, {"__debezium.oldkey", "{}"}},
                            {{kRunId, "run-1"}, {"a", "bc"}},
                            {{kRunId, "run-1"}, {"ab", "c"}},
                            {{kRunId, "run-1"}, {"ab", ""}}};

Headers HeadersOf(const Record& record) {
  Headers headers;
  if (record.has_headers) headers.emplace_back(kRunId, record.run_id);
  if (record.has_key_change_header) headers.emplace_back("__debezium.oldkey", "{}");
  for (const Record::Header& header : record.headers) headers.emplace_back(header.name, header.value.value_or(""));
  return headers;
}

TEST(MessageReader, GivesEachRecordItsOwnHeadersAndParsesFewOfThem) {
  constexpr int kRecords = 3000;
  const auto kafka = EmbeddedKafka::Start().OrThrow();
  kafka->CreateTopic("topic", 1).OrThrow();
  std::mt19937 random(1);
  std::vector<const Headers*> sent;
  for (const Headers* headers = kChoices; sent.size() < kRecords; sent.push_back(headers)) {
    if (random() % 8 == 0) headers = &kChoices[random() % std::size(kChoices)];
    const std::string payload(random() % 200, 'p');
    const bool is_tombstone = random() % 20 == 0;
    kafka->Produce("topic", 0, "key", is_tombstone ? std::nullopt : std::optional(payload), *headers).OrThrow();
    if (random() % 200 == 0) kafka->Flush().OrThrow();
  }
  kafka->Flush().OrThrow();

  const auto client = KafkaClient::Make({.brokers = kafka->address()}).OrThrow();
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(rd_kafka_topic_new(client->handle(), "topic", nullptr));
  ASSERT_EQ(rd_kafka_consume_start(topic.get(), 0, 0), 0);
  std::vector<Message> messages;
  while (messages.size() < kRecords) ASSERT_TRUE(messages.emplace_back(rd_kafka_consume(topic.get(), 0, 60'000)));
  rd_kafka_consume_stop(topic.get(), 0);

  MessageReader reader;
  int parsed = 0;
  const char* run_id = nullptr;
  for (size_t i = 0; i < kRecords; ++i) {
    const Record& record = reader.Read("topic", *messages[i], i + 1 < kRecords ? messages[i + 1].get() : nullptr);
    ASSERT_EQ(record.offset, i);
    ASSERT_EQ(HeadersOf(record), *sent[i]) << "record " << i;
    parsed += std::exchange(run_id, record.run_id.data()) != record.run_id.data() ? 1 : 0;
  }
  EXPECT_LT(parsed, kRecords / 3);
}

}  // namespace
}  // namespace viewkeeper
