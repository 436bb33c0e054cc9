#include "views/table/group_cache.h"

namespace viewkeeper {

bool GroupCache::IsFull() const {
  const double dirty_bytes_max = dirty_share_ * static_cast<double>(budget_.write_piece_bytes());
  return spilled_ || static_cast<double>(ledger_.dirty_bytes) > dirty_bytes_max ||
         DirtyMemory() > budget_.row_cache_bytes() / 2;
}

// Aims the next commit at just under one piece, unless it would have to be so small that it folds few changes together.
void GroupCache::FitToPiece(double pieces) {
  constexpr double kPiecesWanted = 0.93;
  constexpr double kShareMin = 0.3;
  constexpr double kShareMax = 0.875;
  if (pieces < kPiecesWanted / 2) return;
  const double share = dirty_share_ * kPiecesWanted / pieces;
  dirty_share_ = share < kShareMin ? kUsualDirtyShare : std::min(share, kShareMax);
}

// Changed groups cannot be evicted. Their chunks have up to a quarter of spare room.
size_t GroupCache::DirtyMemory() const {
  return static_cast<size_t>(ledger_.dirty_bytes) / 4 * 5 + ledger_.dirty_groups * (sizeof(Group) + 64);
}

size_t GroupCache::Gather() {
  // Groups may hold huge rows.
  const int64_t memory_max = ledger_.memory_bytes + static_cast<int64_t>(budget_.row_cache_bytes() / 16);
  size_t missed = 0;
  for (GroupSpace* space : ledger_.expecting) missed += space->Gather(memory_max);
  ledger_.expecting.clear();
  return missed;
}

void GroupCache::WriteOut() {
  for (auto& [id, space] : spaces_) space.WriteOut();
  ledger_.dirty_bytes = 0;
  ledger_.dirty_groups = 0;
}

void GroupCache::Commit() {
  WriteOut();
  ledger_.store.Commit().OrThrow();
  FitToPiece(ledger_.store.last_commit_pieces());
  spilled_ = false;
  Relieve();
}

void GroupCache::Spill() {
  WriteOut();
  ledger_.store.Flush().OrThrow();
  spilled_ = true;
}

void GroupCache::Shrink() {
  if (DirtyMemory() > budget_.row_cache_bytes() / 16 * 11) Spill();
  if (Evict() || ledger_.dirty_groups == 0) return;
  Spill();
  Evict();
}

// Says whether it freed enough. Within a few turns of the rings, nearly all that is unchanged goes.
bool GroupCache::Evict() {
  const auto target = static_cast<int64_t>(budget_.row_cache_bytes() / 16 * 15);
  for (size_t sweeps = 0; ledger_.memory_bytes > target && sweeps < 4 * kSweepsPerTurn; ++sweeps) {
    for (LargeGroup* group : ledger_.large_groups) group->Sweep();
    for (auto& [id, space] : spaces_) space.Sweep();
  }
  return ledger_.memory_bytes <= target;
}

}  // namespace viewkeeper
