#pragma once

#include <thread>

#include "views/base/memory_budget.h"

namespace viewkeeper {

size_t ResidentBytes();

// jemalloc keeps freed pages for a second, which is faster but can add a fifth to the budget. Until the thread is
// stopped, it has them given back at once whenever the process comes near that budget.
std::jthread TrimHeapNear(const MemoryBudget& budget);

}  // namespace viewkeeper
