// A list gives the same response whether its attempt succeeds or is given up.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <semaphore>

#include "service/http/conversation.h"
#include "service/metrics/freshness.h"
#include "tests/unit/session/shop.h"

namespace viewkeeper {
namespace {

using namespace std::chrono_literals;

struct Exchange {
  std::string response;  // Without the freshness header.
  bool took_one_turn = false;
};

class HttpAttempt : public testing::Test {
 protected:
  ~HttpAttempt() override { workers_.Stop(); }

  Exchange Get(const std::string& target, const std::string& accept, std::chrono::microseconds time) {
    const auto wakes = std::make_shared<std::counting_semaphore<>>(0);
    venue_.attempt_time = time;
    const auto conversation = MakeConversation(
        venue_, [wakes] { wakes->release(); }, false);
    std::string input = fmt::format("GET /v1/views/{} HTTP/1.0\r\nAccept: {}\r\n\r\n", target, accept);
    Exchange exchange;
    for (int turn = 0;; ++turn) {
      std::string output;
      const Protocol::Step step = conversation->Turn(input, output);
      input.erase(0, step.consumed);
      exchange.response += output;
      exchange.took_one_turn = turn == 0;
      if (step.then == Protocol::Then::kClose) break;
      if (step.then == Protocol::Then::kWait && !wakes->try_acquire_for(1min)) throw std::runtime_error("no answer");
    }
    if (const size_t start = exchange.response.find(kFreshnessHeader); start != std::string::npos)
      exchange.response.erase(start, exchange.response.find('\n', start) - start);
    return exchange;
  }

  ServedShop shop_{10000};
  Site site_{shop_.engine(), shop_.monitor()};
  Workers workers_{1};
  Venue venue_{.site = &site_, .workers = workers_};
};

TEST_F(HttpAttempt, AnswersShortListsAtOnceAndLeavesTheRestToAWorker) {
  struct List {
    std::string target;
    int rows;
    bool is_short;
  };
  const List lists[] = {
      {"sales/rows?id=gt.50&limit=20", 20, true},
      {"sales/rows?client=eq.1&parcels=eq.2&select=id&limit=30", 30, true},
      {"sales/rows?id=in.(9,8,7,6,5,4,3,2,1,99999)", 9, true},
      {"statuses/rows?limit=50", 50, true},
      {"sales/rows?limit=10000", 10000, false},
      {"sales/rows?id=lt.30&note=match.r.[1-3]$", 3, false},
      {"sales/rows?id=lt.30&note=like.*1", 3, true},
      {fmt::format("sales/rows?id=in.({})", fmt::join(std::vector(3000, 7), ",")), 1, false},
  };
  for (const char* accept : {"application/json", "application/x-ndjson"}) {
    for (const List& list : lists) {
      SCOPED_TRACE(list.target.substr(0, 100) + " as " + accept);
      const Exchange patient = Get(list.target, accept, 1h);
      const Exchange hasty = Get(list.target, accept, 0us);
      EXPECT_TRUE(patient.response.starts_with("HTTP/1.1 200"));
      EXPECT_EQ(std::ranges::count(patient.response, '{'), list.rows);
      EXPECT_EQ(patient.response, hasty.response);
      EXPECT_EQ(patient.took_one_turn, list.is_short);
      EXPECT_FALSE(hasty.took_one_turn);
    }
  }
}

TEST_F(HttpAttempt, AnswersFaultsAsAWorkerDoes) {
  EXPECT_TRUE(Get("shares/rows", "*/*", 1h).response.starts_with("HTTP/1.1 500"));
  EXPECT_TRUE(Get("sales/rows?id=gt.x", "*/*", 1h).response.starts_with("HTTP/1.1 400"));
  EXPECT_TRUE(Get("nothing/rows", "*/*", 1h).response.starts_with("HTTP/1.1 404"));
}

}  // namespace
}  // namespace viewkeeper
