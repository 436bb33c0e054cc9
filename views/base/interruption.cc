#include "views/base/interruption.h"

#include <utility>

namespace viewkeeper {
namespace {

thread_local const Interruption* innermost = nullptr;

}  // namespace

Interruption::Interruption(absl::FunctionRef<void()> check) : check_(check), outer_(std::exchange(innermost, this)) {
  steps_left_ = kStepsBetweenChecks;
}

Interruption::~Interruption() { innermost = outer_; }

void Interruption::Check() {
  steps_left_ = kStepsBetweenChecks;
  if (innermost != nullptr) innermost->check_();
}

}  // namespace viewkeeper
