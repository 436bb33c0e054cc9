#include "service/ingest/sequencer.h"

#include <gtest/gtest.h>

namespace viewkeeper {
namespace {

class SequencerTest : public testing::Test {
 protected:
  // Answers the request with this ticket, or else the latest, and starts reading each partition at 0.
  void Survey(const std::vector<int64_t>& ends, uint64_t ticket = 0) {
    viewkeeper::Survey survey{.ticket = ticket != 0 ? ticket : sequencer_.survey_request().ticket};
    for (const int64_t end : ends) survey.ranges.push_back({"t", static_cast<int32_t>(survey.ranges.size()), 0, end});
    sequencer_.NoteSurvey(survey);
  }

  void Read(int32_t partition, int64_t offset, int64_t time_us, bool ends_snapshot = false) {
    sequencer_.NoteRecord({.topic = "t", .partition = partition, .offset = offset}, time_us, ends_snapshot);
  }

  Milestone Cut() {
    batch_.Clear();
    return sequencer_.Cut(batch_);
  }

  void CatchUp() {
    Survey({0, 0});
    ASSERT_TRUE(Cut().settles);
  }

  Sequencer sequencer_{StoreStatus()};
  ChangeBatch batch_{{}};
};

TEST_F(SequencerTest, KnowsNothingBeforeASurveyFindsATopic) {
  EXPECT_FALSE(Cut().records_left.has_value());
  Survey({});
  EXPECT_FALSE(Cut().settles);
}

TEST_F(SequencerTest, StoresOffsetZeroOfAnEmptyPartition) {
  Survey({0});
  Cut();
  ASSERT_EQ(batch_.progress().size(), 1);
  EXPECT_EQ(batch_.progress()[0].next_offset, 0);
  Cut();
  EXPECT_TRUE(batch_.progress().empty());
}

TEST_F(SequencerTest, FrontierFollowsTheSlowestPartitionThatIsBehind) {
  Survey({2, 2, 0});
  Read(0, 0, 10);
  Read(0, 1, 50);
  EXPECT_EQ(Cut().frontier_us, 0);
  Read(1, 0, 20);
  Milestone milestone = Cut();
  EXPECT_EQ(milestone.frontier_us, 20);
  EXPECT_EQ(milestone.records_left, 1);
  EXPECT_FALSE(milestone.settles);
  Read(1, 1, 30);
  milestone = Cut();
  EXPECT_EQ(milestone.frontier_us, 50);
  EXPECT_TRUE(milestone.settles);
  EXPECT_FALSE(Cut().settles);
}

TEST_F(SequencerTest, ALiveConnectorDoesNotHideADeadOne) {
  const auto read_from = [&](const std::string& connector, int32_t partition, int64_t offset, int64_t time_us) {
    Read(partition, offset, time_us);
    sequencer_.NoteConnector({.topic = "t", .partition = partition, .offset = offset}, connector);
    Cut();
  };
  CatchUp();
  read_from("shop", 0, 0, 100);
  read_from("billing", 1, 0, 900);
  Survey({1, 1});
  Cut();
  Survey({1, 1});
  EXPECT_EQ(Cut().frontier_us, 100);
  read_from("shop", 0, 1, 1000);
  Survey({2, 1});
  EXPECT_EQ(Cut().frontier_us, 900);
}

TEST_F(SequencerTest, ASilentPartitionIsNoEvidenceUntilItsEndIsSeenAgain) {
  CatchUp();
  const uint64_t old_ticket = sequencer_.survey_request().ticket;
  Read(0, 0, 100);
  EXPECT_EQ(Cut().frontier_us, 0);
  Survey({1, 0}, old_ticket);
  EXPECT_EQ(Cut().frontier_us, 0);
  Survey({1, 0});
  const Milestone milestone = Cut();
  EXPECT_EQ(milestone.frontier_us, 100);
  EXPECT_FALSE(milestone.settles);
}

TEST_F(SequencerTest, SettlesAfterASnapshotUnderConstantTraffic) {
  CatchUp();
  Read(0, 0, 1, true);
  EXPECT_FALSE(Cut().settles);
  EXPECT_TRUE(sequencer_.survey_request().is_urgent);
  Survey({1, 2});
  Read(1, 0, 2);
  Survey({5, 9});
  EXPECT_FALSE(Cut().settles);
  Read(1, 1, 3);
  const Milestone milestone = Cut();
  EXPECT_TRUE(milestone.settles);
  EXPECT_EQ(milestone.records_left, 11);
}

TEST_F(SequencerTest, EndsObservedBeforeASnapshotsLastRowDoNotSettle) {
  Survey({1});
  Read(0, 0, 1, true);
  EXPECT_FALSE(Cut().settles);
  Survey({1, 1});
  EXPECT_FALSE(Cut().settles);
  Read(1, 0, 1);
  EXPECT_TRUE(Cut().settles);
}

TEST_F(SequencerTest, AGapAtTheEndIsClosedByTheSource) {
  Survey({3});
  Read(0, 1, 5);
  EXPECT_FALSE(Cut().settles);
  sequencer_.NoteReached({"t", 0, 3});
  EXPECT_TRUE(Cut().settles);
  EXPECT_EQ(batch_.progress()[0].next_offset, 3);
}

TEST_F(SequencerTest, AStoredOffsetCountsOnlyOnceTheSourceConfirmsIt) {
  const std::vector<PartitionProgress> stored = {{"t", 0, 7, 99, 40}};
  sequencer_ = Sequencer({.partitions = stored});
  EXPECT_TRUE(sequencer_.HasRead({.topic = "t", .offset = 6}));
  EXPECT_FALSE(sequencer_.HasRead({.topic = "t", .offset = 7}));
  EXPECT_FALSE(sequencer_.HasRead({.offset = kNoOffset}));
  Survey({7});
  EXPECT_FALSE(Cut().settles);
  sequencer_.NoteReached({"t", 0, 7});
  EXPECT_TRUE(Cut().settles);
  EXPECT_EQ(sequencer_.Find("t", 0)->last_record_hash, 99);
}

TEST_F(SequencerTest, KeepsTheHashOfTheLastRecordOnly) {
  const Record first{.topic = "t", .offset = 0, .payload = "a"};
  const Record second{.topic = "t", .offset = 1, .payload = "b"};
  for (const Record& record : {first, second}) sequencer_.NoteRecord(record, 0, false);
  for (const Record& record : {second, first}) sequencer_.NoteHash(record);
  Cut();
  EXPECT_EQ(batch_.progress()[0].last_record_hash, HashRecord(second));
  EXPECT_NE(HashRecord(first), HashRecord(second));
}

TEST_F(SequencerTest, TheEndOfTheInputIsTheEndOfEveryPartition) {
  Read(0, 0, 10);
  sequencer_.NoteRecord({.offset = kNoOffset}, 20, false);
  EXPECT_EQ(Cut().frontier_us, 0);
  EXPECT_EQ(batch_.progress().size(), 1);
  sequencer_.NoteEndOfInput();
  const Milestone milestone = Cut();
  EXPECT_EQ(milestone.frontier_us, 20);
  EXPECT_TRUE(milestone.settles);
}

}  // namespace
}  // namespace viewkeeper
