#include "service/ingest/sequencer.h"

#include <algorithm>
#include <ranges>

#include "service/transactions/transaction_state.h"

namespace viewkeeper {

Sequencer::Sequencer(const StoreStatus& stored) : frontier_us_(stored.frontier_us) {
  for (const PartitionProgress& progress : stored.partitions) {
    PartitionOf(progress.topic, progress.partition).progress = progress;
    greatest_time_us_ = std::max(greatest_time_us_, progress.source_time_us);
  }
  round_ = {.request = {.ticket = 1, .is_urgent = true}, .source_time_us = greatest_time_us_};
}

const PartitionProgress* Sequencer::Find(std::string_view topic, int32_t partition) const {
  const auto found = partitions_.find(std::pair(topic, partition));
  return found == partitions_.end() ? nullptr : &found->second.progress;
}

int64_t Sequencer::ReadTo(std::string_view topic, int32_t partition) const {
  const auto found = partitions_.find(std::pair(topic, partition));
  return found == partitions_.end() ? -1 : found->second.read_to;
}

std::vector<PartitionName> Sequencer::Partitions() const {
  std::vector<PartitionName> names;
  names.reserve(partitions_.size());
  for (const auto& [name, partition] : partitions_) names.push_back({name.first, name.second});
  return names;
}

int64_t Sequencer::RecordsLeft(const PartitionName& name) const {
  return partitions_.at({name.topic, name.partition}).records_left();
}

bool Sequencer::HasRead(const Record& record) {
  return record.offset != kNoOffset && record.offset < PartitionOf(record.topic, record.partition).progress.next_offset;
}

void Sequencer::NoteRecord(const Record& record, int64_t source_time_us, bool ends_snapshot, uint64_t hash) {
  greatest_time_us_ = std::max(greatest_time_us_, source_time_us);
  snapshot_ended_in_round_ |= ends_snapshot;
  if (record.offset == kNoOffset) return;
  Partition& partition = PartitionOf(record.topic, record.partition);
  partition.read_to = partition.progress.next_offset = record.offset + 1;
  partition.progress.last_record_hash = hash;
  partition.progress.source_time_us = std::max(partition.progress.source_time_us, source_time_us);
  if (record.offset < partition.round_end) round_.source_time_us = std::max(round_.source_time_us, source_time_us);
  MarkMoved(partition);
}

void Sequencer::NoteHash(const Record& record) {
  if (record.offset == kNoOffset) return;
  PartitionProgress& progress = PartitionOf(record.topic, record.partition).progress;
  if (progress.next_offset == record.offset + 1) progress.last_record_hash = HashRecord(record);
}

void Sequencer::NoteConnector(const Record& record, const std::string& connector, bool deletes_by_tombstone) {
  if (record.offset == kNoOffset) return;
  PartitionProgress& progress = PartitionOf(record.topic, record.partition).progress;
  if (progress.connector != connector) progress.connector = connector;
  progress.deletes_by_tombstone = deletes_by_tombstone;
}

// One connector's changes say nothing of how far another has come. Absent unless there are several.
std::optional<int64_t> Sequencer::SlowestConnectorTime() const {
  std::map<std::string_view, int64_t> times;
  for (const auto& [name, partition] : partitions_) {
    if (partition.progress.connector.empty() || (has_survey_ && partition.end < 0)) continue;
    int64_t& time_us = times[partition.progress.connector];
    time_us = std::max(time_us, partition.progress.source_time_us);
  }
  if (times.size() < 2) return std::nullopt;
  return std::ranges::min(std::views::values(times));
}

void Sequencer::NoteReached(const OffsetReached& reached) {
  const bool is_new = Find(reached.topic, reached.partition) == nullptr;
  Partition& partition = PartitionOf(reached.topic, reached.partition);
  partition.read_to = std::max(partition.read_to, reached.offset);
  // Even offset 0 of an empty partition is stored, so that records trimmed before they were read are missed.
  if (!is_new && reached.offset <= partition.progress.next_offset) return;
  PartitionProgress& progress = partition.progress;
  progress.last_record_hash = HashFollowedBy(progress.last_record_hash, reached.offset - progress.next_offset);
  progress.next_offset = reached.offset;
  MarkMoved(partition);
}

void Sequencer::NoteSurvey(const Survey& survey) {
  has_survey_ = true;
  answered_ticket_ = survey.ticket;
  for (auto& [name, partition] : partitions_) partition.end = -1;
  for (const PartitionRange& range : survey.ranges) {
    if (Find(range.topic, range.partition) == nullptr) {
      NoteReached({range.topic, range.partition, range.start});
      // A transaction topic holds no rows.
      const auto is_its_own = [&](const PartitionRange& other) {
        return other.topic != range.topic && TransactionTopicOf(other.topic) == range.topic;
      };
      if (range.start > 0 && std::ranges::none_of(survey.ranges, is_its_own))
        PartitionOf(range.topic, range.partition).progress.trimmed_before_us = survey.time_us;
    }
    PartitionOf(range.topic, range.partition).end = range.end;
  }
  // Finding no topic at all is no sign of having caught up.
  const bool opens = !round_.has_ends && survey.ticket >= round_.request.ticket && !survey.ranges.empty();
  round_.has_ends |= opens;
  for (auto& [name, partition] : partitions_) {
    if (opens || partition.end < 0) partition.round_end = partition.end;
  }
}

void Sequencer::NoteEndOfInput() { input_ended_ = true; }

Milestone Sequencer::Cut(ChangeBatch& batch) {
  for (Partition* partition : moved_) {
    batch.SetProgress(partition->progress);
    partition->has_moved = false;
  }
  moved_.clear();
  if (input_ended_)
    return {.frontier_us = SlowestConnectorTime().value_or(greatest_time_us_),
            .settles = true,
            .is_at_end = true,
            .has_heartbeats = has_heartbeats_,
            .records_left = 0};

  Milestone milestone{.has_heartbeats = has_heartbeats_};
  if (round_.is_open && round_.has_ends) AdvanceRound(milestone);
  milestone.is_at_end = !round_.is_open;
  if (!round_.is_open &&
      (snapshot_ended_in_round_ || SlowestConnectorTime().value_or(greatest_time_us_) > frontier_us_))
    BeginRound();
  milestone.frontier_us = frontier_us_;
  if (has_survey_) {
    int64_t left = 0;
    for (const auto& [name, partition] : partitions_) left += partition.records_left();
    milestone.records_left = left;
  }
  return milestone;
}

void Sequencer::AdvanceRound(Milestone& milestone) {
  int64_t time_us = SlowestConnectorTime() ? round_.slowest_connector_us.value_or(0) : round_.source_time_us;

  bool is_behind = false;
  for (const auto& [name, partition] : partitions_) {
    if (partition.read_to >= partition.round_end) continue;
    is_behind = true;
    time_us = std::min(time_us, partition.progress.source_time_us);
  }
  frontier_us_ = std::max(frontier_us_, time_us);
  round_.is_open = is_behind;
  // These ends may be older than a snapshot's last row that was read meanwhile. The next round's are not.
  milestone.settles = !is_behind && round_.request.is_urgent && !snapshot_ended_in_round_;
}

void Sequencer::BeginRound() {
  round_ = {.request = {.ticket = ++last_ticket_, .is_urgent = snapshot_ended_in_round_},
            .source_time_us = greatest_time_us_,
            .slowest_connector_us = SlowestConnectorTime()};
  if (std::exchange(snapshot_ended_in_round_, false)) urgent_ticket_ = last_ticket_;
}

Sequencer::Partition& Sequencer::PartitionOf(std::string_view topic, int32_t partition) {
  if (latest_ == nullptr || latest_->progress.partition != partition || latest_->progress.topic != topic) {
    auto entry = partitions_.find(std::pair(topic, partition));
    if (entry == partitions_.end())
      entry = partitions_.emplace(std::pair(topic, partition), Partition{{std::string(topic), partition}}).first;
    latest_ = &entry->second;
  }
  return *latest_;
}

void Sequencer::MarkMoved(Partition& partition) {
  if (!std::exchange(partition.has_moved, true)) moved_.push_back(&partition);
}

}  // namespace viewkeeper
