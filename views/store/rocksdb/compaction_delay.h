#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace viewkeeper {

// A number of tables for compactions to wait for, which goes back to 0 once nobody sets it.
class CompactionDelay {
 public:
  // `on_change` is called on any thread, but never twice at once. It does not throw.
  explicit CompactionDelay(std::function<void(int tables)> on_change);

  // It lasts for `time` from now.
  void Set(int tables, std::chrono::milliseconds time);

 private:
  void EndWhenDue(const std::stop_token& stop);

  const std::function<void(int)> on_change_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int tables_ = 0;
  std::chrono::steady_clock::time_point until_;
  std::jthread timer_;  // Last, so that it is stopped first.
};

}  // namespace viewkeeper
