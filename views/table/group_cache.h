#pragma once

#include <map>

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

  // Writes the changed groups, and commits the store.
  void Commit();

 private:
  void WriteOut();
  void Shrink();
  size_t DirtyMemory() const;

  GroupLedger ledger_;
  MemoryBudget budget_;
  bool spilled_ = false;
  std::map<SpaceId, GroupSpace> spaces_;
};

}  // namespace viewkeeper
