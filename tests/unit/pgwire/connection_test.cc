#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>

#include "service/metrics/monitor.h"
#include "tests/unit/pgwire/client.h"
#include "views/engine/engine.h"
#include "views/store/open_store.h"

namespace viewkeeper::pgwire {
namespace {

using namespace std::chrono_literals;
using Cases = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view kGreeting = "R(0) S K Z(I)";
constexpr const char* kThreeRows = "SELECT g FROM generate_series(1, 3) g";
constexpr const char* kEndless =
    "SELECT repeat('x', 1000) FROM generate_series(1, 10000) a, generate_series(1, 10000) b";

std::unique_ptr<Engine> OpenEngine() {
  const SchemaFile file{"schema.sql", "CREATE TABLE t (id int PRIMARY KEY); CREATE MATERIALIZED VIEW v AS TABLE t"};
  return Engine::Open(Schema::Compile({file}, {}).OrThrow(), MakeMemoryStore(), {}).OrThrow();
}

class ConnectionTest : public testing::Test {
 protected:
  ConnectionTest() {
    site_.now = [this] { return now_; };
  }

  std::unique_ptr<Client> LoggedIn() {
    auto client = std::make_unique<Client>(site_);
    EXPECT_EQ(client->Send(Startup()), kGreeting);
    return client;
  }

  // Each case is sent whole on a new connection.
  void Expect(const Cases& cases) {
    for (const auto& [sent, expected] : cases) {
      EXPECT_EQ(LoggedIn()->Send(sent, static_cast<int>(std::ranges::count(expected, 'Z'))), expected);
    }
  }

