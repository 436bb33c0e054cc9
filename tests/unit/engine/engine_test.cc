#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "tests/harness/replica.h"
#include "views/engine/schema_change.h"
#include "views/maintain/meta.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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
  std::string Start(const std::string& schema, const SchemaOptions& options = {}, const EngineOptions& engine = {}) {
    const Status status = Catch([&] {
      replica.Start(Schema::Compile({{"schema.sql", schema}}, options).OrThrow(), engine);
    });
    return status.ok() ? "" : status.error().sqlstate + " " + status.error().message;
  }

  std::string Check(const std::string& schema, const SchemaOptions& options) {
    return DescribeChange(*replica.store().Snapshot().OrThrow(),
                          Schema::Compile({{"schema.sql", schema}}, options).OrThrow(), false);
  }

  void Rebuild() {
    do {
      replica.engine().RebuildSome().OrThrow();
      replica.engine().Commit().OrThrow();
    } while (replica.engine().AwaitsRebuilding());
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

// Each case gives a line of what `check --data` says, and a view with its rows once the change is done.
TEST_F(EngineTest, FollowsAChangeThatNeedsOnlyWhatIsStored) {
  const std::string tokyo = "CREATE MATERIALIZED VIEW at AS SELECT id, timestamptz '2027-01-01Z'::text FROM orders";
  const std::tuple<std::string, SchemaOptions, std::string, std::string, Lines> cases[] = {
      {kOrders + kItems + kOpen, {}, "view notes: dropped", "open", {"1|new"}},
      {kOrders + kItems + kOpen, {}, "until --forget-columns: id, order_id, note", "open", {"1|new"}},
      {Edited("VIEW notes", "VIEW remarks"), {}, "view remarks: new, built locally", "remarks", {"1|secret"}},
      {kSchema, {}, "view open: kept", "notes", {"1|secret"}},
      {Edited("'done'", "'new'"), {}, "view open: changed, rebuilt locally", "open", {}},
      {kSchema + "CREATE INDEX ON notes (note)", {}, "view notes: unchanged, rebuilt locally", "notes", {"1|secret"}},
      {Edited("REFERENCES orders", "NOT NULL"), {}, "table public.items: regrouped locally", "notes", {"1|secret"}},
      {kSchema + tokyo,
       {.conventions = Conventions::Make("Asia/Tokyo", "pt-BR").OrThrow()},
       "view notes: changed",
       "at",
       {"1|2027-01-01 09:00:00+09"}},
      {Edited("(id int PRIMARY KEY, status", "(id bigint PRIMARY KEY, status"), {}, "restart", "open", {"1|new"}},
  };
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", order);
  Send(1, 'c', "items", item);
  for (const auto& [schema, options, line, view, rows] : cases) {
    EXPECT_THAT(Check(schema, options), HasSubstr(line));
    ASSERT_EQ(Start(schema, options), "") << schema;
    Rebuild();
    EXPECT_EQ(replica.Dump(view), rows) << schema;
    EXPECT_THAT(Check(schema, options), HasSubstr("nothing needs to be rebuilt"));
  }
}

TEST_F(EngineTest, RefusesAChangeThatNeedsABootstrapAndKeepsItsData) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", order);
  const std::string more = "CREATE TABLE more (id int PRIMARY KEY); CREATE MATERIALIZED VIEW m AS SELECT id FROM more";
  const std::tuple<std::string, SchemaOptions, std::string> cases[] = {
      {Edited("o.status FROM", "o.unread FROM"), {}, "the column public.orders.unread was never stored"},
      {kSchema, {.keep_columns = {"orders.unread"}}, "the column public.orders.unread was never stored"},
      {kSchema + more, {}, "the table public.more was never stored"},
      {Edited("status text", "status varchar(9)"), {}, "the column public.orders.status was stored as text"},
      {Edited("PRIMARY KEY, order_id int", ", order_id int PRIMARY KEY"), {}, "public.items was stored under another"},
  };
  for (const auto& [schema, options, lack] : cases) {
    EXPECT_THAT(Check(schema, options), HasSubstr("needs bootstrap: " + lack));
    EXPECT_THAT(Start(schema, options), HasSubstr("55000 the new schema needs a bootstrap: " + lack));
  }
  ASSERT_EQ(Start(kSchema), "");
  EXPECT_EQ(replica.Dump("open"), Lines{"1|new"});
}

