#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "service/cdc/decoder.h"
#include "service/ingest/sequencer.h"
#include "service/ingest/spool.h"

namespace viewkeeper {

struct MergeOptions {
  // How long after one change an earlier one may still reach another partition.
  std::chrono::microseconds wait{0};
  std::string spool_folder;
  size_t memory_bytes_max = 0;
};

// Holds decoded records back, and releases them in the source's commit order across partitions. The sequencer hears of
// a record only when it is released, so stored offsets never pass one that is held. One thread uses it, and faults of
// the spool are thrown.
//
// The earliest of the partitions' first changes may go if nothing earlier can still come. A round shows that: it sets
// a fence behind all that Kafka is known to hold, waits, and asks for the partitions' ends. A change before the fence
// may go while each partition either has a change held or has been read to that end. A capture has no rounds: its end
// lets everything go.
class Merger {
 public:
  using Clock = std::chrono::steady_clock;

  struct Released {
    Record record;  // Only its topic, partition and offset.
    Decoded decoded;
    uint64_t hash = 0;
  };

  Merger(Sequencer& sequencer, std::span<const TableLayout> tables, const MergeOptions& options)
      : sequencer_(sequencer),
        wait_(options.wait),
        spool_(options.spool_folder, options.memory_bytes_max),
        origins_(tables) {}

  bool HasRead(const Record& record);
  // `changes` holds those of this record alone.
  void Hold(const Record& record, const Decoded& decoded, const ChangeBatch& changes);
  void NoteReached(const OffsetReached& reached);
  void NoteSurvey(const Survey& survey);
  void NoteEndOfInput() { input_ended_ = true; }

  // Moves the round on, and tells the sequencer how far the partitions that hold nothing have been read.
  void Tend(Clock::time_point now);

  // Adds the next record's changes to `batch`, unless it must wait. The sequencer must be told of it before Tend().
  std::optional<Released> Release(ChangeBatch& batch);

  bool is_drained() const { return input_ended_ && heap_.empty(); }
  // Whether more of the transaction that was released last is held.
  bool splits_transaction() const;

 private:
  struct Lane {
    explicit Lane(Spool& spool) : held(spool) {}

    Record place;
    Spool::Queue held;
    std::optional<ChangeHeader> first;  // Of the first record held, if that has changes.
    int64_t read_to = -1;
    bool owes_reached = false;
    int64_t known_end = -1;  // -1 if the last survey did not find the partition.
    int64_t next_fence = 0;
    int64_t fence = 0;  // These two are from the last finished round.
    int64_t round_end = -1;

    bool is_awaited() const { return held.empty() && read_to < round_end; }
  };

  struct Round {
    Clock::time_point ask_at;
    std::optional<uint64_t> ticket;
  };

  Lane& LaneOf(std::string_view topic, int32_t partition);
  void Enter(Lane& lane);
  bool ComesAfter(const Lane* lane, const Lane* other) const;

  Sequencer& sequencer_;
  const std::chrono::microseconds wait_;
  Spool spool_;
  ChangeBatch origins_;  // Numbers the origins of all that is held.
  std::map<std::pair<std::string, int32_t>, Lane> lanes_;
  Lane* latest_ = nullptr;
  std::vector<Lane*> heap_;  // The lanes that hold something.
  std::optional<Round> round_;
  std::optional<SourcePosition> released_;
  bool has_survey_ = false;
  bool awaits_lane_ = false;
  bool input_ended_ = false;
  std::string bytes_;
};

}  // namespace viewkeeper
