#include "service/kafka/kafka_source.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "service/ingest/sequencer.h"
#include "service/kafka/embedded_kafka.h"
#include "service/kafka/resume.h"

namespace viewkeeper {
namespace {

using namespace std::chrono_literals;
using Payloads = std::vector<std::string>;

class KafkaSourceTest : public testing::Test {
 protected:
  void SetUp() override { kafka_->CreateTopic("shop.a", 2).OrThrow(); }

  void Produce(const std::string& topic, int32_t partition, const Payloads& payloads) {
    for (const std::string& payload : payloads) {
      kafka_->Produce(topic, partition, "key", payload, {{"__debezium.context.runId", "run"}}).OrThrow();
    }
    kafka_->Flush().OrThrow();
  }

  // Enough for the broker to drop the partition's oldest records.
  void Overfill(const std::string& topic) {
    for (int i = 0; i < 8; ++i) Produce(topic, 0, {std::string(900000, 'x')});
  }

  void Open(const std::vector<PartitionProgress>& stored = {}) {
    source_.reset();
    sequencer_ = Sequencer({.partitions = stored});
    fault_.reset();
    has_settled_ = false;
    source_ = OpenKafkaSource(options_, monitor_).OrThrow();
  }

  void PollUntil(const std::function<bool()>& is_done) {
    for (const auto deadline = std::chrono::steady_clock::now() + 60s; !is_done() && !fault_;) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "gave up waiting";
      const Delivery delivery = source_->Poll(sequencer_, true);
      if (delivery.survey) sequencer_.NoteSurvey(*delivery.survey);
      for (const Record& record : delivery.records) {
        EXPECT_EQ(record.run_id, "run");
        payloads_.emplace_back(*record.payload);
        sequencer_.NoteRecord(record, 0, false);
        sequencer_.NoteHash(record);
      }
      for (const OffsetReached& reached : delivery.reached) sequencer_.NoteReached(reached);
      ChangeBatch batch({});
      has_settled_ |= sequencer_.Cut(batch).settles;
      fault_ = delivery.fault;
    }
  }

  Payloads CatchUp() {
    PollUntil([&] { return has_settled_; });
    return Take(0);
  }

  Payloads Take(size_t count) {
    PollUntil([&] { return payloads_.size() >= count; });
    EXPECT_FALSE(fault_) << fault_->ToString();
    std::ranges::sort(payloads_);
    return std::exchange(payloads_, {});
  }

  void ExpectFault(std::string_view text) {
    PollUntil([] { return false; });
    ASSERT_TRUE(fault_);
    EXPECT_NE(fault_->ToString().find(text), std::string::npos) << fault_->ToString();
  }

