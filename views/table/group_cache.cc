#include "views/table/group_cache.h"

#include <algorithm>

namespace viewkeeper {

bool GroupCache::IsFull() const {
  // The views that follow from the changed rows need room too.
  return spilled_ || static_cast<size_t>(ledger_.dirty_bytes) > budget_.write_piece_bytes() / 4 * 3 ||
         DirtyMemory() > budget_.row_cache_bytes() / 2;
}

// Changed groups cannot be evicted. Their chunks have up to a quarter of spare room.
size_t GroupCache::DirtyMemory() const {
  return static_cast<size_t>(ledger_.dirty_bytes) / 4 * 5 + ledger_.dirty_groups * (sizeof(Group) + 64);
}

void GroupCache::WriteOut() {
  for (auto& [id, space] : spaces_) space.WriteOut();
  ledger_.dirty_bytes = 0;
  ledger_.dirty_groups = 0;
}

void GroupCache::Commit() {
  WriteOut();
  ledger_.store.Commit().OrThrow();
  spilled_ = false;
  Relieve();
}

void GroupCache::Shrink() {
  if (DirtyMemory() > budget_.row_cache_bytes() / 16 * 11) {
    WriteOut();
    ledger_.store.Flush().OrThrow();
    spilled_ = true;
  }
  std::vector<std::pair<uint64_t, size_t>> uses;
  for (const auto& [id, space] : spaces_)
    space.VisitUses([&](uint64_t used, size_t bytes) { uses.emplace_back(used, bytes); });
  std::ranges::sort(uses);
  // Going well below the limit spreads the cost of this pass over many groups.
  const auto target = static_cast<int64_t>(budget_.row_cache_bytes() / 4 * 3);
  int64_t memory = ledger_.memory_bytes;
  uint64_t time = 0;
  for (auto use = uses.begin(); use != uses.end() && memory > target; ++use) {
    memory -= static_cast<int64_t>(use->second);
    time = use->first + 1;
  }
  for (auto& [id, space] : spaces_) space.Evict(time);
}

}  // namespace viewkeeper
