#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <cstddef>

namespace viewkeeper {

// Handing a short read to another thread costs more than the read, and only running it tells whether it is short. So it
// is first attempted on the caller's thread, and given up if it goes on. An attempt is ended by an exception that is no
// Failure, so its work must change nothing that a second run would notice.
class Attempt {
 public:
  static constexpr std::chrono::microseconds kUsualTime{200};
  static constexpr size_t kBytesMax = 256 << 10;  // Read, or made. One large value could outlast the time.

  // Returns false if `work` was given up.
  static bool Run(std::chrono::microseconds time, absl::FunctionRef<void()> work);

  // These do nothing unless this thread is in Run().
  static void GiveUpIfRunning();
  static void NoteRow(size_t bytes) {
    if (running_ != nullptr) running_->Spend(bytes);
  }

  static bool is_running() { return running_ != nullptr; }

 private:
  explicit Attempt(std::chrono::steady_clock::time_point end) : end_(end) {}

  void Spend(size_t bytes);

  static inline thread_local constinit Attempt* running_ = nullptr;

  std::chrono::steady_clock::time_point end_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

// One client's attempts. One failure wastes what many successes save, so they pause unless nearly all succeed.
class Attempts {
 public:
  explicit Attempts(std::chrono::microseconds time) : time_(time) {}

  // Returns false if `work` was given up, or not begun.
  bool Try(absl::FunctionRef<void()> work);

 private:
  std::chrono::microseconds time_;
  int debt_ = 0;  // From failures. Each later read pays off some.
};

}  // namespace viewkeeper
