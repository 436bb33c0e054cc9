#include "views/store/rocksdb/compaction_pause.h"

#include <utility>

namespace viewkeeper {

CompactionPause::CompactionPause(std::function<void(bool)> set_paused) : set_paused_(std::move(set_paused)) {}

bool CompactionPause::is_on() {
  const std::lock_guard lock(mutex_);
  return until_.has_value();
}

void CompactionPause::Extend(std::chrono::milliseconds time) {
  const std::lock_guard lock(mutex_);
  if (!timer_.joinable()) timer_ = std::jthread([this](const std::stop_token& stop) { EndWhenDue(stop); });
  if (!std::exchange(until_, std::chrono::steady_clock::now() + time)) set_paused_(true);
  changed_.notify_one();
}

void CompactionPause::End() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(until_, std::nullopt)) set_paused_(false);
}

void CompactionPause::EndWhenDue(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return until_.has_value(); })) {
    const std::chrono::steady_clock::time_point due = *until_;
    if (changed_.wait_until(lock, stop, due, [&] { return until_ != due; })) continue;
    if (stop.stop_requested()) return;
    until_.reset();
    set_paused_(false);
  }
}

}  // namespace viewkeeper
