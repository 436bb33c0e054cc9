#include "views/maintain/view_maintainer.h"

#include <utility>

#include "views/value/datetime.h"

namespace viewkeeper {

ViewMaintainer::ViewMaintainer(Database& database, Timers& timers, const MemoryBudget& budget,
                               std::vector<ViewCounts>& counts, int64_t now, ChangeRecorder& recorder)
    : recorder_(recorder),
      timers_(timers),
      workshop_{.database = database, .timers = timers_, .pending_bytes_max = budget.pending_keys_bytes(), .now = now},
      retainer_(database, timers_, workshop_.now, workshop_.pending_bytes) {
  const Plan& plan = database.plan();
  for (uint32_t view = 0; view < plan.views.size(); ++view)
    publishers_.emplace_back(database, view, counts[view], recorder);
  for (uint32_t table = 0; table < plan.tables.size(); ++table) timer_owners_[plan.relations[table].id] = table;
  for (const StagePlan& stage : plan.stages) {
    timer_owners_[stage.id] = static_cast<uint32_t>(plan.tables.size() + stages_.size());
    stages_.emplace_back(workshop_, stage, stage.id, publishers_[stage.view]);
  }
}

void ViewMaintainer::TouchEverything() {
  for (StageMaintainer& stage : stages_) stage.TouchEverything();
}

void ViewMaintainer::SetClock(int64_t now, ViewMaintainer* next) {
  if (now < workshop_.now || timers_.next_due() <= now)
    Attribute({VersionCause::Kind::kClock, now + kMicros1970To2000});
  if (next != nullptr) next->MoveClock(now);
  MoveClock(now);
  // Some are left by stages that no longer exist.
  timers_.Fire(now, [&](const Timers::Timer& timer) {
    if (!Wake(timer) && next != nullptr) next->Wake(timer);
  });
}

void ViewMaintainer::MoveClock(int64_t now) {
  if (std::exchange(workshop_.now, now) <= now) return;
  // Timers only look ahead.
  for (size_t i = 0; i < stages_.size(); ++i) {
    if (workshop_.database.plan().stages[i].reads_clock) stages_[i].TouchEverything();
  }
  retainer_.RejudgeAll();
}

bool ViewMaintainer::Wake(const Timers::Timer& timer) {
  const auto owner = timer_owners_.find(timer.owner);
  if (owner == timer_owners_.end()) return false;
  if (const size_t tables = workshop_.database.plan().tables.size(); owner->second < tables) {
    retainer_.Rejudge(owner->second, timer.key);
  } else {
    stages_[owner->second - tables].TouchKey(timer.key, timer.payload);
  }
  Relieve();
  return true;
}

void ViewMaintainer::CatchUp() {
  retainer_.Propagate();
  RunFrom(0);
}

void ViewMaintainer::RunFrom(size_t first_stage) {
  for (size_t i = first_stage; i < stages_.size(); ++i) stages_[i].Run([&] { RunFrom(i + 1); });
}

}  // namespace viewkeeper
