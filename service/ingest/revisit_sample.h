#pragma once

#include <cstdint>
#include <vector>

#include "views/base/memory_budget.h"
#include "views/maintain/change.h"

namespace viewkeeper {

// Follows a sample of the groups that changes come to, to tell whether the cache would be spared many misses if only a
// share of the partitions were read at a time. That takes groups which keep to one partition, and which come back
// after the cache has dropped them, but not long after.
class RevisitSample {
 public:
  // `shares` is into how many the partitions would be divided.
  RevisitSample(const MemoryBudget& budget, size_t shares);

  // `groups_cached` is how many groups fit the cache, or 0 while all do. Says whether the latest changes call for
  // turns.
  bool Note(const ChangeBatch& batch, size_t groups_cached);
  // Forgets the groups, whose spacing no longer holds.
  void Clear();

 private:
  struct Slot {
    uint64_t hash = 0;
    int32_t partition = 0;
    uint32_t misses_before = 0;  // At the group's latest change. Only differences count, so it may wrap.
  };

  struct Tally {
    size_t visits = 0;
    size_t spared = 0;  // Misses that turns would have made hits.
    size_t strays = 0;  // Groups that came back in another partition.
  };

  void Visit(uint64_t hash, int32_t partition, size_t groups_cached);

  const size_t shares_;
  const size_t groups_for_each_sampled_;
  std::vector<Slot> slots_;
  std::vector<uint64_t> topic_hashes_;  // By the batch's origins.
  uint32_t misses_ = 0;
  Tally tally_;
};

}  // namespace viewkeeper
