#include "views/base/attempt.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <exception>

namespace viewkeeper {
namespace {

constexpr size_t kRowsBetweenLooks = 16;

// In reads that go without an attempt.
constexpr int kFailureCosts = 64;
constexpr int kSuccessPays = 4;
constexpr int kDebtMax = 2 * kFailureCosts;  // Any read may fail by losing its core.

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
  if (debt_ > kDebtMax) {
    --debt_;
    return false;
  }
  const bool is_done = Attempt::Run(time_, work);
  debt_ = is_done ? std::max(debt_ - kSuccessPays, 0) : debt_ + kFailureCosts;
  return is_done;
}

}  // namespace viewkeeper
