// A SELECT gives the same answer whether its attempt succeeds, is given up, or is never made.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "tests/unit/pgwire/client.h"
#include "tests/unit/session/shop.h"

namespace viewkeeper::pgwire {
namespace {

using namespace std::chrono_literals;

constexpr int kOrders = 6000;

class Server {
 public:
  explicit Server(std::chrono::microseconds time) : shop(kOrders, {.limits = {.attempt_time = time}}) {}

  // A new client has no failed attempts behind it.
  std::unique_ptr<Client> Connect() {
    auto client = std::make_unique<Client>(site_);
    client->Send(Startup());
    return client;
  }

  // Requires: its plan is cached.
  bool AnswersInOneTurn(const std::string& messages) { return Connect()->Turn(messages).ends_with(Message('Z', "I")); }

  ServedShop shop;

 private:
  PgActivity activity_;
  Site site_{shop.service(), {}, {.connections_max = 100, .idle_time = 1h, .transaction_time = 1h}, activity_};
};

std::string Extended(const std::string& sql, const std::vector<std::string>& values, int rows = 0) {
  return Parse("", sql) + Bind("", "", values) + Describe('P', "") + Execute("", rows) + Sync();
}

TEST(SqlAttempt, AnswersShortReadsAtOnceAndLeavesTheRestToAThread) {
  Server patient(1h);
  Server hasty(0us);
  const std::vector<std::pair<std::string, bool>> cases = {
      {Query("SELECT * FROM sales WHERE id > 50 ORDER BY id LIMIT 20"), true},
      {Query("SELECT id FROM sales WHERE client = 1 AND parcels = 2 LIMIT 30"), true},
      {Query("SELECT note FROM sales WHERE id BETWEEN 5 AND 40 ORDER BY note DESC"), true},
      {Query("SELECT note FROM sales WHERE id IN (3, 1, 99999)"), true},
      {Query("SELECT status FROM statuses LIMIT 50"), true},
      {Query("SELECT name FROM shares"), true},
      {Extended("SELECT id FROM sales WHERE id = ANY ($1)", {"{9,8,7,6,5,4,3,2,1}"}), true},
      {Extended("SELECT id FROM sales WHERE id > $1 ORDER BY id LIMIT $2", {"7", "25"}), true},
      {Query("SELECT upper(note), row_to_json(s) FROM sales s WHERE id = 4"), true},
      {Query("SELECT count(*), sum(total) FROM sales WHERE id < 40"), true},
      {Query("SELECT name FROM sales JOIN people p ON p.id = client WHERE sales.id < 9 ORDER BY 1"), true},
      {Query("SELECT EXISTS (SELECT FROM sales WHERE id = 4)"), true},
      {Query("SELECT * FROM sales"), false},
      {Query("SELECT length(repeat(note, 100000)) FROM sales WHERE id = 4"), false},
      {Query("SELECT repeat(note, 2000) LIKE '%' || repeat(note, 300) || 'x' FROM sales WHERE id = 4"), false},
      {Query("SELECT relname FROM pg_class ORDER BY 1 LIMIT 1"), false},
      {Extended("SELECT * FROM sales WHERE id > $1", {"7"}), false},
      {Extended("SELECT id FROM sales WHERE id < $1", {"30"}, 2), false},
      {Extended("SELECT id FROM sales WHERE id = ANY ($1)",
                {fmt::format("{{{}}}", fmt::join(std::vector(3000, 7), ","))}),
       false},
      {Query("SELECT id FROM sales WHERE id < 9 AND note ~ '[1-3]'"), false},
      {Query("SELECT id, pg_sleep(0) FROM sales WHERE id < 3"), false},
  };
  for (const auto& [messages, is_short] : cases) {
    SCOPED_TRACE(messages.substr(0, 100));
    // Compiling is a thread's work, and what follows it in a simple query is too.
    const std::string answer = patient.Connect()->Send(messages);
    EXPECT_TRUE(answer.starts_with("T(") || answer.starts_with("1 2 T(")) << answer;
    for (Server* server : {&patient, &hasty, &hasty}) EXPECT_EQ(server->Connect()->Send(messages), answer);
    EXPECT_EQ(patient.AnswersInOneTurn(messages), is_short);
  }
  EXPECT_FALSE(hasty.AnswersInOneTurn(cases[0].first));
}

TEST(SqlAttempt, AGivenUpReadKeepsItsTransactionAndTheAnswersBeforeIt) {
  Server server(0us);
  const std::string tail = Extended("SELECT id FROM sales WHERE id > $1", {std::to_string(kOrders - 10)});
  const std::string rows =
      "1 2 T(id:23) D(5991) D(5992) D(5993) D(5994) D(5995) D(5996) D(5997) D(5998) D(5999) D(6000)";
  const auto client = server.Connect();
  client->Send(Query("BEGIN ISOLATION LEVEL REPEATABLE READ"));
  EXPECT_EQ(client->Send(tail), rows + " C(SELECT 10) Z(T)");
  server.shop.Insert("orders", R"({"id": 6001, "client": 1, "status": "OPEN", "parcels": 1})");
  server.shop.Commit();
  EXPECT_EQ(client->Send(tail + Query("COMMIT") + tail, 3),
            fmt::format("{0} C(SELECT 10) Z(T) C(COMMIT) Z(I) {0} D(6001) C(SELECT 11) Z(I)", rows));
}

TEST(SqlAttempt, ASettingIsChangedOnlyOnce) {
  Server server(0us);
  const std::string append = Query(
      "SELECT set_config('application_name', current_setting('application_name') || 'x', false) FROM sales WHERE id < "
      "21");
  for (int run = 0; run < 2; ++run)
    EXPECT_TRUE(server.Connect()->Send(append).ends_with(fmt::format("S({}) Z(I)", std::string(20, 'x'))));
}

TEST(SqlAttempt, APortalThatHasBegunIsNotRunAgain) {
  Server server(1h);
  const std::string start = Parse("", "SELECT id FROM sales WHERE id < 4") + Bind("", "");
  EXPECT_EQ(server.Connect()->Send(start + Execute("", 1) + Execute("") + Execute("") + Sync()),
            "1 2 D(1) s D(2) D(3) C(SELECT 2) C(SELECT 0) Z(I)");
  EXPECT_EQ(server.Connect()->Send(start + Execute("") + Execute("") + Sync()),
            "1 2 D(1) D(2) D(3) C(SELECT 3) C(SELECT 0) Z(I)");
}

}  // namespace
}  // namespace viewkeeper::pgwire
