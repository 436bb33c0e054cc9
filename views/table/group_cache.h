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
    while (!items.empty()) {
      const std::span<const Item> window = items.first(std::min(items_ahead_, items.size()));
      items = items.subspan(window.size());
      if (window.size() > 1) {
        std::ranges::for_each(window, expect);
        Gather(window.size());
      }
      std::ranges::for_each(window, work);
    }
  }
  // Brings in the groups that are expected for so many items.
  void Gather(size_t items);

  // Writes the changed groups, and commits the store.
  void Commit();

 private:
  // As many as the processor's first cache holds, or far more while the store has to be read.
  static constexpr size_t kItemsAheadMin = 64;
  static constexpr size_t kItemsAheadMax = 4096;

  void WriteOut();
  void Spill();
  void Shrink();
  bool Evict();
  size_t DirtyMemory() const;

  GroupLedger ledger_;
  MemoryBudget budget_;
  bool spilled_ = false;
  size_t items_ahead_ = kItemsAheadMin;
  std::map<SpaceId, GroupSpace> spaces_;
};

}  // namespace viewkeeper
