#include <algorithm>
#include <map>
#include <thread>

#include "service/feed/publishers.h"
#include "service/kafka/embedded_kafka.h"
#include "service/kafka/topic_writer.h"
#include "tests/unit/feed/support.h"
#include "tests/unit/store/support.h"
#include "views/maintain/feed_format.h"
#include "views/table/group_format.h"

namespace viewkeeper {
namespace {

class FeedTest : public testing::TestWithParam<StoreKind> {
 protected:
  void Start(std::string_view sql = kShop, const SchemaOptions& schema = {}) {
    ++options_.feed.seed;
    replica_.Start(Compile(sql, schema), options_);
  }

  void CatchUp() {
    engine().Settle().OrThrow();
    Commit();
  }

  // Each is a source transaction of its own, unless it `continues` the last.
  void Send(char op, const std::string& table, const std::string& row, bool continues = false) {
    transaction_ += continues ? 0 : 1;
    Event event{.op = op,
                .table = table,
                .time_us = kStartUs + static_cast<int64_t>(transaction_),
                .transaction = transaction_,
                .previous_commit = transaction_,
                .lsn = static_cast<uint64_t>(++offset_)};
    (op == 'd' ? event.before : event.after) = row;
    replica_.Add(event, 0, offset_);
    replica_.Apply();
  }

  void Order(int id, int parcels, bool continues = false) {
    Send('u', "orders", fmt::format(R"({{"id":{},"parcels":{}}})", id, parcels), continues);
  }
  void DeleteOrder(int id) { Send('d', "orders", fmt::format(R"({{"id":{}}})", id)); }
  void Commit() { engine().Commit().OrThrow(); }

  void PassTime(int64_t us) {
    options_.feed.now_us += us;
    while (engine().SetWallClock(options_.feed.now_us)) Commit();
  }

  Engine& engine() { return replica_.engine(); }
  FeedReader Feed(std::string_view view = "totals") { return FeedOf(engine(), view); }
  FeedId End(std::string_view view = "totals") { return Feed(view).end().value(); }
  size_t EntriesIn(SpaceId space) { return ReadAll(replica_.store().writer_view(), SpaceRange(space)).size(); }

