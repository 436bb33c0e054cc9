#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace viewkeeper {

// A pause that ends by itself once nobody extends it.
class CompactionPause {
 public:
  // `set_paused` is called at each start and end, on any thread, but never twice at once. It does not throw.
  explicit CompactionPause(std::function<void(bool)> set_paused);

  bool is_on();
  // Starts the pause if need be, and makes it last for `time` from now.
  void Extend(std::chrono::milliseconds time);
  void End();

 private:
  void EndWhenDue(const std::stop_token& stop);

  const std::function<void(bool)> set_paused_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<std::chrono::steady_clock::time_point> until_;
  std::jthread timer_;  // Last, so that it is stopped first.
};

}  // namespace viewkeeper
