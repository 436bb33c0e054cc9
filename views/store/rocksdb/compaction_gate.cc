#include "views/store/rocksdb/compaction_gate.h"

namespace viewkeeper {

void CompactionGate::Close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
}

void CompactionGate::Open() {
  const std::lock_guard lock(mutex_);
  is_closed_ = false;
  for (const std::function<void()>& schedule : waiting_) schedule();
  waiting_.clear();
}

void CompactionGate::Schedule(void (*work)(void*), void* argument, Priority priority, void* tag,
                              void (*cancel)(void*)) {
  const auto schedule = [=, this] { target()->Schedule(work, argument, priority, tag, cancel); };
  const std::lock_guard lock(mutex_);
  if (!is_closed_ || priority != Priority::LOW) return schedule();
  waiting_.emplace_back(schedule);
}

}  // namespace viewkeeper
