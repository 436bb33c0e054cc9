#include "views/base/attempt.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <exception>

namespace viewkeeper {
namespace {

constexpr size_t kRowsBetweenLooks = 16;
constexpr int kPauseMax = 64;

struct GivenUp : std::exception {};

}  // namespace

bool Attempt::Run(std::chrono::microseconds time, absl::FunctionRef<void()> work) {
  Attempt attempt(std::chrono::steady_clock::now() + time);
  running_ = &attempt;
  const absl::Cleanup end = [] { running_ = nullptr; };
  try {
    work();
    return true;
  } catch (const GivenUp&) {
    return false;
  }
}

void Attempt::GiveUpIfRunning() {
  if (is_running()) throw GivenUp();
}

void Attempt::Spend(size_t bytes) {
  bytes_ += bytes;
  if (bytes_ > kBytesMax || (++rows_ % kRowsBetweenLooks == 0 && std::chrono::steady_clock::now() >= end_))
    throw GivenUp();
}

bool Attempts::Try(absl::FunctionRef<void()> work) {
  if (pause_left_ > 0) {
    --pause_left_;
    return false;
  }
  const bool is_done = Attempt::Run(time_, work);
  pause_left_ = is_done ? 0 : next_pause_;
  next_pause_ = is_done ? 0 : std::clamp(2 * next_pause_, 1, kPauseMax);
  return is_done;
}

}  // namespace viewkeeper
