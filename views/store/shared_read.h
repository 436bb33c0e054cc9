#pragma once

#include <functional>

#include "views/store/store.h"

namespace viewkeeper {

inline constexpr size_t kKeysInSlice = 32;

// Hands `visit` the values of up to kKeysInSlice keys from number `first` on, and says whether it got to their end.
using SliceReader = std::function<bool(size_t first, ValueVisitor visit)>;

// A second thread starts on the `count` values at once, and the one that visits them reads what is left.
std::unique_ptr<PendingValues> ReadOnTwoThreads(size_t count, SliceReader read);

}  // namespace viewkeeper
