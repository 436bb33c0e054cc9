#include "views/store/rocksdb/compaction_delay.h"

#include <utility>

namespace viewkeeper {

CompactionDelay::CompactionDelay(std::function<void(bool)> on_change) : on_change_(std::move(on_change)) {}

void CompactionDelay::Extend(std::chrono::milliseconds time) {
  const std::lock_guard lock(mutex_);
  if (!timer_.joinable()) timer_ = std::jthread([this](const std::stop_token& stop) { EndWhenDue(stop); });
  until_ = std::chrono::steady_clock::now() + time;
  if (!std::exchange(is_on_, true)) on_change_(true);
  changed_.notify_one();
}

void CompactionDelay::EndWhenDue(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return is_on_; })) {
    const std::chrono::steady_clock::time_point due = until_;
    if (changed_.wait_until(lock, stop, due, [&] { return until_ != due; })) continue;
    if (stop.stop_requested()) return;
    is_on_ = false;
    on_change_(false);
  }
}

}  // namespace viewkeeper
