#pragma once

#include <chrono>
#include <vector>

#include "service/ingest/revisit_sample.h"
#include "service/ingest/sequencer.h"

namespace viewkeeper {

// An order keeps to its partition, so a share of the partitions has only that share of the active orders. Where the
// cache cannot hold them all, the partitions that are far behind therefore take turns, and the others go on throughout.
// Each round of turns needs fresh evidence that it pays. One thread uses it.
class PartitionTurns {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kTurnsInRound = 4;
  // In records for each group that the cache holds. A turn begins with a cold cache, so it must be long.
  static constexpr int64_t kTurnLength = 16;
  // For a turn that yields nothing, as when its broker is down.
  static constexpr std::chrono::seconds kPatience{2};

  PartitionTurns(const Sequencer& sequencer, const MemoryBudget& budget)
      : sequencer_(sequencer), sample_(budget, kTurnsInRound) {}

  // Call it with each batch that the sequencer has cut. `groups_cached` is from Engine::groups_cached(). Says whether
  // resting() may have changed.
  bool Note(const ChangeBatch& batch, size_t groups_cached, Clock::time_point now);
  // Ends the round, and says whether there was one.
  bool End();

  // Those that are not to be read for now.
  std::vector<PartitionName> resting() const;

 private:
  struct Player {
    PartitionName name;
    size_t turn = 0;
    int64_t goal = 0;  // The offset at which its turn is over.
  };

  bool BeginRound(size_t groups_cached);
  void BeginTurn(Clock::time_point now);
  int64_t RecordsLeftInTurn() const;
  int64_t NextOffset(const PartitionName& name) const;

  const Sequencer& sequencer_;
  RevisitSample sample_;
  std::vector<Player> players_;  // Empty between rounds.
  int64_t groups_cached_ = 0;    // When the round began.
  size_t turn_ = 0;
  int64_t records_left_ = 0;
  Clock::time_point last_progress_;
};

}  // namespace viewkeeper