  Monitor monitor_;
  std::unique_ptr<Engine> engine_ = OpenEngine();
  std::unique_ptr<SqlService> service_ = SqlService::Open(*engine_, monitor_, {}).OrThrow();
  Moment now_;
  const PgLimits limits_{.connections_max = 500, .idle_time = 60s, .transaction_time = 100s};
  Site site_{*service_, {}, limits_, monitor_.pg_activity()};
};

TEST_F(ConnectionTest, StartsUp) {
  for (const auto& [sent, expected] : Cases{
           {Startup({"application_name", "a b"}), "R(0) S(a b) K Z(I)"},
           {Startup({"options", R"( -c work-mem=1 )", "options", "x"}), "E(FATAL,42601) closed"},
           {Startup({"options", R"(-cTimeZone=UTC  -c application_name=a\ b)"}), "R(0) S(a b) K Z(I)"},
           {Startup({"options", "--application-name=x"}), "R(0) S(x) K Z(I)"},
           {Startup({"_pq_.x", "1"}, 3 << 16 | 2), R"(v(\000\003\000\000\000\000\000\001_pq_.x\000) R(0) S K Z(I))"},
           {Startup({"TimeZone", "Nowhere"}), "R(0) E(FATAL,22023) closed"},
           {Startup({"database", "shop"}), "R(0) E(FATAL,3D000) closed"},
           {Startup({"user", ""}), "E(FATAL,28000) closed"},
           {Startup({"replication", "database"}), "E(FATAL,0A000) closed"},
           {Startup({}, 2 << 16), "E(FATAL,0A000) closed"},
           {Untyped(Int32(3 << 16) + "user"), "E(FATAL,08P01) closed"},
           {Int32(3), "E(FATAL,08P01) closed"},
           {"GET / HTTP/1.1\r\n", "E(FATAL,08P01) closed"},
       }) {
    EXPECT_EQ(Client(site_).Send(sent), expected);
  }
  EXPECT_EQ(Client(site_, true).Send(Startup()), "R(0) E(FATAL,53300) closed");
}

TEST_F(ConnectionTest, DeclinesEncryptionThatItLacks) {
  Client client(site_);
  EXPECT_EQ(client.Turn(Untyped(Int32(80877104))), "N");
  EXPECT_EQ(client.Turn(Untyped(Int32(80877103))), "N");
  EXPECT_EQ(client.Send(Startup()), kGreeting);
}

TEST_F(ConnectionTest, RunsNothingBeforeThePassword) {
  Site guarded(*service_, {.user = "ann", .password = Secret("pencil")}, limits_, monitor_.pg_activity());
  EXPECT_EQ(Client(guarded).Send(Startup() + Query("SELECT 1")), "R(10) E(FATAL,08P01) closed");
  EXPECT_EQ(Client(guarded).Send(Startup() + Message('p', String("pencil"))), "R(10) E(FATAL,08P01) closed");
}

TEST_F(ConnectionTest, AnswersSimpleQueries) {
  Expect({
      {Query("SELECT 1 AS a, NULL::text AS b"), "T(a:23,b:25) D(1,NULL) C(SELECT 1) Z(I)"},
      {Query(" ; -- nothing"), "I Z(I)"},
      {Query("SELECT id FROM v; SELECT 2 AS b;"), "T(id:23) C(SELECT 0) T(b:23) D(2) C(SELECT 1) Z(I)"},
      {Query("SELECT 'é' AS a; SELECT nope; SELECT 3"), R"(T(a:25) D(\xc3\xa9) C(SELECT 1) E(42703,25) Z(I))"},
      {Query("BEGIN") + Query("SELECT nope") + Query("SELECT 1") + Query("COMMIT"),
       "C(BEGIN) Z(T) E(42703,8) Z(E) E(25P02) Z(E) C(ROLLBACK) Z(I)"},
      {Query("COMMIT"), "N(25P01) C(COMMIT) Z(I)"},
      {Query("SET application_name = 'x'"), "C(SET) S(x) Z(I)"},
      {Query("SELECT '\xff'"), "E(22021) Z(I)"},
      {Message('Q', "SELECT 1"), "E(08P01) Z(I)"},
      {Message('F') + Message('d', "x") + Message('c') + Sync(), "E(0A000) Z(I) Z(I)"},
      {Query("") + Message('?'), "I Z(I) E(FATAL,08P01) closed"},
      {Query("") + Message('X') + Query(""), "I Z(I) closed"},
  });
}

TEST_F(ConnectionTest, AnswersExtendedQueries) {
  const std::string two = Parse("s", "SELECT $1::int AS a, $2::text AS b");
  const std::string three = Parse("", kThreeRows);
  Expect({
      {two + Describe('S', "s") + Bind("", "s", {"1", "x"}, {1, 0}) + Describe('P', "") + Execute("") + Sync(),
       R"(1 t(23,25) T(a:23,b:25) 2 T(a:23b,b:25) D(\x00\x00\x00\x01,x) C(SELECT 1) Z(I))"},
      {Parse("", "") + Bind("", "") + Describe('P', "") + Execute("") + Sync(), "1 2 n I Z(I)"},
      {three + Bind("p", "") + Bind("q", "", {}, {1}) + Execute("p", 2) + Execute("q", 1) + Execute("p", 2) + Sync(),
       R"(1 2 2 D(1) D(2) s D(\x00\x00\x00\x01) s D(3) C(SELECT 1) Z(I))"},
      {three + Bind("p", "") + Execute("p", 1) + Sync() + Execute("p") + Sync(), "1 2 D(1) s Z(I) E(34000) Z(I)"},
      {Query("BEGIN") + three + Bind("p", "") + Execute("p", 2) + Sync() + Execute("p") + Sync(),
       "C(BEGIN) Z(T) 1 2 D(1) D(2) s Z(T) D(3) C(SELECT 1) Z(T)"},
      {three + Bind("p", "") + Close('P', "p") + Close('S', "never") + Execute("p") + Sync(), "1 2 3 3 E(34000) Z(I)"},
      {two + Close('S', "s") + Bind("", "s") + Sync(), "1 3 E(26000) Z(I)"},
      {two + two + Sync(), "1 E(42P05) Z(I)"},
      {two + Bind("", "s", {"1"}) + Sync(), "1 E(08P01) Z(I)"},
      {two + Bind("", "s", {"1", "x"}, {0, 0, 0}) + Sync(), "1 E(08P01) Z(I)"},
      {two + Bind("", "s", {"1", "x"}, {2}) + Sync(), "1 E(22023) Z(I)"},
      {two + Bind("", "s", {"x", "x"}) + Execute("") + Query("SELECT 1") + Sync() + Bind("", "s", {"2", ""}) + Sync(),
       "1 E(22P02) Z(I) 2 Z(I)"},
      {Query("BEGIN") + Describe('?', "") + Sync(), "C(BEGIN) Z(T) E(08P01) Z(E)"},
  });
}

TEST_F(ConnectionTest, AnswersWithoutASyncAndAcrossAnySplitOfTheInput) {
  const auto client = LoggedIn();
  EXPECT_EQ(client->Send(Parse("s", kThreeRows) + Sync()), "1 Z(I)");
  std::string told;
  for (const char byte : Bind("", "s") + Describe('P', "") + Message('H')) told += client->Send({byte}, 0);
  EXPECT_EQ(told, "2T(g:23)");
}

TEST_F(ConnectionTest, RefusesWhatIsTooLargeAndGoesOn) {
  const std::string padding(Conversation::kMessageBytesMax, ' ');
  std::string numbers = "{0";
  for (int i = 0; i < 200; ++i) numbers += ",1e100000";
  Expect({
      {Query(padding) + Query(""), "E(54000) Z(I) I Z(I)"},
      {Parse("", padding) + Bind("", "", {padding}) + Execute("") + Sync(), "E(54000) Z(I)"},
      {Parse(std::string(2000, 'n'), "") + Sync(), "E(42622) Z(I)"},
      {Parse("", "SELECT $1::numeric[]") + Bind("", "", {numbers + "}"}) + Sync(), "1 E(54000) Z(I)"},
  });
}

TEST_F(ConnectionTest, LimitsStatementsAndPortals) {
  std::string statements;
  std::string portals = Parse("", "SELECT 1");
  for (int i = 0; i < 20'000; ++i) {
    statements += Parse(std::to_string(i), "SELECT 1");
    portals += Bind(std::to_string(i), "");
  }
  for (const std::string& flood : {statements, portals}) {
    const std::string told = LoggedIn()->Send(flood + Sync());
    EXPECT_EQ(told.substr(told.size() - 13), "E(54000) Z(I)");
  }
}

TEST_F(ConnectionTest, SurvivesDamagedMessages) {
  const std::string intact = Parse("s", "SELECT $1::int[]") + Bind("p", "s", {"{1}"}, {1}) + Describe('P', "p") +
                             Execute("p", 1) + Close('S', "s") + Sync();
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    std::string damaged = intact;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    LoggedIn()->Send(damaged, 0);
  }
  EXPECT_EQ(LoggedIn()->Send(intact).substr(0, 3), "1 2");
  EXPECT_EQ(monitor_.pg_activity().sessions_open, 0);
}

TEST_F(ConnectionTest, AClientThatDoesNotReadHoldsBackOnlyItself) {
  const auto slow = LoggedIn();
  EXPECT_EQ(slow->Turn(Query(kEndless)), "");
  slow->AwaitWake();
  EXPECT_EQ(LoggedIn()->Send(Query(kThreeRows)), "T(g:23) D(1) D(2) D(3) C(SELECT 3) Z(I)");
  const size_t waiting = slow->Turn().size();
  EXPECT_GE(waiting, Outbox::kFullBytes);
  EXPECT_LT(waiting, 2 * Outbox::kFullBytes);
}

TEST_F(ConnectionTest, APipelineLeavesTheThreadToOthersWhenItsTimeIsUp) {
  const auto client = LoggedIn();
  std::string syncs;
  for (int i = 0; i < 100; ++i) syncs += Sync();
  EXPECT_EQ(std::ranges::count(client->Turn(syncs), 'Z'), 100);
  site_.now = [this] { return now_ += 1ms; };
  const int answered = static_cast<int>(std::ranges::count(client->Turn(syncs), 'Z'));
  EXPECT_LT(answered, 10);
  EXPECT_EQ(std::ranges::count(client->Send("", 100 - answered), 'Z'), 100 - answered);
}

TEST_F(ConnectionTest, NothingGoesOnRunningForAClientThatHasLeft) {
  // Leaving the scope waits for every thread, wherever its client's leaving caught it.
  Site site(*service_, {}, limits_, monitor_.pg_activity());
  for (int i = 0; i < 50; ++i) {
    Client client(site);
    ASSERT_EQ(client.Send(Startup({"statement_timeout", "0"})), kGreeting);
    client.Turn(Query("SELECT 1; SELECT 2; SELECT pg_sleep(100000); SELECT pg_sleep(100000)"));
    std::this_thread::sleep_for(i * 10us);
  }
}

TEST_F(ConnectionTest, CancelsOnlyWithTheRightKey) {
  const auto client = LoggedIn();
  client->Turn(Query(kEndless));
  client->AwaitWake();
  const auto cancel = [&](const std::string& key) { return Client(site_, true).Send(Untyped(Int32(80877102) + key)); };
  std::string wrong = client->cancel_key;
  wrong.back() ^= 1;
  EXPECT_EQ(cancel(wrong), " closed");
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(client->Turn().ends_with("xxx"));
    client->AwaitWake();
  }
  EXPECT_EQ(cancel(client->cancel_key), " closed");
  EXPECT_TRUE(client->Send("").ends_with("E(57014) Z(I)"));
  EXPECT_EQ(client->Send(Query(kThreeRows)), "T(g:23) D(1) D(2) D(3) C(SELECT 3) Z(I)");
}

