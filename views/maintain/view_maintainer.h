#pragma once

#include <deque>
#include <map>
#include <vector>

#include "views/maintain/retainer.h"
#include "views/maintain/stage_maintainer.h"

namespace viewkeeper {

// Brings everything that follows from the tables and the clock up to date. Storage faults are thrown.
class ViewMaintainer {
 public:
  // `counts` has an entry for each view. `now` is the view clock as last committed, a timestamptz.
  ViewMaintainer(Database& database, Timers& timers, const MemoryBudget& budget, std::vector<ViewCounts>& counts,
                 int64_t now, ChangeRecorder& recorder);

  // For a new store, in which even empty tables give some views a row.
  void TouchEverything();

  // `next` is that of a version being built beside this one, if any. The two share their timers.
  void SetClock(int64_t now, ViewMaintainer* next = nullptr);
  int64_t now() const { return workshop_.now; }

  // May be called between any two changes: each state of the tables is one that the views can follow.
  void CatchUp();
  // Catches up early if too many keys wait, and keeps the cache within its budget.
  void Relieve() {
    if (workshop_.IsCrowded()) CatchUp();
    workshop_.database.cache().Relieve();
  }

  // Where history is kept, what follows belongs to `cause`, and the views first catch up with what came before.
  void Attribute(const VersionCause& cause) {
    if (!recorder_.keeps_history() || cause.IsSameAs(recorder_.cause())) return;
    CatchUp();
    recorder_.SetCause(cause);
  }

  Retainer& retainer() { return retainer_; }
  const Workshop& workshop() const { return workshop_; }

 private:
  void MoveClock(int64_t now);
  // Says whether the timer is one of its own.
  bool Wake(const Timers::Timer& timer);
  void RunFrom(size_t first_stage);

  ChangeRecorder& recorder_;
  Timers& timers_;
  Workshop workshop_;
  Retainer retainer_;
  std::deque<ViewPublisher> publishers_;
  std::deque<StageMaintainer> stages_;
  std::map<uint32_t, uint32_t> timer_owners_;  // By id: a table, or a stage numbered after the tables.
};

}  // namespace viewkeeper
