#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>

namespace viewkeeper {

// While it lives, a long computation on this thread calls `check` every few milliseconds, and `check` may throw to end
// it. Without this, one call such as a LIKE of two large texts could outlast any time limit. Only the innermost counts.
// An Attempt is given up at the first check, which comes sooner.
class Interruption {
 public:
  // What `check` refers to must outlive this.
  explicit Interruption(absl::FunctionRef<void()> check);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // Calls the thread's check now, if it has one.
  static void Check();

  // A step is about as dear as looking at one byte. The same work always meets the same checks.
  static void NoteWork(size_t steps) {
    steps_left_ -= static_cast<int64_t>(steps);
    if (steps_left_ < 0) [[unlikely]]
      Check();
  }

 private:
  static constexpr int64_t kStepsBetweenChecks = 1 << 20;
  static inline thread_local constinit int64_t steps_left_ = kStepsBetweenChecks;

  absl::FunctionRef<void()> check_;
  const Interruption* outer_;
};

}  // namespace viewkeeper
