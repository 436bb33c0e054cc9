#include "service/cli/trim_heap.h"

#include <fmt/format.h>
#include <jemalloc/jemalloc.h>
#include <unistd.h>

#include <condition_variable>
#include <fstream>
#include <mutex>

namespace viewkeeper {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};

}  // namespace

size_t ResidentBytes() {
  size_t pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  return resident_pages * static_cast<size_t>(getpagesize());
}

std::jthread TrimHeapNear(const MemoryBudget& budget) {
  return std::jthread([bytes_max = budget.total_bytes / 8 * 7](const std::stop_token& stop) {
    const std::string purge = fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL);
    std::mutex mutex;
    std::condition_variable_any stopped;
    for (std::unique_lock lock(mutex); !stopped.wait_for(lock, stop, kPeriod, [&] { return stop.stop_requested(); });) {
      if (ResidentBytes() > bytes_max) mallctl(purge.c_str(), nullptr, nullptr, nullptr, 0);
    }
  });
}

}  // namespace viewkeeper