  Replica replica_{GetParam()};
  EngineOptions options_{
      .budget = kTinyBudget, .assume_complete = true, .clock_us = kStartUs, .feed = {.now_us = kStartUs}};
  uint64_t transaction_ = 0;
  int64_t offset_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Stores, FeedTest, testing::Values(StoreKind::kRocksDb, StoreKind::kSqlite));

TEST_P(FeedTest, BeginsWithTheFirstCatchUp) {
  Start();
  Order(1, 1);
  Commit();
  EXPECT_FALSE(Feed().end());
  Order(2, 1);
  CatchUp();
  EXPECT_EQ(EntriesIn(kFeedSpace), 0);
  const FeedId start = End();
  Order(1, 2);
  EXPECT_EQ(End(), start);
  Commit();
  EXPECT_EQ(ChangesAfter(Feed(), start), Lines{"1|1|0>1|2|0"});
}

TEST_P(FeedTest, ACommitLargerThanMemoryIsNetted) {
  constexpr int kOrders = 3000;
  options_.feed.history_us = {{"shares", kHourUs}};  // So that the views do pass through each state.
  Start();
  for (int id = 0; id < kOrders; ++id) Order(id, 1, id > 0);
  CatchUp();
  const FeedId totals = End();
  const FeedId sizes = End("sizes");
  for (int id = 0; id < kOrders; ++id) Order(id, 2, id > 0);
  for (int id = 0; id < kOrders; ++id) Order(id, id == 1234 ? 3 : 1, id > 0);
  replica_.store().Flush().OrThrow();
  EXPECT_GT(EntriesIn(kFeedSpillSpace), kOrders);
  Commit();
  EXPECT_EQ(ChangesAfter(Feed(), totals), Lines{"1234|1|0>1234|3|0"});
  EXPECT_EQ(ChangesAfter(Feed("sizes"), sizes), (Lines{"1>", ">3"}));
  EXPECT_EQ(VersionsOf(Feed("shares"), 7), (Lines{"1@1 >7|12", "2@2 7|12>7|6", "3@3 7|6>7|12"}));
  EXPECT_EQ(EntriesIn(kFeedSpillSpace) + EntriesIn(kVersionSpillSpace), 0);
}

TEST_P(FeedTest, AKeyInErrorHasNoRow) {
  Start();
  CatchUp();
  const FeedId start = End("shares");
  for (const int parcels : {0, 2, 0, 3}) {
    Order(1, parcels);
    Commit();
  }
  EXPECT_EQ(ChangesAfter(Feed("shares"), start), (Lines{">1|6", "1|6>error", ">1|4"}));
}

TEST_P(FeedTest, WhatIsNotCommittedIsNeverSeen) {
  Start();
  CatchUp();
  const FeedId start = End();
  for (int id = 0; id < 2000; ++id) Order(id, 1);
  Start();
  Order(5, 5);
  Commit();
  EXPECT_EQ(ChangesAfter(Feed(), start), Lines{">5|5|0"});
}

TEST_P(FeedTest, IdsExpireByTimeButTheEndNeverDoes) {
  Start();
  CatchUp();
  const FeedId first = End();
  Order(1, 1);
  Commit();
  const FeedId second = End();
  PassTime(kHourUs / 2);
  Start();
  Order(2, 1);
  Commit();
  const FeedId third = End();
  EXPECT_EQ(ChangesAfter(Feed(), first).size(), 2);
  PassTime(kHourUs * 3 / 4);
  EXPECT_TRUE(FailsWith(Feed().Check(first), "has expired"));
  EXPECT_EQ(ChangesAfter(Feed(), second), Lines{">2|1|0"});
  PassTime(kHourUs);
  EXPECT_TRUE(FailsWith(Feed().Check(second), "has expired"));
  EXPECT_TRUE(Feed().Check(third).ok());
  EXPECT_EQ(EntriesIn(kFeedSpace), 0);
}

TEST_P(FeedTest, IdsExpireBySize) {
  options_.feed.bytes_max = 300;
  Start();
  CatchUp();
  std::vector<FeedId> ids;
  for (int id = 0; id < 30; ++id) {
    ids.push_back(End());
    Order(id, 1);
    Commit();
  }
  EXPECT_TRUE(FailsWith(Feed().Check(ids[15]), "has expired"));
  EXPECT_EQ(ChangesAfter(Feed(), ids[25]).size(), 5);
}

TEST_P(FeedTest, NoIdSpansATimeWithTheFeedOff) {
  Start();
  CatchUp();
  const FeedId before = End();
  options_.feed.keep_us = 0;
  Start();
  Order(1, 1);
  Commit();
  EXPECT_FALSE(Feed().is_on());
  options_.feed.keep_us = kHourUs;
  Start();
  EXPECT_TRUE(FailsWith(Feed().Check(before), "has expired"));
  const FeedId after = End();
  Order(2, 1);
  Commit();
  EXPECT_EQ(ChangesAfter(Feed(), after), Lines{">2|1|0"});
}

TEST_P(FeedTest, IdsOfOtherViewsStoresAndCopiesAreRefused) {
  Start();
  CatchUp();
  const FeedId shared = End();
  EXPECT_EQ(FeedId::Parse(shared.ToString()), shared);
  EXPECT_TRUE(FailsWith(Feed("shares").Check(shared), "another view"));

  EngineOptions others = options_;
  others.feed.seed = 99;
  const auto stranger = Engine::Open(Compile(kShop), MakeMemoryStore(), others).OrThrow();
  EXPECT_TRUE(FailsWith(FeedOf(*stranger, "totals").Check(shared), "another data folder"));

  const Entries backup = ReadAll(replica_.store().writer_view());
  Order(1, 1);
  Commit();
  const FeedId lost = End();
  for (const auto& [key, value] : ReadAll(replica_.store().writer_view())) replica_.store().Delete(key).OrThrow();
  for (const auto& [key, value] : backup) replica_.store().Put(key, value).OrThrow();
  replica_.store().Commit().OrThrow();
  Start();
  EXPECT_TRUE(FailsWith(Feed().Check(lost), "another copy"));
  Order(2, 2);
  Commit();
  EXPECT_TRUE(FailsWith(Feed().Check(lost), "another copy"));
  EXPECT_EQ(ChangesAfter(Feed(), shared), Lines{">2|2|0"});
}

TEST_P(FeedTest, ATransactionCutByARestartLeavesOneVersionOrNone) {
  options_.feed.history_us = {{"totals", kHourUs}};
  Start();
  Order(1, 1);
  Order(2, 1, true);
  Order(1, 2);
  Order(2, 2, true);
  Commit();
  Start();
  Order(1, 3, true);
  Order(2, 1, true);
  Commit();
  EXPECT_EQ(VersionsOf(Feed(), 1), (Lines{"1@1 >1|1|0", "2@2 1|1|0>1|3|0"}));
  EXPECT_EQ(VersionsOf(Feed(), 2), Lines{"1@1 >2|1|0"});
}

TEST_P(FeedTest, VersionsOutlastTheSettingAndExpireInTheirTime) {
  options_.feed.history_us = {{"totals", 5 * kHourUs}};
  Start();
  Order(1, 1);
  Commit();
  PassTime(3 * kHourUs);
  Order(1, 2);
  Commit();
  options_.feed.history_us.clear();
  Start();
  Order(1, 3);
  Commit();
  PassTime(3 * kHourUs);
  EXPECT_EQ(VersionsOf(Feed(), 1), Lines{"2@2 1|1|0>1|2|0"});
  PassTime(3 * kHourUs);
  EXPECT_EQ(EntriesIn(kVersionSpace) + EntriesIn(kVersionListSpace), 0);
}

TEST_P(FeedTest, ARowThatRetentionDropsLeavesFeedAndHistoryAndThenTheFiles) {
  options_.feed.history_us = {{"notes", 2 * kHourUs}};
  Start(
      "CREATE TABLE t (id integer PRIMARY KEY, note text, until timestamptz);"
      "CREATE MATERIALIZED VIEW notes AS SELECT id, note FROM t;",
      {.retain = {"t=until > now()"}});
  const auto is_stored = [&] {
    return std::ranges::any_of(ReadAll(replica_.store().writer_view()),
                               [](const auto& entry) { return entry.second.find("private") != std::string::npos; });
  };
  CatchUp();
  Send('c', "t", R"({"id":1,"note":"private","until":"2027-01-15T08:00:01Z"})");
  engine().SetClock(kStartUs + 2'000'000).OrThrow();
  CatchUp();
  engine().Scrub(true).OrThrow();
  EXPECT_EQ(VersionsOf(Feed("notes"), 1), (Lines{"1@1 >1|private", "clock@2000000 1|private>"}));
  EXPECT_TRUE(is_stored());
  EXPECT_FALSE(engine().AwaitsScrubbing());
  PassTime(3 * kHourUs);
  EXPECT_FALSE(is_stored());
  EXPECT_TRUE(engine().AwaitsScrubbing());
}

class PublishTest : public FeedTest {
 protected:
  using Records = std::map<std::string, std::string>;