TEST_F(ConnectionTest, EndsWhatIdlesButOnlyInATransactionOrALogin) {
  const auto resting = LoggedIn();
  const auto in_block = LoggedIn();
  const auto unsynced = LoggedIn();
  Client silent(site_);
  in_block->Send(Query("BEGIN"));
  unsynced->Send(Parse("", kThreeRows) + Sync());
  unsynced->Send(Bind("", ""), 0);
  now_ += 59s;
  EXPECT_EQ(in_block->Turn(), "");
  EXPECT_EQ(in_block->step.patience, 1s);
  now_ += 1s;
  EXPECT_EQ(in_block->Send(""), "E(FATAL,25P03) closed");
  EXPECT_EQ(unsynced->Send(""), "E(FATAL,25P03) closed");
  EXPECT_EQ(silent.Send(""), "E(FATAL,57014) closed");
  EXPECT_EQ(resting->Turn(), "");
}

TEST_F(ConnectionTest, EndsALongTransactionHoweverBusy) {
  const auto client = LoggedIn();
  client->Send(Query("BEGIN"));
  now_ += 50s;
  EXPECT_EQ(client->Send(Query("COMMIT; BEGIN")), "C(COMMIT) C(BEGIN) Z(T)");
  now_ += 50s;
  EXPECT_EQ(client->Send(Query("")), "I Z(T)");
  now_ += 50s;
  EXPECT_EQ(client->Send(""), "E(FATAL,25P04) closed");
}

}  // namespace
}  // namespace viewkeeper::pgwire
