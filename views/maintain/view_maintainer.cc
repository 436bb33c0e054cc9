#include "views/maintain/view_maintainer.h"

#include "views/value/datetime.h"

namespace viewkeeper {

// A timer's owner is a table, or a stage numbered after the tables.

ViewMaintainer::ViewMaintainer(Database& database, const MemoryBudget& budget, std::vector<ViewCounts>& counts,
                               int64_t now, ChangeRecorder& recorder)
    : recorder_(recorder),
      timers_(database.cache().store()),
      workshop_{.database = database, .timers = timers_, .pending_bytes_max = budget.pending_keys_bytes(), .now = now},
      retainer_(database, timers_, workshop_.now, workshop_.pending_bytes) {
  const Plan& plan = database.plan();
  for (uint32_t view = 0; view < plan.views.size(); ++view)
    publishers_.emplace_back(database, view, counts[view], recorder);
  for (const StagePlan& stage : plan.stages) {
    stages_.emplace_back(workshop_, stage, static_cast<uint32_t>(plan.tables.size() + stages_.size()),
                         publishers_[stage.view]);
  }
}

void ViewMaintainer::TouchEverything() {
  for (StageMaintainer& stage : stages_) stage.TouchEverything();
}

void ViewMaintainer::SetClock(int64_t now) {
  const Plan& plan = workshop_.database.plan();
  const bool goes_back = now < workshop_.now;
  if (goes_back || timers_.next_due() <= now) Attribute({VersionCause::Kind::kClock, now + kMicros1970To2000});
  workshop_.now = now;
  if (goes_back) {
    // Timers only look ahead.
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (plan.stages[i].reads_clock) stages_[i].TouchEverything();
    }
    retainer_.RejudgeAll();
  }
  timers_.Fire(now, [&](const Timers::Timer& timer) {
    if (timer.owner < plan.tables.size()) {
      retainer_.Rejudge(timer.owner, timer.key);
    } else {
      stages_.at(timer.owner - plan.tables.size()).TouchKey(timer.key, timer.payload);
    }
    Relieve();
  });
}

void ViewMaintainer::CatchUp() {
  retainer_.Propagate();
  RunFrom(0);
}

void ViewMaintainer::RunFrom(size_t first_stage) {
  for (size_t i = first_stage; i < stages_.size(); ++i) stages_[i].Run([&] { RunFrom(i + 1); });
}

}  // namespace viewkeeper
