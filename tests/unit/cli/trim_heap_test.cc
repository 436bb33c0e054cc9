#include "service/cli/trim_heap.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace viewkeeper {
namespace {

// jemalloc gives pages back only as it is used, so by itself it would keep these for good.
TEST(TrimHeapNear, GivesBackFreedPagesOverTheBudget) {
  constexpr size_t kBlockBytes = 64 << 10;
  const MemoryBudget budget{.total_bytes = ResidentBytes() + (size_t{64} << 20)};
  std::vector<std::string> blocks(2048, std::string(kBlockBytes, 'x'));
  blocks.clear();
  ASSERT_GT(ResidentBytes(), budget.total_bytes);
  const std::jthread trimmer = TrimHeapNear(budget);
  for (int wait = 0; wait < 6000 && ResidentBytes() > budget.total_bytes; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_LT(ResidentBytes(), budget.total_bytes);
}

}  // namespace
}  // namespace viewkeeper
