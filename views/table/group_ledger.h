#pragma once

#include <absl/container/flat_hash_set.h>

#include <utility>
#include <vector>

#include "views/table/group_format.h"

namespace viewkeeper {

class GroupSpace;
class LargeGroup;

// What all groups in memory share.
struct GroupLedger {
  // What a store spends on a key beyond its value.
  static constexpr int64_t kWriteOverheadBytes = 24;

  Store& store;
  int64_t bytes_read_together_max = 0;  // Groups may hold huge rows.
  int64_t memory_bytes = 0;
  int64_t dirty_bytes = 0;  // What writing the changed groups would hand to the store.
  size_t dirty_groups = 0;
  absl::flat_hash_set<LargeGroup*> large_groups;
  std::vector<GroupSpace*> expecting;
  bool expects_more = false;  // An expected group tells where others are.

  // Accounts for what `edit` does to the chunk, and marks it as changed.
  template <typename Edit>
  void Change(const Chunk& chunk, bool& dirty, Edit&& edit) {
    const auto memory = static_cast<int64_t>(chunk.memory_bytes());
    const int64_t counted =
        std::exchange(dirty, true) ? static_cast<int64_t>(chunk.entries().size()) : -kWriteOverheadBytes;
    edit();
    memory_bytes += static_cast<int64_t>(chunk.memory_bytes()) - memory;
    dirty_bytes += static_cast<int64_t>(chunk.entries().size()) - counted;
  }
};

}  // namespace viewkeeper
