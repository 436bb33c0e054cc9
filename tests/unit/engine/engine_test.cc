#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "tests/harness/replica.h"
#include "views/engine/stored_catalog.h"
#include "views/maintain/meta.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

const std::string kOrders = "CREATE TABLE orders (id int PRIMARY KEY, status text, unread text);\n";
const std::string kItems = "CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders, note text);\n";
const std::string kOpen =
    "CREATE MATERIALIZED VIEW open AS SELECT o.id, o.status FROM orders o WHERE o.status <> 'done';\n";
const std::string kNotes =
    "CREATE MATERIALIZED VIEW notes AS SELECT i.id, i.note FROM orders o JOIN items i ON i.order_id = o.id;\n";
const std::string kSchema = kOrders + kItems + kOpen + kNotes;

std::string Edited(const std::string& old_text, const std::string& new_text) {
  EXPECT_NE(kSchema.find(old_text), std::string::npos) << old_text;
  return absl::StrReplaceAll(kSchema, {{old_text, new_text}});
}

class EngineTest : public testing::Test {
 protected:
  // The error, if any.
  std::string Start(const std::string& schema, const SchemaOptions& options = {}) {
    const Status status = Catch([&] {
      replica.Start(Schema::Compile({{"schema.sql", schema}}, options).OrThrow(), {});
    });
    return status.ok() ? "" : status.error().sqlstate + " " + status.error().message;
  }

  static int64_t TimeOf(int64_t day) { return (20'000 + day) * kMicrosPerDay; }

  // Says whether the event was news. An earlier day makes it a late one.
  bool Send(int64_t day, char op, const std::string& table, const std::string& row,
            const std::string& connector = "shop") {
    const auto position = static_cast<uint64_t>(day);
    Event event{.op = op,
                .table = table,
                .connector = connector,
                .time_us = TimeOf(day),
                .transaction = position,
                .previous_commit = position,
                .lsn = position,
                .sent_us = TimeOf(day)};
    (op == 'd' ? event.before : event.after) = row;
    replica.Add(event, 0, offset++);
    const bool is_news = replica.Apply().applied > 0;
    replica.engine().Commit().OrThrow();
    return is_news;
  }

  // Tidying does a little at each commit.
  void Reach(int64_t day, const std::string& connector = "shop") {
    Send(day, 'u', "viewkeeper_heartbeat", "{}", connector);
    replica.engine().AdvanceFrontier(TimeOf(day));
    for (int i = 0; i < 5; ++i) replica.engine().Commit().OrThrow();
  }

  bool StoreHolds(std::string_view text) {
    const std::unique_ptr<StoreReader> reader = replica.store().Snapshot().OrThrow();
    for (const auto cursor = reader->Scan({}, Direction::kForward); cursor->Next().OrThrow();) {
      if (cursor->value().find(text) != std::string_view::npos) return true;
    }
    return false;
  }

  const std::string order = R"({"id":1,"status":"new"})";
  const std::string item = R"({"id":1,"order_id":1,"note":"secret"})";
  Replica replica{std::nullopt};
  int64_t offset = 0;
};

TEST_F(EngineTest, GoesOnUnderASchemaThatMeansTheSame) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", order);
  int64_t day = 1;
  for (const std::string& schema :
       {"-- A comment.\r\n" + Edited("SELECT", "/* Another. */ select\r\n"),
        absl::StrReplaceAll(kSchema, {{" o.", " x."}, {"orders o", "orders x"}}), kOrders + kItems + kNotes + kOpen,
        kNotes + kOpen + kItems + kOrders, Edited(", unread text", ""),
        Edited("(id int PRIMARY", "(added date, id int PRIMARY"), "CREATE TABLE a (id int PRIMARY KEY);" + kSchema}) {
    ASSERT_EQ(Start(schema), "") << schema;
    const std::string note = std::to_string(++day);
    Send(day, 'u', "items", R"({"id":1,"order_id":1,"note":")" + note + "\"}");
    EXPECT_EQ(replica.Dump("open"), Lines{"1|new"}) << schema;
    EXPECT_EQ(replica.Dump("notes"), Lines{"1|" + note}) << schema;
  }
}