TEST_F(EngineTest, AColumnThatWasNeverStoredIsUnknownUntilItIsLoaded) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", order);
  Send(1, 'c', "items", item);
  const std::string schema = "CREATE TABLE a (id int PRIMARY KEY); CREATE MATERIALIZED VIEW b AS SELECT id FROM a;" +
                             Edited("o.status FROM", "o.unread IS NULL FROM");
  ASSERT_EQ(Start(schema, {}, {.assume_complete = true, .will_load = true}), "");
  replica.engine().BeginLoad({.time_us = TimeOf(2), .xmax = 2}, false).OrThrow();
  ASSERT_EQ(Start(schema, {}, {.assume_complete = true}), "");
  EXPECT_THAT(replica.Dump("open"), ElementsAre(HasSubstr("the column was never stored")));
  EXPECT_EQ(replica.Dump("notes"), Lines{"1|secret"});
  EXPECT_TRUE(replica.engine().status()->incomplete);

  replica.engine().BeginLoad({.time_us = TimeOf(3), .xmax = 3}, false).OrThrow();
  replica.Add({.op = 'r', .table = "a", .after = R"({"id":7})"}, 0, kNoOffset);
  replica.Add({.op = 'r', .table = "orders", .after = R"({"id":1,"status":"new","unread":"x"})"}, 0, kNoOffset);
  replica.Add({.op = 'r', .table = "items", .after = item}, 0, kNoOffset);
  replica.Apply();
  replica.engine().FinishLoad().OrThrow();
  Rebuild();
  EXPECT_EQ(replica.Dump("open"), Lines{"1|f"});
  EXPECT_EQ(replica.Dump("b"), Lines{"7"});
  EXPECT_EQ(replica.Dump("notes"), Lines{"1|secret"});
  EXPECT_FALSE(replica.engine().status()->incomplete);
}

TEST_F(EngineTest, RetentionMayLoosenUntilItHasDroppedRowsAndTightenAlways) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", order);
  Send(1, 'c', "items", item);
  Send(1, 'c', "orders", R"({"id":2,"status":"paid"})");
  const auto retain = [&](std::vector<std::string> rules) {
    std::string error = Start(kSchema, {.retain = std::move(rules)});
    if (error.empty()) Rebuild();
    return error;
  };
  ASSERT_EQ(retain({"orders=status <> 'new'"}), "");
  EXPECT_EQ(replica.Dump("open"), Lines{"2|paid"});
  ASSERT_EQ(retain({}), "");
  EXPECT_EQ(replica.Dump("notes"), Lines{"1|secret"});

  ASSERT_EQ(retain({"orders=status <> 'new'"}), "");
  replica.engine().Settle().OrThrow();
  replica.engine().Commit().OrThrow();
  EXPECT_FALSE(StoreHolds("secret"));
  EXPECT_THAT(retain({}), HasSubstr("retention has dropped rows of public.items"));
  EXPECT_THAT(retain({"orders=status <> 'paid'"}), HasSubstr("retention has dropped rows"));
  ASSERT_EQ(retain({"orders=id <> 2 AND status <> 'new'"}), "");
  EXPECT_EQ(replica.Dump("open"), Lines());
}

TEST_F(EngineTest, ForgettingAColumnErasesItAndReleasesChangesThatWaitForIt) {
  ASSERT_EQ(Start(kSchema), "");
  Send(1, 'c', "orders", order);
  Send(1, 'c', "items", item);
  Send(2, 'u', "items", fmt::format(R"({{"id":2,"order_id":1,"note":{}}})", kPlaceholderJson));
  ASSERT_EQ(replica.engine().status()->changes_waiting, 1);
  ASSERT_EQ(Start(Edited(", i.note", ""), {}, {.forgets_columns = true}), "");
  Rebuild();
  EXPECT_EQ(replica.Dump("notes"), (Lines{"1", "2"}));
  EXPECT_EQ(replica.engine().status()->changes_waiting, 0);
  EXPECT_FALSE(StoreHolds("secret"));
  EXPECT_THAT(Start(kSchema), HasSubstr("public.items.note was never stored"));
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
