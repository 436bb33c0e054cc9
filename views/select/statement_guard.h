#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace viewkeeper {

// The memory that all running statements share. Safe to use from any thread.
struct QueryMemory {
  size_t statement_max = 0;
  size_t total_max = 0;
  std::atomic<size_t> taken = 0;
};

// Holds one statement to its time and memory, by throwing.
class StatementGuard {
 public:
  StatementGuard(QueryMemory& memory, const std::atomic<bool>& interrupted)
      : memory_(memory), interrupted_(interrupted) {}
  StatementGuard(const StatementGuard&) = delete;
  StatementGuard& operator=(const StatementGuard&) = delete;
  ~StatementGuard();

  // Counts from now. Zero is no limit.
  void SetTimeout(std::chrono::milliseconds timeout);
  void CheckTime() const;

  // Throws only if `bytes` is positive, and counts them even then.
  void Charge(ptrdiff_t bytes);
  size_t bytes_max() const { return memory_.statement_max; }
  size_t bytes_left() const { return used_ < bytes_max() ? bytes_max() - used_ : 0; }

 private:
  QueryMemory& memory_;
  const std::atomic<bool>& interrupted_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::time_point::max();
  size_t used_ = 0;
  size_t taken_ = 0;  // From the shared memory, in whole lots.
};

}  // namespace viewkeeper
