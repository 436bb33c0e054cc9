#pragma once

#include "views/store/store.h"

namespace viewkeeper {

inline constexpr size_t kKeysInSlice = 32;

// Hands `visit` the values of up to kKeysInSlice keys from number `first` on, and says whether it got to their end.
using SliceReader = absl::FunctionRef<bool(size_t first, ValueVisitor visit)>;

// Visits `count` values in order, on this thread, while a second one reads some of them.
void ReadOnTwoThreads(size_t count, SliceReader read, ValueVisitor visit);

}  // namespace viewkeeper
