#include <gmock/gmock.h>

#include "tests/unit/shard/depot.h"

namespace viewkeeper {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Parcel(int id, const std::string& order) {
  return fmt::format(R"({{"id":{},"order_id":{},"weight":1}})", id, order);
}

std::string Heartbeat(const std::string& truncated = "null") { return R"({"id":1,"truncated":)" + truncated + "}"; }

// The shard of partition 1, which has the orders 1, 4, 7 and so on.
class ShardGuardTest : public testing::Test {
 protected:
  void Start(const std::string& select) {
    schema_ = DepotSchema("CREATE MATERIALIZED VIEW v AS " + select + ";");
    engine_ = EngineInMemory(*schema_);
    decoder_.emplace(schema_->tables(),
                     DecodeOptions{.shard = std::make_shared<const ShardScope>(DepotScope(*schema_, 1))});
  }
  void SetUp() override { Start("SELECT id FROM parcels"); }

  // Each event is a later transaction than the last, unless it has a position.
  Result<Decoded> Send(Event event, std::string_view topic = "shop") {
    event.sent_us = ++clock_;
    if (event.lsn == 0)
      event.time_us = static_cast<int64_t>(event.transaction = event.lsn = static_cast<uint64_t>(clock_));
    if (event.op != 'r') event.previous_commit = event.lsn - 1;
    event.run = run_;
    const std::string json = event.Json();
    Record record = RecordOf(event, json, topic == "shop" ? 1 : 0, clock_);
    record.topic = topic;
    ChangeBatch batch(schema_->tables());
    Result<Decoded> decoded = decoder_->Decode(record, batch);
    engine_->Apply(batch).OrThrow();
    engine_->Settle().OrThrow();
    engine_->Commit().OrThrow();
    return decoded;
  }
  Result<Decoded> SendHeartbeat(const std::string& row) {
    return Send({.table = "viewkeeper_heartbeat", .after = row}, "beats");
  }
  void SendSnapshotRow(int id, uint64_t lsn) {
    Send({.op = 'r',
          .table = "parcels",
          .after = Parcel(id, "1"),
          .snapshot = "true",
          .time_us = static_cast<int64_t>(lsn),
          .transaction = lsn,
          .lsn = lsn})
        .OrThrow();
  }
  std::string Refusal(const Event& event, std::string_view topic = "shop") {
    const Result<Decoded> decoded = Send(event, topic);
    return decoded.ok() ? "" : decoded.error().ToString();
  }
  Lines Rows() const { return RowsOfView(*engine_, "v"); }

  std::optional<Schema> schema_;
  std::unique_ptr<Engine> engine_;
  std::optional<Decoder> decoder_;
  std::string run_ = "first";
  int64_t clock_ = 1000;
};

TEST_F(ShardGuardTest, ARecordInTheWrongPlaceIsRefused) {
  EXPECT_EQ(Refusal({.table = "parcels", .after = Parcel(1, "4")}), "");
  EXPECT_THAT(Refusal({.table = "parcels", .after = Parcel(2, "5")}),
              testing::AllOf(HasSubstr("topic shop partition 1 offset"), HasSubstr("belongs in partition 2 of 3")));
  EXPECT_THAT(Refusal({.op = 'd', .table = "parcels", .before = Parcel(1, "3")}), HasSubstr("belongs in partition 0"));
  EXPECT_THAT(Refusal({.op = 'd', .table = "parcels", .before = R"({"id":1})"}), HasSubstr("REPLICA IDENTITY FULL"));
  EXPECT_THAT(Refusal({.table = "parcels", .after = Parcel(3, "4")}, "other"), HasSubstr("is outside shop"));
  EXPECT_THAT(Refusal({.table = "carriers", .after = R"({"id":1,"rank":1})"}),
              HasSubstr("needs all of public.carriers"));
  EXPECT_THAT(Rows(), ElementsAre("1"));
}

TEST_F(ShardGuardTest, AMoveBetweenPartitionsMustComeAsADeleteAndAnInsert) {
  EXPECT_EQ(Refusal({.op = 'u', .table = "parcels", .before = Parcel(1, "4"), .after = Parcel(1, "7")}), "");
  EXPECT_THAT(Refusal({.op = 'u', .table = "parcels", .before = Parcel(2, "5"), .after = Parcel(2, "7")}),
              HasSubstr("has moved here from partition 2"));
  EXPECT_THAT(Refusal({.op = 'u', .table = "parcels", .after = Parcel(2, "7")}), HasSubstr("lacks the old row"));
  EXPECT_EQ(Refusal({.op = 'd', .table = "parcels", .before = Parcel(1, "7")}), "");
  EXPECT_THAT(Rows(), ElementsAre());
}

TEST_F(ShardGuardTest, ARowWithoutAnOrderIsRefusedOnlyIfAViewShowsIt) {
  EXPECT_THAT(Refusal({.table = "parcels", .after = Parcel(1, "null")}), HasSubstr("belongs to no shard"));
  Start("SELECT p.id FROM parcels p JOIN orders o ON o.id = p.order_id");
  EXPECT_EQ(Refusal({.table = "parcels", .after = Parcel(1, "null")}), "");
}

TEST_F(ShardGuardTest, AnAnnouncedTruncateRemovesOnlyTheOlderRows) {
  Send({.table = "parcels", .after = Parcel(1, "1")}).OrThrow();
  Send({.table = "parcels", .after = Parcel(2, "1"), .time_us = 5000, .transaction = 5000, .lsn = 5000}).OrThrow();
  SendHeartbeat(Heartbeat(R"("public.events")")).OrThrow();
  EXPECT_THAT(Rows(), ElementsAre("1", "2"));
  SendHeartbeat(Heartbeat(R"("public.parcels")")).OrThrow();
  Send({.table = "parcels", .after = Parcel(3, "1"), .time_us = 900, .transaction = 900, .lsn = 900}).OrThrow();
  EXPECT_THAT(Rows(), ElementsAre("2"));
}

TEST_F(ShardGuardTest, OnlyAHeartbeatThatCanAnnounceCounts) {
  EXPECT_FALSE(SendHeartbeat(R"({"id":1})")->is_heartbeat);
  EXPECT_TRUE(SendHeartbeat(Heartbeat())->is_heartbeat);
}

TEST_F(ShardGuardTest, ASnapshotWhoseLastRowIsElsewhereEndsWithTheNextHeartbeat) {
  SendSnapshotRow(1, 10);
  SendSnapshotRow(2, 10);
  EXPECT_TRUE(engine_->status()->incomplete);
  SendHeartbeat(Heartbeat()).OrThrow();
  EXPECT_FALSE(engine_->status()->incomplete);

  run_ = "killed";
  SendSnapshotRow(1, 1003);
  run_ = "third";
  SendSnapshotRow(2, 1004);
  EXPECT_THAT(Rows(), ElementsAre("1", "2"));
  SendHeartbeat(Heartbeat()).OrThrow();
  EXPECT_THAT(Rows(), ElementsAre("2"));
}

}  // namespace
}  // namespace viewkeeper
