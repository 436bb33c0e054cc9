#include "views/table/group_cache.h"

namespace viewkeeper {

bool GroupCache::IsFull() const { return spilled_ || DirtyShare() > dirty_share_; }

bool GroupCache::WillSoonBeFull() {
  const double share = DirtyShare();
  return share + 1.5 * (share - std::exchange(share_last_seen_, share)) > dirty_share_;
}

// Aims the next commit at just under one piece and most of the cache, unless it would have to be so small that it
// folds few changes together.
void GroupCache::FitNextCommit(double dirty_share) {
  constexpr double kPiecesWanted = 0.93;
  constexpr double kDirtyShareWanted = 0.78;
  constexpr double kShareMin = 0.08;
  const double load = std::max(ledger_.store.last_commit_pieces() / kPiecesWanted, dirty_share / kDirtyShareWanted);
  if (dirty_share < dirty_share_ && load < 1) return;  // It was made before the cache was full.
  const double share = dirty_share_ / load;
  dirty_share_ = share < kShareMin ? kUsualDirtyShare : std::min(share, kDirtyShareWanted);
}

// Changed groups cannot be evicted. Their chunks have up to a quarter of spare room.
double GroupCache::DirtyShare() const {
  const size_t bytes = static_cast<size_t>(ledger_.dirty_bytes) / 4 * 5 + ledger_.dirty_groups * (sizeof(Group) + 64);
  return static_cast<double>(bytes) / static_cast<double>(bytes_max_);
}

size_t GroupCache::Gather() {
  size_t missed = 0;
  for (GroupSpace* space : ledger_.expecting) missed += space->Gather();
  ledger_.expecting.clear();
  return missed;
}

void GroupCache::ReadAhead() {
  TakeReadAhead();
  size_t missed = 0;
  for (GroupSpace* space : ledger_.expecting) missed += space->ReadAhead();
  ledger_.expecting.clear();
  is_reading_ahead_ = missed > 0;
  Tally(missed, 0);
}

void GroupCache::TakeReadAhead() {
  if (!std::exchange(is_reading_ahead_, false)) return;
  for (auto& [id, space] : spaces_) space.TakeReadAhead();
}

void GroupCache::Tally(size_t misses, size_t items) {
  constexpr size_t kItemsForEachMiss = 8;
  constexpr size_t kItemsMax = 16 * kItemsFar;
  const size_t earned = std::min(items_to_look_far_ + misses * kItemsForEachMiss, kItemsMax);
  items_to_look_far_ = earned - std::min(earned, items);
}

void GroupCache::WriteOut() {
  written_share_ += DirtyShare();
  for (auto& [id, space] : spaces_) space.WriteOut();
  ledger_.dirty_bytes = 0;
  ledger_.dirty_groups = 0;
}

void GroupCache::Commit() {
  WriteOut();
  ledger_.store.Commit().OrThrow();
  TakeReadAhead();
  FitNextCommit(std::exchange(written_share_, 0));
  spilled_ = false;
  Relieve();
}

void GroupCache::Spill() {
  WriteOut();
  ledger_.store.Flush().OrThrow();
  TakeReadAhead();
  spilled_ = true;
}

void GroupCache::Shrink() {
  if (DirtyShare() > kDirtyShareMax) Spill();
  if (Evict() || ledger_.dirty_groups == 0) return;
  Spill();
  Evict();
}

// Says whether it freed enough. Within a few turns of the rings, nearly all that is unchanged goes.
bool GroupCache::Evict() {
  has_evicted_ = true;
  const auto target = static_cast<int64_t>(bytes_max_ / 16 * 15);
  for (size_t sweeps = 0; ledger_.memory_bytes > target && sweeps < 4 * kSweepsPerTurn; ++sweeps) {
    for (LargeGroup* group : ledger_.large_groups) group->Sweep();
    for (auto& [id, space] : spaces_) space.Sweep();
  }
  return ledger_.memory_bytes <= target;
}

}  // namespace viewkeeper