  std::unique_ptr<EmbeddedKafka> kafka_ = EmbeddedKafka::Start().OrThrow();
  KafkaSourceOptions options_{.kafka = {.brokers = kafka_->address(), .topics = {R"(^shop\.)"}}};
  Monitor monitor_;
  Sequencer sequencer_{StoreStatus()};
  std::unique_ptr<RecordSource> source_;
  Payloads payloads_;
  std::optional<Error> fault_;
  bool has_settled_ = false;
};

TEST_F(KafkaSourceTest, ReadsEveryPartitionAndResumesWithoutRepeats) {
  kafka_->CreateTopic("other", 1).OrThrow();
  Produce("other", 0, {"no"});
  Produce("shop.a", 0, {"1", "2"});
  Produce("shop.a", 1, {"3"});
  Open();
  EXPECT_EQ(CatchUp(), (Payloads{"1", "2", "3"}));
  Produce("shop.a", 0, {"4"});
  Open({*sequencer_.Find("shop.a", 0), *sequencer_.Find("shop.a", 1)});
  EXPECT_EQ(CatchUp(), Payloads{"4"});
}

TEST_F(KafkaSourceTest, FollowsTopicsThatAppearLater) {
  options_.kafka.topics.emplace_back("named");
  Open();
  CatchUp();
  for (const char* topic : {"shop.b", "named"}) {
    kafka_->CreateTopic(topic, 1).OrThrow();
    Produce(topic, 0, {topic});
  }
  EXPECT_EQ(Take(2), (Payloads{"named", "shop.b"}));
}

TEST_F(KafkaSourceTest, WaitsOutABrokerThatIsDownAtStartAndLater) {
  Produce("shop.a", 0, {"1"});
  kafka_->SetBrokerUp(false).OrThrow();
  Open();
  PollUntil([&] { return monitor_.kafka_outage().has_value(); });
  EXPECT_FALSE(has_settled_);
  kafka_->SetBrokerUp(true).OrThrow();
  EXPECT_EQ(CatchUp(), Payloads{"1"});
  EXPECT_FALSE(monitor_.kafka_outage());

  kafka_->SetBrokerUp(false).OrThrow();
  PollUntil([&] { return monitor_.kafka_outage().has_value(); });
  kafka_->SetBrokerUp(true).OrThrow();
  Produce("shop.a", 1, {"2"});
  EXPECT_EQ(Take(1), Payloads{"2"});
}

TEST_F(KafkaSourceTest, WithLimitedPatienceFailsOnAMissingTopicOrBroker) {
  options_.patience = 1s;
  options_.kafka.topics = {"shop.a", "shop.typo"};
  Open();
  ExpectFault("topic shop.typo does not exist");
  kafka_->SetBrokerUp(false).OrThrow();
  Open();
  ExpectFault("gave up after 1 s");
}

TEST_F(KafkaSourceTest, AStoredOffsetThatWasTrimmedIsAFault) {
  Overfill("shop.a");
  options_.assume_complete = true;
  Open({{"shop.a", 0, 0}});
  ExpectFault("topic shop.a partition 0 offset 0: Kafka no longer has this offset");
  EXPECT_TRUE(payloads_.empty());
}

TEST_F(KafkaSourceTest, TrimmingAheadOfASlowReaderIsAFault) {
  options_.kafka.budget.total_bytes = 16 << 20;
  Open();
  CatchUp();
  Overfill("shop.a");
  Overfill("shop.a");
  ExpectFault("Kafka no longer has this offset");
}

TEST_F(KafkaSourceTest, APartitionThatRestsGoesOnWhereItStopped) {
  Produce("shop.a", 0, {"1"});
  Open();
  EXPECT_EQ(CatchUp(), Payloads{"1"});
  Produce("shop.a", 0, {"2"});  // It may be fetched, but is not delivered.
  source_->Rest({{"shop.a", 0}});
  Produce("shop.a", 0, {"3"});
  Produce("shop.a", 1, {"4"});
  EXPECT_EQ(Take(1), Payloads{"4"});
  source_->Rest({{"shop.a", 1}});
  Produce("shop.a", 1, {"5"});
  EXPECT_EQ(Take(2), (Payloads{"2", "3"}));
  source_->Rest({});
  EXPECT_EQ(Take(1), Payloads{"5"});
}

TEST_F(KafkaSourceTest, TrimmingAPartitionThatRestsIsAFault) {
  Open();
  CatchUp();
  source_->Rest({{"shop.a", 0}});
  Produce("shop.a", 1, {"1"});
  EXPECT_EQ(Take(1), Payloads{"1"});
  Overfill("shop.a");
  source_->Rest({});
  ExpectFault("partition 0 offset 0: Kafka no longer has this offset");
  EXPECT_TRUE(payloads_.empty());
}

TEST_F(KafkaSourceTest, OnlyANewStoreStartsOnATrimmedPartition) {
  Overfill("shop.a");
  Open({{"shop.a", 1, 0}});
  ExpectFault("the store has never read this partition");
  EXPECT_EQ(sequencer_.Find("shop.a", 0), nullptr);
  Open();
  EXPECT_FALSE(CatchUp().empty());
}

TEST_F(KafkaSourceTest, ARecreatedTopicIsAFault) {
  Produce("shop.a", 0, {"new 1", "new 2"});
  Open({{"shop.a", 0, 5}, {"shop.a", 1, 0}});
  ExpectFault("the partition ends at 2");
  for (const int64_t next_offset : {1, 2}) {
    Open({{"shop.a", 0, next_offset, HashRecord({.payload = "old"})}, {"shop.a", 1, 0}});
    ExpectFault("the topic was re-created");
    EXPECT_TRUE(payloads_.empty());
    EXPECT_FALSE(has_settled_);
  }
}

TEST_F(KafkaSourceTest, ListsThePartitionsOffsets) {
  Produce("shop.a", 1, {"1", "2"});
  const std::vector<PartitionRange> ranges = FetchPartitionRanges(options_.kafka).OrThrow();
  ASSERT_EQ(ranges.size(), 2);
  EXPECT_EQ(ranges[0].end, 0);
  EXPECT_EQ(ranges[1].start, 0);
  EXPECT_EQ(ranges[1].end, 2);
}

TEST_F(KafkaSourceTest, RefusesBadSettingsWithoutShowingTheirValues) {
  for (const char* name : {"isolation.level", "auto.offset.reset", "topic.auto.offset.reset", "check.crcs",
                           "bootstrap.servers", "sasl.pasword", "security.protocol"}) {
    options_.kafka.properties = {{name, "hunter2"}};
    const auto source = OpenKafkaSource(options_, monitor_);
    ASSERT_FALSE(source.ok()) << name;
    EXPECT_NE(source.error().message.find(name), std::string::npos);
    EXPECT_EQ(source.error().ToString().find("hunter2"), std::string::npos);
  }
  options_.kafka.properties = {{"auto.offset.reset", "latest"}};
  EXPECT_FALSE(OpenKafkaSource(options_, monitor_).ok());
  options_.kafka = {.brokers = kafka_->address(), .topics = {"^shop.("}};
  EXPECT_FALSE(OpenKafkaSource(options_, monitor_).ok());
}

TEST(ResumeTest, ACompactedTopicCannotBeResumedAfterItsDeletesMayBeGone) {
  EXPECT_TRUE(CheckDeletesKept({"t"}, 23h, 24h).ok());
  EXPECT_FALSE(CheckDeletesKept({"t"}, 25h, 24h).ok());
}

}  // namespace
}  // namespace viewkeeper
