#include "service/ingest/merger.h"

#include <gtest/gtest.h>

#include <array>

#include "service/ingest/commit_order.h"

namespace viewkeeper {
namespace {

using namespace std::chrono_literals;
using Op = ChangeHeader::Op;

ChangeHeader At(int64_t time_s, uint64_t log, int64_t sent, Op op = Op::kUpdate) {
  return {.op = op, .sent_ns = sent, .position = {time_s * 1'000'000, log, log, log}};
}

class MergerTest : public testing::Test {
 protected:
  void Hold(int32_t partition, ChangeHeader header) {
    ChangeBatch& batch = merger_.EmptiedBatch();
    header.origin = batch.AddOrigin("t", partition, "shop", "");
    batch.AddPassedOver(header);
    merger_.Hold({.topic = "t", .partition = partition, .offset = ends_.at(partition)++}, {});
  }

  void AnswerSurvey() {
    merger_.NoteSurvey({sequencer_.survey_request().ticket, {{"t", 0, 0, ends_[0]}, {"t", 1, 0, ends_[1]}}});
  }

  // The partitions of the records that go.
  std::string ReleaseAt(Merger::Clock::duration time) {
    merger_.Tend(Merger::Clock::time_point(time));
    std::string partitions;
    for (ChangeBatch batch({}); merger_.has_chosen() || merger_.Choose();)
      partitions += std::to_string(merger_.Release(batch).record.partition);
    return partitions;
  }

  Sequencer sequencer_{{}};
  Merger merger_{sequencer_, {}, {}, {.wait = 250ms}, true};
  std::array<int64_t, 2> ends_{};
};

TEST(CommitOrder, AFailoverStartsANewLog) {
  ChangeHeader before = At(1, 900, 1);
  ChangeHeader after = At(2, 4, 2);
  before.log = kOutboxLog + 1;
  after.log = kOutboxLog + 2;
  EXPECT_TRUE(CommitsAfter(after, before, true));
  EXPECT_FALSE(CommitsAfter(before, after, true));
}

TEST_F(MergerTest, AnIdlePartitionCostsOnlyTheWait) {
  AnswerSurvey();
  merger_.NoteReached({"t", 1, 0});
  Hold(0, At(1, 1, 1));
  EXPECT_EQ(ReleaseAt(0ms), "");
  AnswerSurvey();
  EXPECT_EQ(ReleaseAt(250ms), "");
  AnswerSurvey();
  EXPECT_EQ(ReleaseAt(250ms), "0");
}

TEST_F(MergerTest, AChangeThatIsOvertakenWithinTheWaitStillGoesFirst) {
  AnswerSurvey();
  merger_.NoteReached({"t", 1, 0});
  Hold(0, At(2, 2, 2));
  EXPECT_EQ(ReleaseAt(0ms), "");
  EXPECT_EQ(ReleaseAt(250ms), "");
  ends_[1] = 1;
  AnswerSurvey();
  EXPECT_EQ(ReleaseAt(260ms), "");
  ends_[1] = 0;
  Hold(1, At(1, 1, 1));
  EXPECT_EQ(ReleaseAt(270ms), "");
  EXPECT_EQ(ReleaseAt(520ms), "");
  AnswerSurvey();
  EXPECT_EQ(ReleaseAt(530ms), "10");
}

TEST_F(MergerTest, OneWrongWitnessDoesNotDecideTheOrder) {
  const std::pair<ChangeHeader, ChangeHeader> earlier_and_later[] = {
      {At(10, 1, 9), At(11, 2, 5)},                  // The earlier one is a repeat.
      {At(11, 1, 9), At(10, 2, 5)},                  // And the two committed side by side.
      {At(50, 1, 5), At(10, 2, 9)},                  // The source's clock was set back.
      {At(10, 9, 5), At(50, 2, 9)},                  // The source was restored.
      {At(10, 1, 9, Op::kSnapshot), At(11, 2, 5)},   // The connector's clock was set back.
      {At(10, 2, 5, Op::kSnapshot), At(11, 1, 9)}};  // The change was written before the snapshot began.
  merger_.NoteEndOfInput();
  for (const auto& [earlier, later] : earlier_and_later) {
    Hold(1, later);
    Hold(0, earlier);
    EXPECT_EQ(ReleaseAt(0ms), "01");
  }
}

}  // namespace
}  // namespace viewkeeper
