#pragma once

#include "views/maintain/source_ledger.h"

namespace viewkeeper {

// Which of two events for one row is the later, whatever order they arrive in. docs/guarantees.md gives the reasons.
class EventOrder {
 public:
  enum class Outcome : uint8_t {
    kRepeat,    // The version is unchanged.
    kOutdated,  // A new change, now remembered, but the version shows a snapshot row that already holds it.
    kWins,
  };

  explicit EventOrder(const SourceLedger& ledger) : ledger_(ledger) {}

  Outcome Advance(Version& version, const Stamp& event) const;

  bool IsAfter(const Stamp& event, const Stamp& other) const;

  // Whether a whole snapshot would hold the event's effect, so that a row which shows the event and not the snapshot
  // is no longer in the source.
  bool PrecedesSnapshot(const Stamp& event, uint32_t snapshot) const;

  bool IsDirect(const Stamp& stamp) const { return DirectSnapshotOf(stamp) != nullptr; }

  // For two whole snapshots.
  bool IsLaterSnapshot(uint32_t snapshot, uint32_t other) const;

 private:
  bool IsNewerChange(const Stamp& event, const Stamp& other) const;
  bool IsNewerInLog(const Stamp& event, const Stamp& other, uint32_t log) const;
  bool PrecedesFailover(const Stamp& event, uint32_t log, uint32_t new_log) const;
  bool IsHeldBy(const SourceSnapshot& snapshot, const Stamp& event) const;
  bool WasSentAfter(const Stamp& event, const Stamp& other) const;
  const SourceSnapshot* DirectSnapshotOf(const Stamp& stamp) const;

  const SourceLedger& ledger_;
};

}  // namespace viewkeeper
