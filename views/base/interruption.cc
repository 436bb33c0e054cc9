#include "views/base/interruption.h"

#include <utility>

#include "views/base/attempt.h"

namespace viewkeeper {
namespace {

constexpr int64_t kStepsInAnAttempt = 1 << 16;

thread_local const Interruption* innermost = nullptr;

}  // namespace

Interruption::Interruption(absl::FunctionRef<void()> check) : check_(check), outer_(std::exchange(innermost, this)) {
  steps_left_ = Attempt::is_running() ? kStepsInAnAttempt : kStepsBetweenChecks;
}

Interruption::~Interruption() { innermost = outer_; }

void Interruption::Check() {
  steps_left_ = kStepsBetweenChecks;
  if (innermost == nullptr) return;
  Attempt::GiveUpIfRunning();
  innermost->check_();
}

}  // namespace viewkeeper
