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
  GroupCache(Store& store, const MemoryBudget& budget)
      : ledger_{store, static_cast<int64_t>(budget.row_cache_bytes() / 16)}, bytes_max_(budget.row_cache_bytes()) {}

  GroupSpace& Space(SpaceId id) { return spaces_.try_emplace(id, ledger_, id).first->second; }
  Store& store() const { return ledger_.store; }

  bool has_writes() const { return spilled_ || ledger_.dirty_groups > 0; }
  bool has_evicted() const { return has_evicted_; }
  // Whether so much has changed that more might not fit one commit.
  bool IsFull() const;
  // Whether it will be within about two more calls of this, by how it has filled since the last.
  bool WillSoonBeFull();

  // Stays within the budget, by writing changes to the open transaction if need be. Call it only where no Group, and no
  // key or value from one, is held.
  void Relieve() {
    if (static_cast<size_t>(ledger_.memory_bytes) > bytes_max_) Shrink();
  }

  // Does `work` for each item in turn. A little earlier, `expect` names the item's groups with GroupSpace::Expect(), so
  // that the waits for the store and for memory overlap with the work.
  template <typename Item>
  void WorkThrough(std::span<const Item> items, auto&& expect, auto&& work) {
    const auto gather = [&](std::span<const Item> some) {
      ledger_.expects_more = false;
      std::ranges::for_each(some, expect);
      return Gather();
    };
    for (bool has_read_ahead = false; !items.empty();) {
      std::span<const Item> far = Take(items, misses_often() ? kItemsFar : kItemsNear);
      const size_t count = far.size();
      if (std::exchange(has_read_ahead, false)) TakeReadAhead();
      size_t misses = 0;
      if (count > kItemsNear) {
        misses += gather(far);
        if (misses > 0 && ledger_.expects_more) gather(far);
        std::span<const Item> rest = items;
        std::ranges::for_each(Take(rest, kItemsFar), expect);
        has_read_ahead = !items.empty();
        if (has_read_ahead) ReadAhead();
      }
      while (!far.empty()) {
        const std::span<const Item> near = Take(far, kItemsNear);
        if (near.size() > 1) misses += gather(near);
        std::ranges::for_each(near, work);
      }
      Tally(misses, count);
    }
  }
  // Brings in the groups that are expected, and returns how many were not in memory.
  size_t Gather();
  // Brings in the groups that were expected at the last call, and begins to read those that are now.
  void ReadAhead();
  // Whether so many groups were lately not in memory that looking far ahead pays.
  bool misses_often() const { return items_to_look_far_ > 0; }

  // Writes the changed groups, and commits the store.
  void Commit();

 private:
  // The processor's first cache holds the groups of a few items. The store is read faster for many at once.
  static constexpr size_t kItemsNear = 48;
  static constexpr size_t kItemsFar = 4096;
  static constexpr double kDirtyShareMax = 0.875;
  static constexpr double kUsualDirtyShare = 0.45;

  template <typename Item>
  static std::span<const Item> Take(std::span<const Item>& items, size_t most) {
    const std::span<const Item> taken = items.first(std::min(most, items.size()));
    items = items.subspan(taken.size());
    return taken;
  }

  void Tally(size_t misses, size_t items);
  void TakeReadAhead();
  void FitNextCommit(double dirty_share);
  void WriteOut();
  void Spill();
  void Shrink();
  bool Evict();
  double DirtyShare() const;

  GroupLedger ledger_;
  size_t bytes_max_;
  bool spilled_ = false;
  bool has_evicted_ = false;
  // Of the cache, for the groups that changes come to. The views that follow from them need more.
  double dirty_share_ = kUsualDirtyShare;
  double share_last_seen_ = 0;
  double written_share_ = 0;  // In the open transaction.
  size_t items_to_look_far_ = 0;
  bool is_reading_ahead_ = false;
  std::map<SpaceId, GroupSpace> spaces_;
};

}  // namespace viewkeeper
