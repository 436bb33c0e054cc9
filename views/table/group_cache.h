#pragma once

#include <algorithm>
#include <map>
#include <span>

#include "views/base/memory_budget.h"
#include "views/table/group_space.h"

namespace viewkeeper {

// All groups in memory, under one budget. Writer thread only. Storage faults are thrown.
class GroupCache {
 public:
  GroupCache(Store& store, const MemoryBudget& budget) : ledger_{store}, budget_(budget) {}

  GroupSpace& Space(SpaceId id) { return spaces_.try_emplace(id, ledger_, id).first->second; }
  Store& store() const { return ledger_.store; }

  bool has_writes() const { return spilled_ || ledger_.dirty_groups > 0; }
  // Whether so much has changed that a commit would no longer be one piece.
  bool IsFull() const;

  // Stays within the budget, by writing changes to the open transaction if need be. Call it only where no Group, and no
  // key or value from one, is held.
  void Relieve() {
    if (static_cast<size_t>(ledger_.memory_bytes) > budget_.row_cache_bytes()) Shrink();
  }

  // Does `work` for each item in turn. A little earlier, `expect` names the item's groups with GroupSpace::Expect(), so
  // that the waits for the store and for memory overlap.
  template <typename Item>
  void WorkThrough(std::span<const Item> items, auto&& expect, auto&& work) {
    constexpr size_t kItemsAhead = 64;
    for (size_t first = 0; first < items.size(); first += kItemsAhead) {
      const std::span<const Item> window = items.subspan(first, std::min(kItemsAhead, items.size() - first));
      if (window.size() > 1) std::ranges::for_each(window, expect);
      Gather();
      std::ranges::for_each(window, work);
    }
  }
  // Brings in the groups that are expected.
  void Gather();

  // Writes the changed groups, and commits the store.
  void Commit();

 private:
  void WriteOut();
  void Spill();
  void Shrink();
  bool Evict();
  size_t DirtyMemory() const;

  GroupLedger ledger_;
  MemoryBudget budget_;
  bool spilled_ = false;
  std::map<SpaceId, GroupSpace> spaces_;
};

}  // namespace viewkeeper
