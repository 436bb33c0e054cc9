#include "service/ingest/partition_turns.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace viewkeeper {
namespace {

using Numbers = std::vector<int32_t>;

constexpr int64_t kGroupsCached = 4000;
constexpr int64_t kTurnRecords = PartitionTurns::kTurnLength * kGroupsCached;
constexpr int64_t kEndless = 100 * kTurnRecords;

class PartitionTurnsTest : public testing::Test {
 protected:
  void Survey(const std::vector<int64_t>& ends) {
    viewkeeper::Survey survey{.ticket = 1, .ranges = {{"single", 0, 0, kEndless}}};
    for (size_t i = 0; i < ends.size(); ++i) survey.ranges.push_back({"t", static_cast<int32_t>(i), 0, ends[i]});
    sequencer_.NoteSurvey(survey);
  }

  // Shows it changes until it begins a round, and says whether it did.
  bool Begins(const std::function<uint32_t()>& next_order, bool keeps_to_partitions = true) {
    ChangeBatch batch({});
    for (int batches = 0; batches < 200; ++batches) {
      batch.Clear();
      for (int i = 0; i < 500; ++i) {
        const uint32_t order = next_order();
        const auto partition = static_cast<int32_t>((keeps_to_partitions ? order : random_()) % 4);
        batch.AddEncoded(
            {.header = {.origin = batch.AddOrigin("t", partition, "", "")}, .group = std::to_string(order)});
      }
      if (turns_.Note(batch, groups_cached_, now_)) return true;
    }
    return false;
  }

  std::function<uint32_t()> AnyOf(int64_t orders) {
    return [this, orders] { return static_cast<uint32_t>(random_() % static_cast<uint64_t>(orders)); };
  }

  bool Begins() { return Begins(AnyOf(5 * kGroupsCached)); }

  // Says whether the turn is over.
  bool ReadTo(int32_t partition, int64_t offset) {
    sequencer_.NoteReached({"t", partition, offset});
    return turns_.Note(ChangeBatch({}), groups_cached_, now_);
  }

  Numbers Resting() const {
    Numbers numbers;
    for (const PartitionName& name : turns_.resting()) {
      EXPECT_EQ(name.topic, "t");
      numbers.push_back(name.partition);
    }
    return numbers;
  }

  Sequencer sequencer_{StoreStatus()};
  PartitionTurns turns_{sequencer_, {.total_bytes = 16 << 20}};
  size_t groups_cached_ = kGroupsCached;
  PartitionTurns::Clock::time_point now_;
  std::mt19937 random_{1};
};

TEST_F(PartitionTurnsTest, EachPartitionHasOneTurnInARound) {
  Survey({kEndless, kEndless, kEndless});
  ASSERT_TRUE(Begins());
  EXPECT_EQ(Resting(), (Numbers{1, 2}));
  EXPECT_FALSE(ReadTo(0, kTurnRecords - 1));
  EXPECT_TRUE(ReadTo(0, kTurnRecords));
  EXPECT_EQ(Resting(), (Numbers{0, 2}));
  EXPECT_TRUE(ReadTo(1, kTurnRecords));
  EXPECT_EQ(Resting(), (Numbers{0, 1}));
  EXPECT_TRUE(ReadTo(2, kTurnRecords));
  EXPECT_EQ(Resting(), Numbers{});
  EXPECT_FALSE(Begins(AnyOf(kGroupsCached / 2)));
  EXPECT_TRUE(Begins());
}

TEST_F(PartitionTurnsTest, ManyPartitionsShareTheTurns) {
  Survey(std::vector(6, kEndless));
  ASSERT_TRUE(Begins());
  EXPECT_EQ(Resting(), (Numbers{1, 2, 3, 5}));
  EXPECT_FALSE(ReadTo(0, kTurnRecords));
  EXPECT_TRUE(ReadTo(4, kTurnRecords / 2));
  EXPECT_EQ(Resting(), (Numbers{0, 2, 3, 4}));
}

TEST_F(PartitionTurnsTest, APartitionNearItsEndIsAlwaysRead) {
  Survey({kTurnRecords / 2, 10, kEndless, kEndless});
  ASSERT_TRUE(Begins());
  EXPECT_EQ(Resting(), (Numbers{2, 3}));
  EXPECT_TRUE(ReadTo(0, kTurnRecords / 2));
  EXPECT_EQ(Resting(), Numbers{3});
}

TEST_F(PartitionTurnsTest, ATurnThatYieldsNothingIsCutShort) {
  Survey({kEndless, kEndless});
  ASSERT_TRUE(Begins());
  now_ += 10 * PartitionTurns::kPatience;
  EXPECT_FALSE(ReadTo(0, 1));
  now_ += PartitionTurns::kPatience / 2;
  EXPECT_FALSE(ReadTo(0, 1));
  now_ += PartitionTurns::kPatience / 2;
  EXPECT_TRUE(ReadTo(0, 1));
  EXPECT_EQ(Resting(), Numbers{0});
}

TEST_F(PartitionTurnsTest, ARoundCanBeEnded) {
  Survey({kEndless, kEndless});
  EXPECT_FALSE(turns_.End());
  ASSERT_TRUE(Begins());
  EXPECT_TRUE(turns_.End());
  EXPECT_EQ(Resting(), Numbers{});
}

TEST_F(PartitionTurnsTest, NoneUnlessTwoPartitionsOfATopicAreFarBehind) {
  Survey({kEndless, 10, 10});
  EXPECT_FALSE(Begins());
}

TEST_F(PartitionTurnsTest, NoneWhileTheActiveOrdersFit) {
  Survey({kEndless, kEndless});
  EXPECT_FALSE(Begins(AnyOf(kGroupsCached / 2)));
  groups_cached_ = 0;
  EXPECT_FALSE(Begins());
}

TEST_F(PartitionTurnsTest, NoneIfAShareOfTheOrdersWouldNotFitEither) {
  Survey({kEndless, kEndless});
  EXPECT_FALSE(Begins(AnyOf(200 * kGroupsCached)));
}

TEST_F(PartitionTurnsTest, NoneForOnePassOverAllOrders) {
  Survey({kEndless, kEndless});
  EXPECT_FALSE(Begins([order = 0U]() mutable { return order++; }));
}

TEST_F(PartitionTurnsTest, NoneIfAnOrderIsSpreadOverPartitions) {
  Survey({kEndless, kEndless});
  EXPECT_FALSE(Begins(AnyOf(5 * kGroupsCached), false));
}

}  // namespace
}  // namespace viewkeeper