  PublishTest() { kafka_->CreateTopic("out", 2).OrThrow(); }

  Publishers Publish() { return {engine(), monitor_, {{"shares", "out"}}, client_}; }

  // What compaction would leave.
  Records Compacted() {
    const auto topic = TopicWriter::Open(client_, "out").OrThrow();
    Records records;
    const auto apply = [&](KeyedRecord record) {
      records.erase(record.key);
      if (record.value) records[record.key] = *record.value;
    };
    topic->ReadBack(topic->Ranges().OrThrow(), apply, [] {}).OrThrow();
    return records;
  }

  const std::unique_ptr<EmbeddedKafka> kafka_ = EmbeddedKafka::Start().OrThrow();
  const KafkaOptions client_{.brokers = kafka_->address()};
  const std::atomic<bool> stop_ = false;
  Monitor monitor_;
};

INSTANTIATE_TEST_SUITE_P(Stores, PublishTest, testing::Values(StoreKind::kRocksDb, StoreKind::kSqlite));

TEST_P(PublishTest, AnOutageLeavesNoGapEvenIfTheFeedExpiresMeanwhile) {
  Start();
  for (const int id : {1, 2, 3}) Order(id, 1);
  CatchUp();
  kafka_->Produce("out", 0, "of another writer", "stays", {}).OrThrow();
  Publishers publishers = Publish();
  while (Feed("shares").Bookmark("shares/out").empty()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    Commit();
  }
  kafka_->SetBrokerUp(false).OrThrow();
  Order(1, 2);
  Commit();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));  // Most likely the publisher has that in flight now.
  DeleteOrder(2);
  Order(3, 0);
  Commit();
  PassTime(2 * kHourUs);
  kafka_->SetBrokerUp(true).OrThrow();
  publishers.Finish(stop_).OrThrow();
  EXPECT_EQ(Compacted(), (Records{{R"({"id":1})", R"({"id":1,"share":6})"}, {"of another writer", "stays"}}));
}

}  // namespace
}  // namespace viewkeeper
