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
    const auto gather = [&](std::span<const Item> some) {
      ledger_.expects_more = false;
      std::ranges::for_each(some, expect);
      return Gather();
    };
    while (!items.empty()) {
      std::span<const Item> far = Take(items, items_far_);
      const size_t misses_tolerated = far.size() / 8;
      size_t misses = far.size() > kItemsNear ? gather(far) : 0;
      if (misses > 0 && ledger_.expects_more) gather(far);
      while (!far.empty()) {
        const std::span<const Item> near = Take(far, kItemsNear);
        if (near.size() > 1) misses += gather(near);
        std::ranges::for_each(near, work);
      }
      items_far_ = misses > misses_tolerated ? kItemsFarMax : kItemsNear;
    }
  }
  // Brings in the groups that are expected, and returns how many were not in memory.
  size_t Gather();

  // Writes the changed groups, and commits the store.
  void Commit();

 private:
  // The processor's first cache holds the groups of a few items. The store is read faster for many at once.
  static constexpr size_t kItemsNear = 48;
  static constexpr size_t kItemsFarMax = 4096;
  static constexpr double kUsualDirtyShare = 0.75;

  template <typename Item>
  static std::span<const Item> Take(std::span<const Item>& items, size_t most) {
    const std::span<const Item> taken = items.first(std::min(most, items.size()));
    items = items.subspan(taken.size());
    return taken;
  }

  void FitToPiece(double pieces);
  void WriteOut();
  void Spill();
  void Shrink();
  bool Evict();
  size_t DirtyMemory() const;

  GroupLedger ledger_;
  MemoryBudget budget_;
  bool spilled_ = false;
  // Of a piece, for the changed groups. The views and the feed that follow from them need the rest.
  double dirty_share_ = kUsualDirtyShare;
  size_t items_far_ = kItemsNear;
  std::map<SpaceId, GroupSpace> spaces_;
};

}  // namespace viewkeeper