TEST_F(EngineTest, RefusesAnotherSchemaAndKeepsItsData) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", order);
  const std::tuple<std::string, SchemaOptions, std::string> cases[] = {
      {kOrders + kItems + kOpen, {}, "it has the view notes, which the schema lacks"},
      {kSchema + "CREATE MATERIALIZED VIEW more AS SELECT id FROM orders", {}, "it lacks the view more"},
      {Edited("status text", "status varchar(9)"), {}, "its view open has other columns"},
      {Edited("'done'", "'paid'"), {}, "its view open has another query, key or index"},
      {Edited(" JOIN", " LEFT JOIN"), {}, "its view notes has another query, key or index"},
      {kSchema + "CREATE INDEX ON open (status)", {}, "its view open has another query, key or index"},
      {kSchema, {.conventions = Conventions::Make("Asia/Tokyo", "").OrThrow()}, "its time zone is UTC"},
      {kSchema, {.keep_columns = {"orders.unread"}}, "its keep-columns or retain differ"},
      {kSchema, {.retain = {"orders=status <> 'done'"}}, "its keep-columns or retain differ"},
  };
  for (const auto& [schema, options, difference] : cases) {
    const std::string error = Start(schema, options);
    EXPECT_TRUE(error.starts_with("55000 the data folder was made for another schema: " + difference))
        << error << "\nexpected " << difference;
  }
  ASSERT_EQ(Start(kSchema), "");
  EXPECT_EQ(replica.Dump("open"), Lines{"1|new"});
}

TEST_F(EngineTest, RefusesKeysSortedByAnotherIcu) {
  const SchemaOptions options{.conventions = Conventions::Make("UTC", "pt-BR").OrThrow()};
  ASSERT_EQ(Start(kSchema, options), "");
  ASSERT_EQ(Start(kSchema, options), "");
  WriteMeta(replica.store(), Meta::kCollations, std::map<std::string, std::string>{{"pt-BR", "1.0"}});
  replica.store().Commit().OrThrow();
  EXPECT_TRUE(
      Start(kSchema, options).starts_with("55000 the data folder is sorted by version 1.0 of the collation pt-BR"));
}

TEST_F(EngineTest, RefusesANewerFormat) {
  ASSERT_EQ(Start(kSchema), "");
  WriteMeta(replica.store(), Meta::kFormat, kStoreFormat + 1);
  replica.store().Commit().OrThrow();
  EXPECT_EQ(Start(kSchema), fmt::format("55000 the data folder has format {}, and this release reads format {}",
                                        kStoreFormat + 1, kStoreFormat));
  EXPECT_FALSE(ViewReader::Open(replica.store().Snapshot().OrThrow()).ok());
}

// Orders are stored by their key and items by their order, so their deleted rows lie in different places.
TEST_F(EngineTest, ForgetsDeletedRowsAfterAWeek) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", R"({"id":2,"status":"new"})");
  Send(2, 'd', "orders", order);
  Send(2, 'd', "items", item);
  Reach(2);
  Reach(9);
  EXPECT_FALSE(Send(1, 'c', "orders", order));
  EXPECT_FALSE(Send(1, 'c', "items", item));
  Reach(10);
  EXPECT_FALSE(Send(1, 'c', "orders", R"({"id":2,"status":"new"})"));
  EXPECT_TRUE(Send(1, 'c', "orders", order));
  EXPECT_TRUE(Send(1, 'c', "items", item));
}

TEST_F(EngineTest, RemembersDeletedRowsWhileTheirConnectorIsDown) {
  ASSERT_EQ(Start(kSchema), "");
  Send(2, 'd', "orders", order);
  Reach(2);
  Reach(30, "depot");
  EXPECT_FALSE(Send(1, 'c', "orders", order));
}

TEST_F(EngineTest, DropsTheValuesOfAKeyChangeAfterADay) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "items", item);
  Send(2, 'd', "items", item);  // With no headers, it cannot be told from half a key change.
  Reach(2);
  EXPECT_TRUE(StoreHolds("secret"));
  Reach(4);
  EXPECT_FALSE(StoreHolds("secret"));
}

TEST_F(EngineTest, DoesNotWaitForAValueOfARowThatRetentionDroppedLongAgo) {
  ASSERT_EQ(Start(kSchema, {.retain = {"orders=status <> 'new'"}}), "");
  Send(1, 'c', "orders", order);
  Send(1, 'c', "items", item);
  replica.engine().Settle().OrThrow();
  Reach(1);
  Reach(30);
  Send(31, 'u', "items", fmt::format(R"({{"id":1,"order_id":1,"note":{}}})", kPlaceholderJson));
  EXPECT_EQ(replica.engine().status()->changes_waiting, 0);
  EXPECT_EQ(replica.Dump("notes"), Lines());
}

}  // namespace
}  // namespace viewkeeper
