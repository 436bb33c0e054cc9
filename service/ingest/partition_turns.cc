#include "service/ingest/partition_turns.h"

#include <algorithm>
#include <map>

namespace viewkeeper {
namespace {

// With fewer records, too few groups would come back within a turn.
bool IsFarBehind(int64_t records_left, int64_t groups_cached) { return records_left > groups_cached / 4; }

}  // namespace

bool PartitionTurns::Note(const ChangeBatch& batch, size_t groups_cached, Clock::time_point now) {
  if (players_.empty()) {
    if (!sample_.Note(batch, groups_cached) || !BeginRound(groups_cached)) return false;
    BeginTurn(now);
    return true;
  }
  const int64_t left = RecordsLeftInTurn();
  if (std::exchange(records_left_, left) != left) last_progress_ = now;
  if (left > 0 && now - last_progress_ < kPatience) return false;
  ++turn_;
  if (std::ranges::count(players_, turn_, &Player::turn) == 0) return End();
  BeginTurn(now);
  return true;
}

bool PartitionTurns::End() {
  if (players_.empty()) return false;
  players_.clear();
  sample_.Clear();
  return true;
}

std::vector<PartitionName> PartitionTurns::resting() const {
  std::vector<PartitionName> names;
  for (const Player& player : players_) {
    const bool has_caught_up = player.turn < turn_ && !IsFarBehind(sequencer_.RecordsLeft(player.name), groups_cached_);
    if (player.turn != turn_ && !has_caught_up) names.push_back(player.name);
  }
  return names;
}

// Topics go on side by side, since the rows of one may belong to the groups of another.
bool PartitionTurns::BeginRound(size_t groups_cached) {
  groups_cached_ = static_cast<int64_t>(groups_cached);
  turn_ = 0;
  std::map<std::string, std::vector<PartitionName>> topics;
  for (const PartitionName& name : sequencer_.Partitions()) {
    if (IsFarBehind(sequencer_.RecordsLeft(name), groups_cached_)) topics[name.topic].push_back(name);
  }
  for (const auto& [topic, names] : topics) {
    if (names.size() == 1) continue;
    for (size_t i = 0; i < names.size(); ++i) players_.push_back({names[i], i % kTurnsInRound});
  }
  return !players_.empty();
}

void PartitionTurns::BeginTurn(Clock::time_point now) {
  const int64_t records_each = kTurnLength * groups_cached_ / std::ranges::count(players_, turn_, &Player::turn);
  for (Player& player : players_) {
    if (player.turn == turn_)
      player.goal = NextOffset(player.name) + std::min(records_each, sequencer_.RecordsLeft(player.name));
  }
  records_left_ = RecordsLeftInTurn();
  last_progress_ = now;
}

int64_t PartitionTurns::RecordsLeftInTurn() const {
  int64_t left = 0;
  for (const Player& player : players_) {
    if (player.turn == turn_) left += std::max<int64_t>(player.goal - NextOffset(player.name), 0);
  }
  return left;
}

int64_t PartitionTurns::NextOffset(const PartitionName& name) const {
  return sequencer_.Find(name.topic, name.partition)->next_offset;
}

}  // namespace viewkeeper
