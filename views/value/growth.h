#pragma once

#include "views/base/arena_limit.h"
#include "views/value/faults.h"

namespace viewkeeper {

// For a value, or the means to make one, that grows outside any Arena and may be far larger than what it is made from.
// Throws past kValueBytesMax, and past the ArenaLimit.
inline void CheckGrowth(size_t bytes) {
  constexpr size_t kUncheckedBytes = 32 << 10;
  if (bytes <= kUncheckedBytes) return;
  CheckValueSize(bytes);
  ArenaLimit::Check(bytes);
}

}  // namespace viewkeeper
