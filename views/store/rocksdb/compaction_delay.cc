#include "views/store/rocksdb/compaction_delay.h"

#include <utility>

namespace viewkeeper {

CompactionDelay::CompactionDelay(std::function<void(int)> on_change) : on_change_(std::move(on_change)) {}

void CompactionDelay::Set(int tables, std::chrono::milliseconds time) {
  const std::lock_guard lock(mutex_);
  if (!timer_.joinable()) timer_ = std::jthread([this](const std::stop_token& stop) { EndWhenDue(stop); });
  until_ = std::chrono::steady_clock::now() + time;
  if (std::exchange(tables_, tables) != tables) on_change_(tables);
  changed_.notify_one();
}

void CompactionDelay::EndWhenDue(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return tables_ != 0; })) {
    const std::chrono::steady_clock::time_point due = until_;
    if (changed_.wait_until(lock, stop, due, [&] { return until_ != due; })) continue;
    if (stop.stop_requested()) return;
    tables_ = 0;
    on_change_(0);
  }
}

}  // namespace viewkeeper
