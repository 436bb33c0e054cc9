#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "service/cdc/decoder.h"
#include "service/ingest/merge_options.h"
#include "service/ingest/sequencer.h"
#include "service/ingest/spool.h"
#include "service/ingest/transaction_gate.h"

namespace viewkeeper {

// Holds decoded records back until their source transaction is whole, and for history until their turn in commit order.
// The sequencer hears of a record only when it is released, so stored offsets never pass one that is held. One thread
// uses it, and faults of the spool are thrown.
//
// Where the records themselves do not show that nothing earlier can still come, a round does: it sets a fence behind
// all that Kafka is known to hold, waits, and asks for the partitions' ends. A record before the fence may go while
// each partition either has a later one held or has been read to that end. A capture has no rounds, only its end.
class Merger {
 public:
  using Clock = std::chrono::steady_clock;

  struct Released {
    Record record;  // Only its topic, partition and offset.
    Decoded decoded;
    uint64_t hash = 0;
  };

  // With `keeps_order`, changes are released in the source's commit order, one transaction after another.
  Merger(Sequencer& sequencer, std::span<const TableLayout> tables, const StoreStatus& stored,
         const MergeOptions& options, bool keeps_order);

  // Whether records must go through Hold(). Once true, it stays so.
  bool is_engaged() const { return is_engaged_; }
  // Engages it if this record calls for that.
  bool Wants(const Decoded& decoded) {
    if (decoded.transaction.kind != TransactionNote::Kind::kNone && waits_for_transactions_ && !is_engaged_) Engage();
    return is_engaged_;
  }

  bool HasRead(const Record& record);
  // Where the next record's changes go before Hold().
  ChangeBatch& EmptiedBatch();
  void Hold(const Record& record, const Decoded& decoded);
  // A record was passed over unread, so one transaction may never be whole.
  void NoteLostRecord() { gate_.NoteLostRecord(WallClockUs()); }
  void NoteReached(const OffsetReached& reached);
  void NoteSurvey(const Survey& survey);  // Before the sequencer hears of it.
  void NoteEndOfInput() { input_ended_ = true; }

  // Moves the round on, and tells the sequencer how far the partitions that hold nothing have been read.
  void Tend(Clock::time_point now);

  // Chooses what goes next, and says whether there is anything. Requires: nothing is left to release.
  bool Choose();
  bool has_chosen() const { return !chosen_.empty(); }
  // Adds the next chosen record's changes to `batch`. The sequencer must be told of it before Tend().
  Released Release(ChangeBatch& batch);

  bool input_ended() const { return input_ended_; }
  // Whether a transaction is partly released. The rest is then chosen, and waits for nothing.
  bool splits_transaction() const;
  // Without metadata: whether more of the transaction that was released last is held.
  bool holds_more_of_transaction() const;
  // For Engine::NoteTransactions(). Absent if it has not changed, or is not yet true of what has been released.
  std::optional<std::string> TakeState();
  // Why a transaction has long been held though all has been read, or is when the input has ended.
  const std::optional<Error>& holdup() const { return holdup_; }

 private:
  struct Lane {
    Lane(Spool& spool, uint32_t id) : id(id), held(spool) {}

    const uint32_t id;
    Record place;
    Spool::Queue held;
    uint64_t released = 0;
    uint64_t chosen_to = 0;
    std::optional<ChangeHeader> first;  // Of the first record held, if that must wait for its turn.
    int64_t first_offset = 0;
    int64_t read_to = -1;
    bool owes_reached = false;
    int64_t known_end = -1;  // -1 if the last survey did not find the partition.
    int64_t next_fence = 0;
    int64_t fence = 0;  // These two are from the last finished round.
    int64_t round_end = -1;
  };

  struct Round {
    Clock::time_point ask_at;
    std::optional<uint64_t> ticket;
  };

  Lane& LaneOf(std::string_view topic, int32_t partition);
  void Engage();
  void NoteFirst(Lane& lane) const;
  void ChooseUpTo(Lane& lane, uint64_t records);
  void ChooseInOrder();
  void Advance(size_t records_max, int64_t before_us);
  bool HasArrived(const Lane& lane, int64_t offset);
  bool ComesAfter(const Lane& lane, const Lane& other) const;
  void WatchForHoldup(Clock::time_point now);

  Sequencer& sequencer_;
  const MergeOptions options_;
  const bool keeps_order_;
  const bool waits_for_transactions_;
  bool is_engaged_;
  Spool spool_;
  TransactionGate gate_;
  ChangeBatch incoming_;  // Its origins number those of all that is held.
  std::deque<Lane> lanes_;
  std::map<std::pair<std::string, int32_t>, Lane*, PartitionOrder> lanes_by_name_;
  Lane* latest_ = nullptr;
  std::vector<Lane*> chosen_;
  std::optional<Round> round_;
  bool wants_round_ = false;
  std::optional<SourcePosition> released_;  // Of the last change that waited for its turn.
  bool has_survey_ = false;
  bool input_ended_ = false;
  bool owes_off_;
  std::optional<uint64_t> awaited_;
  Clock::time_point awaited_since_;
  Clock::time_point next_watch_;
  std::optional<Error> holdup_;
  std::string bytes_;
};

}  // namespace viewkeeper
