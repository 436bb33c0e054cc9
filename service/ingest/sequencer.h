#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/ingest/record_source.h"
#include "views/maintain/change.h"

namespace viewkeeper {

// Orders pairs of a topic and a partition, so that one is looked up without copying its name.
struct PartitionOrder {
  using is_transparent = void;
  using Name = std::pair<std::string_view, int32_t>;

  bool operator()(const Name& left, const Name& right) const { return left < right; }
};

// What holds once a batch, and all before it, have been applied.
struct Milestone {
  int64_t frontier_us = 0;  // For Engine::AdvanceFrontier().
  bool settles = false;     // Engine::Settle() is due.
  bool is_at_end = false;   // Every partition has reached the end that the latest survey found.
  bool has_heartbeats = false;
  bool splits_transaction = false;  // The rest of a source transaction follows at once: nothing may be committed.
  bool holds_clock = false;         // More of the last one is known to follow, though nothing shows where it ends.
  // Offsets short of the partitions' last known ends. Absent before any end is known.
  std::optional<int64_t> records_left;
  int64_t read_us = 0;  // From Monitor::BatchRead().
};

// Stands between decoding and applying. It knows each partition's place and end, and from them how fresh and how
// whole the applied prefix is. It has no clock, and one thread uses it.
//
// It works in rounds. A round asks for a survey, and ends when every partition has reached the end that the survey
// found. Whatever was in Kafka when the round began has then been read, however busy the topics are.
class Sequencer {
 public:
  explicit Sequencer(const StoreStatus& stored);

  // Null for a partition that has never been seen.
  const PartitionProgress* Find(std::string_view topic, int32_t partition) const;
  // The offset below which the source has confirmed that all was read. -1 if it has not.
  int64_t ReadTo(std::string_view topic, int32_t partition) const;
  std::vector<PartitionName> Partitions() const;
  // Offsets short of its last known end. Requires: the partition has been seen.
  int64_t RecordsLeft(const PartitionName& name) const;
  bool knows_any_partition() const { return !partitions_.empty(); }
  int64_t frontier_us() const { return frontier_us_; }
  // Whether the frontier waits for records that Kafka holds, or for its word that there are none.
  bool awaits_kafka() const { return round_.is_open; }
  SurveyRequest survey_request() const { return {last_ticket_, urgent_ticket_ > answered_ticket_}; }
  // Asks for an urgent survey outside the rounds, and returns its ticket.
  uint64_t RequestSurvey() { return urgent_ticket_ = ++last_ticket_; }

  bool HasRead(const Record& record);

  // `source_time_us` is 0 if the record is no evidence of the stream's progress.
  void NoteRecord(const Record& record, int64_t source_time_us, bool ends_snapshot, uint64_t hash = 0);
  // Keeps the record's hash, if it is the last that was noted in its partition.
  void NoteHash(const Record& record);
  void NoteConnector(const Record& record, const std::string& connector, bool deletes_by_tombstone = false);
  void NoteHeartbeat() { has_heartbeats_ = true; }
  void NoteReached(const OffsetReached& reached);
  void NoteSurvey(const Survey& survey);
  void NoteEndOfInput();

  // Closes a batch that holds the changes of all the records noted since the last cut, and adds their offsets to it.
  Milestone Cut(ChangeBatch& batch);

 private:
  struct Partition {
    PartitionProgress progress;
    int64_t read_to = -1;  // Unlike the stored offset, confirmed by the source.
    int64_t end = -1;      // -1 if the last survey did not find the partition.
    int64_t round_end = -1;
    bool has_moved = false;

    int64_t records_left() const { return std::max<int64_t>(end - progress.next_offset, 0); }
  };

  struct Round {
    SurveyRequest request;
    bool is_open = true;
    bool has_ends = false;
    // The greatest source time that is known to lie before the round's ends.
    int64_t source_time_us = 0;
    std::optional<int64_t> slowest_connector_us;  // When it began.
  };

  Partition& PartitionOf(std::string_view topic, int32_t partition);
  void MarkMoved(Partition& partition);
  void AdvanceRound(Milestone& milestone);
  void BeginRound();
  std::optional<int64_t> SlowestConnectorTime() const;

  std::map<std::pair<std::string, int32_t>, Partition, PartitionOrder> partitions_;
  Partition* latest_ = nullptr;  // Records come in long stretches from one partition.
  std::vector<Partition*> moved_;
  Round round_;
  uint64_t last_ticket_ = 1;
  uint64_t urgent_ticket_ = 1;
  uint64_t answered_ticket_ = 0;
  int64_t greatest_time_us_ = 0;
  int64_t frontier_us_ = 0;
  bool snapshot_ended_in_round_ = false;
  bool has_survey_ = false;
  bool has_heartbeats_ = false;
  bool input_ended_ = false;
};

}  // namespace viewkeeper
