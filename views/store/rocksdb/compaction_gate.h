#pragma once

#include <rocksdb/env.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace viewkeeper {

// Keeps new compactions from starting while it is closed. Those under way go on, and so do flushes.
class CompactionGate final : public rocksdb::EnvWrapper {
 public:
  explicit CompactionGate(std::unique_ptr<rocksdb::Env> environment) : EnvWrapper(std::move(environment)) {}

  // Requires: it is opened again before anything waits for a compaction, as closing the database does.
  void Close();
  void Open();

  const char* Name() const override { return "CompactionGate"; }
  void Schedule(void (*work)(void*), void* argument, Priority priority, void* tag, void (*cancel)(void*)) override;

 private:
  std::mutex mutex_;
  bool is_closed_ = false;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace viewkeeper
