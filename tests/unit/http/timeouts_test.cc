#include <gtest/gtest.h>

#include <future>

#include "service/access/listener.h"
#include "service/http/conversation.h"
#include "tests/harness/loopback_socket.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

using namespace std::chrono_literals;
using Then = Protocol::Then;

std::chrono::steady_clock::time_point now;

class HttpTimeoutTest : public testing::Test {
 protected:
  // Says whether the connection stays open.
  bool TurnAfter(std::chrono::seconds time, std::string_view arrived = "") {
    now += time;
    output_.clear();
    const Protocol::Step step = conversation_->Turn(input_.append(arrived), output_);
    input_.erase(0, step.consumed);
    EXPECT_LE(step.patience, kRequestArrivalTime);
    return step.then != Then::kClose;
  }

  std::unique_ptr<Engine> engine_ = Engine::Open(Schema::Compile({}, {}).OrThrow(), MakeMemoryStore(), {}).OrThrow();
  Monitor monitor_;
  Site site_{*engine_, monitor_};
  Workers workers_{1};
  Venue venue_{.site = &site_, .workers = workers_, .now = [] { return now; }};
  std::unique_ptr<Protocol> conversation_ = MakeConversation(
      venue_, [] {}, false);
  std::string input_;
  std::string output_;
};

TEST_F(HttpTimeoutTest, EachRequestKeepsTheConnectionForAnotherMinute) {
  for (int request = 0; request < 3; ++request) {
    EXPECT_TRUE(TurnAfter(59s, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    EXPECT_TRUE(output_.starts_with("HTTP/1.1 200"));
  }
  EXPECT_TRUE(TurnAfter(59s));
  EXPECT_FALSE(TurnAfter(2s));
}

TEST_F(HttpTimeoutTest, ARequestThatTricklesInGainsNoTime) {
  EXPECT_TRUE(TurnAfter(30s, "GET /healthz HTTP/1.1\r\n"));
  EXPECT_TRUE(TurnAfter(29s, "Host: localhost\r\n"));
  EXPECT_FALSE(TurnAfter(2s, "Accept: */*\r\n"));
}

TEST_F(HttpTimeoutTest, AnOldClientIsKeptOnlyIfItAsks) {
  EXPECT_TRUE(TurnAfter(0s, "GET /healthz HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"));
  EXPECT_FALSE(TurnAfter(0s, "GET /healthz HTTP/1.0\r\n\r\n"));
}

// The listener keeps the time for HTTP and for PostgreSQL's protocol alike.
class ListenerTimeoutTest : public testing::Test {
 protected:
  using Script = std::function<Protocol::Step(std::string& output)>;

  struct Scripted : Protocol {
    Scripted(Script given, std::promise<void>& signal) : turn(std::move(given)), ended(signal) {}
    ~Scripted() override { ended.set_value(); }
    Step Turn(std::string_view /*input*/, std::string& output) override { return turn(output); }

    Script turn;
    std::promise<void>& ended;
  };

  void Serve(const Script& turn) {
    listener_->Start([this, turn](const Wake&, bool) { return std::make_unique<Scripted>(turn, ended_); });
  }

  std::promise<void> ended_;
  std::unique_ptr<Listener> listener_ = Listener::Open({.address = "127.0.0.1:0", .transfer_time = 1s}).OrThrow();
};

TEST_F(ListenerTimeoutTest, ASilentClientStillGetsItsTurn) {
  Serve([turns = 0](std::string& output) mutable {
    output = ++turns == 1 ? "hello, " : "goodbye";
    return Protocol::Step{.then = turns == 1 ? Then::kWait : Then::kClose, .patience = 1s};
  });
  EXPECT_EQ(LoopbackSocket(listener_->address()).ReadToEnd(), "hello, goodbye");
}

TEST_F(ListenerTimeoutTest, AClientThatTakesNothingIsDropped) {
  Serve([](std::string& output) {
    output.assign(1 << 20, 'x');
    return Protocol::Step{.then = Then::kAgain};
  });
  const LoopbackSocket client(listener_->address());
  EXPECT_EQ(ended_.get_future().wait_for(300s), std::future_status::ready);
}

}  // namespace
}  // namespace viewkeeper
