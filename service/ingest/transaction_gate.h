#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "service/cdc/decoder.h"
#include "service/ingest/spool.h"
#include "service/transactions/transaction_state.h"

namespace viewkeeper {

// Says how far each partition may be applied so that only whole source transactions are, in commit order. It holds no
// records: a lane is a partition, whose records it knows by their count. One thread uses it, and faults of the spool
// are thrown.
//
// A connector's restart repeats records, but the first copies in a lane are in commit order and have no gaps. So each
// lane is a queue of pieces, one for each transaction, and a transaction is whole when the pieces at the lanes' heads
// have as many events as its END counts. Repeats go along with whatever is before them.
//
// A restart within a transaction may send its BEGIN again and count only the rest. Nothing but Kafka's timestamps tells
// which events such an END counts: those between that BEGIN and itself. The others were in Kafka before the restart.
class TransactionGate {
 public:
  struct Arrival {
    int64_t offset = 0;
    int64_t stamp_ns = 0;  // Kafka's timestamp, or 0.
  };

  // Asks whether all that was sent before this record of a lane has been read, as far as waiting can show.
  using HasArrived = absl::FunctionRef<bool(uint32_t lane, const Arrival& record)>;

  // The transaction that has been held the longest.
  struct Awaited {
    uint64_t id = 0;
    int64_t time_us = 0;
    Error cause;
  };

  TransactionGate(Spool& spool, TransactionState state);

  uint32_t AddLane(std::string_view topic);
  // A capture never tells these.
  void SetPartitionCounts(std::map<std::string, uint32_t, std::less<>> counts);
  // Gives up waiting for the transactions that committed up to then.
  void Loosen(int64_t time_us);
  // A record that was passed over unread excuses the transactions from before `now_us` that stay held.
  void NoteLostRecord(int64_t now_us);
  bool Excuse(const Awaited& awaited);

  // Each of a lane's records, in order. `changes` holds those of this record alone.
  void Note(uint32_t lane, const Arrival& arrival, const Decoded& decoded, const ChangeBatch& changes);
  void NoteFree(uint32_t lane) { ++lanes_[lane].records; }
  // A later process will not read this record again.
  void NoteReleased(uint32_t lane, const TransactionState::Begin& begin);

  // Frees what is not waited for, or has been applied before.
  void DropPassed();
  // Lets through the whole transactions that committed before `before_us`, until they have `records_max` records.
  void Advance(size_t records_max, int64_t before_us, HasArrived has_arrived);

  // A lane's first `due` records must all be applied before a commit, and no more than its first `free` may be.
  uint64_t due(uint32_t lane) const { return lanes_[lane].due; }
  uint64_t free(uint32_t lane) const;
  // Whether the lane has been read as far as a transaction that still waits for its turn, and past a record's time.
  bool IsReadPast(uint32_t lane, const Arrival& record) const;

  bool has_passed_any() const { return !state_.logs.empty(); }
  std::optional<Awaited> awaited() const;
  // The state once all that is due has been applied, if that has changed since the last call.
  std::optional<std::string> TakeState();

 private:
  // Neighbouring events of one transaction in one lane, sent without a break; or an END.
  struct Piece {
    CommitMark mark;
    uint64_t first = 0;  // Counts of the lane's records.
    uint64_t end = 0;
    uint64_t events = 0;
    Arrival arrival;  // Of the first.
    uint32_t lane = 0;
    uint32_t connector = 0;
    uint32_t origin = 0;
    bool follows_no_commit = false;
    uint64_t first_order = 0;
    uint64_t last_order = 0;
    int64_t first_sent_ns = 0;
    int64_t last_sent_ns = 0;

    bool IsContinuedBy(const Piece& event) const;
    void Extend(const Piece& event);
    bool HasSendersStamp() const;
  };

  // A queue whose last piece can still grow.
  class Pieces {
   public:
    explicit Pieces(Spool& spool) : between_(spool) {}

    bool empty() const { return size_ == 0; }
    const Piece& front() const { return front_; }
    Piece& back() { return size_ == 1 ? front_ : back_; }
    void Push(const Piece& piece);
    void Pop();

   private:
    size_t size_ = 0;
    Piece front_;
    Piece back_;
    Spool::Queue between_;
  };

  struct Lane {
    Lane(Spool& spool, std::string_view topic) : events(spool), ends(spool), topic(topic) {}

