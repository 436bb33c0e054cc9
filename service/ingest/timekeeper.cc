#include "service/ingest/timekeeper.h"

#include <algorithm>

namespace viewkeeper {
namespace {

// Going back recomputes every view that reads the clock, so a small step back is waited out instead.
constexpr int64_t kStepBackUsMin = 60'000'000;
constexpr std::chrono::seconds kPurgePeriod{10};
constexpr std::chrono::hours kScrubPeriod{1};  // On RocksDB it rewrites every file.
constexpr std::chrono::seconds kScrubPollPeriod{1};

}  // namespace

Timekeeper::Timekeeper(Engine& engine, std::optional<int64_t> pinned_us)
    : engine_(engine),
      pinned_us_(pinned_us),
      frontier_us_(engine.status()->frontier_us),
      has_heartbeats_(engine.status()->has_heartbeats),
      has_caught_up_(engine.status()->has_caught_up) {}

void Timekeeper::Note(const Milestone& milestone) {
  frontier_us_ = std::max(frontier_us_, milestone.frontier_us);
  has_caught_up_ |= milestone.settles;
  is_at_end_ = milestone.is_at_end;
  has_heartbeats_ |= milestone.has_heartbeats;
  if (milestone.has_heartbeats) engine_.NoteHeartbeats();
}

Result<bool> Timekeeper::Tick() {
  // Held back, it turns no parcel late while the news of its delivery is stuck. A first catch-up has no readers yet.
  const bool is_held = has_heartbeats_ && has_caught_up_ && frontier_us_ > 0;
  const int64_t now = pinned_us_.value_or(is_held ? std::min(WallClockUs(), frontier_us_) : WallClockUs());
  const int64_t step = now - engine_.clock_us();
  if (step == 0 || (step < 0 && step > -kStepBackUsMin && !pinned_us_)) return false;
  const bool matters = step < 0 || engine_.next_timer_us().value_or(INT64_MAX) <= now;
  RETURN_IF_ERROR(engine_.SetClock(now));
  return matters;
}

Status Timekeeper::Tend(bool is_last) {
  const Clock::time_point now = Clock::now();
  if (is_at_end_ && has_caught_up_ && now >= next_purge_ && engine_.AwaitsPurging()) {
    next_purge_ = now + kPurgePeriod;
    RETURN_IF_ERROR(engine_.Purge());
    RETURN_IF_ERROR(engine_.Commit());
  }
  if (!engine_.AwaitsScrubbing() || (!is_last && now < next_scrub_)) return {};
  RETURN_IF_ERROR(engine_.Scrub(is_last));
  next_scrub_ = now + (engine_.IsScrubbing() ? kScrubPollPeriod : kScrubPeriod);
  return {};
}

}  // namespace viewkeeper
