#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace viewkeeper {

// A delay that ends by itself once nobody extends it.
class CompactionDelay {
 public:
  // `on_change` is called at each start and end, on any thread, but never twice at once. It does not throw.
  explicit CompactionDelay(std::function<void(bool is_on)> on_change);

  // Starts the delay if need be, and makes it last for `time` from now.
  void Extend(std::chrono::milliseconds time);

 private:
  void EndWhenDue(const std::stop_token& stop);

  const std::function<void(bool)> on_change_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_on_ = false;
  std::chrono::steady_clock::time_point until_;
  std::jthread timer_;  // Last, so that it is stopped first.
};

}  // namespace viewkeeper