    Pieces events;
    Pieces ends;
    std::string topic;
    std::optional<uint32_t> log;
    uint64_t records = 0;
    uint64_t due = 0;
    uint64_t taken_from = UINT64_MAX;  // The first record of the pieces that an open transaction has taken.
    uint32_t taken_by = 0;             // Its log.
    CommitMark newest_end;
    int64_t stamp_ns = 0;  // Of the last record.
    // The newest event, by which a repeat is known.
    std::optional<uint32_t> connector;
    CommitMark newest;
    std::pair<uint64_t, uint64_t> newest_place;
  };

  // The transaction whose turn it is.
  struct Open {
    Piece end;
    uint64_t events = 0;
    std::vector<Piece> pieces;
    std::vector<std::pair<uint32_t, uint64_t>> reach;  // A lane, and the end of a piece in it. The END's is first.
    std::optional<Piece> later_end;                    // Shows that the connector has long gone on.
  };

  struct Log {
    std::vector<uint32_t> lanes;
    uint32_t partitions = 0;  // 0 if unknown.
    Open open;                // None while it has no reach.
    int64_t latest_us = 0;
    Piece latest_end;                            // The last to be read, but for repeats.
    std::optional<int64_t> passed_ns;            // The stamp of the last END that this process has passed.
    std::vector<TransactionState::Begin> begun;  // The first BEGINs of recent transactions, each in the slot of its id.
  };

  struct Connector {
    std::vector<uint32_t> lanes;
    std::optional<uint32_t> log;
    bool has_events = false;
    std::vector<CommitMark> passed_over;                      // As Log::begun, of events of other tables.
    std::deque<std::pair<uint64_t, std::string>> heartbeats;  // Snapshots, by the transactions that wrote them.
  };

  // It ends where an earlier one of its lane does, so it lies wholly within that or wholly after it.
  struct Repeat {
    Piece piece;
    uint64_t order_max = UINT64_MAX;
  };

  // What was sent again of a transaction that has not passed.
  struct Resent {
    int64_t time_us = 0;
    std::optional<Piece> end;  // The latest.
    std::vector<int64_t> begins_ns;
    std::vector<Repeat> repeats;
  };

  uint32_t ConnectorNamed(std::string_view name);
  uint32_t ConnectorOf(uint32_t origin, const ChangeBatch& changes);
  uint32_t LogOf(uint32_t lane);
  void Loosen(int64_t time_us, int64_t& loose_us);
  bool IsLoose(uint32_t connector, int64_t time_us) const;
  Resent* ResentOf(uint32_t connector, const CommitMark& mark);
  void NoteBoundary(uint32_t lane, Piece end, const TransactionNote& note);
  void NoteBegin(uint32_t log, const TransactionState::Begin& begin);
  void NoteEvent(uint32_t lane, const Piece& event, uint64_t change_order);
  void NoteRepeat(const Piece& event);
  bool HasPassed(const TransactionState::Log& log, const TransactionState::Begin& begin) const;
  void NoteHeartbeat(uint32_t connector, uint64_t id, std::string_view snapshot);

  void DropPassed(Lane& lane);
  bool Begin(uint32_t log, int64_t before_us, HasArrived has_arrived);
  void FindConnector(uint32_t log, const Piece& end);
  bool IsNext(uint32_t log, uint32_t lane, HasArrived has_arrived) const;
  bool IsWhole(uint32_t log, HasArrived has_arrived);
  bool MayHaveRestarted(uint32_t log) const;
  bool IsWholeAgain(Log& log, const Resent& resent, HasArrived has_arrived);
  static bool HasAllCountedBy(const Piece& end, const Open& open, const Resent& resent);
  size_t Close(uint32_t log, bool is_whole);
  const Piece* EarliestEvents(uint32_t connector) const;

  Spool& spool_;
  TransactionState state_;
  bool has_changed_ = false;
  std::deque<Lane> lanes_;
  std::vector<Log> logs_;  // These two run beside the state's.
  std::vector<Connector> connectors_;
  std::vector<uint32_t> origins_;  // The connector of each.
  std::map<std::string, uint32_t, std::less<>> partition_counts_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, Resent> resent_;
  int64_t unnoted_us_ = 0;  // Repeats of transactions up to this time may be missing from that.
  uint64_t closed_ = 0;
};

}  // namespace viewkeeper
