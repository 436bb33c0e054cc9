#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <thread>

#include "service/access/listener.h"
#include "tests/harness/loopback_socket.h"

namespace viewkeeper {
namespace {

std::vector<int> AllowedProcessors() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof(set), &set);
  std::vector<int> processors;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &set)) processors.push_back(processor);
  }
  return processors;
}

void KeepThreadOn(int processor) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(processor, &set);
  ASSERT_EQ(sched_setaffinity(0, sizeof(set), &set), 0);
}

// Answers each byte with the number of its network thread. Thread 0 is kept on one processor, and the rest on another.
struct ThreadTeller : Protocol {
  ThreadTeller(const std::vector<int>& allowed, std::atomic<int>& seen) : processors(allowed), threads(seen) {}

  Step Turn(std::string_view input, std::string& output) override {
    thread_local int number = -1;
    if (number < 0) {
      number = threads++;
      KeepThreadOn(processors[std::min(number, 1)]);
    }
    output.assign(input.size(), static_cast<char>(number));
    return {.consumed = input.size(), .patience = std::chrono::minutes(5)};
  }

  const std::vector<int>& processors;
  std::atomic<int>& threads;
};

TEST(Listener, MovesConnectionsToTheirClientsCoreButNotAllOfThem) {
  const std::vector<int> processors = AllowedProcessors();
  if (processors.size() < 2) GTEST_SKIP() << "needs two processors";
  std::atomic<int> threads = 0;
  const std::unique_ptr<Listener> listener = Listener::Open({.address = "127.0.0.1:0"}).OrThrow();
  listener->Start([&](const Wake&, bool) { return std::make_unique<ThreadTeller>(processors, threads); });

  constexpr int kConnections = 12;  // Any number of network threads shares them evenly at first.
  std::map<char, int> served;
  std::thread([&] {
    KeepThreadOn(processors[0]);
    std::deque<LoopbackSocket> sockets;
    for (int i = 0; i < kConnections; ++i) sockets.emplace_back(listener->address());
    for (int round = 0; round < 600; ++round) {
      served.clear();
      for (const LoopbackSocket& socket : sockets) {
        socket.Send("?");
        ++served[socket.ReadByte()];
      }
    }
  }).join();
  EXPECT_EQ(served[0], kConnections / threads + 1);
}

}  // namespace
}  // namespace viewkeeper
