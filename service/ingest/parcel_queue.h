#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "service/ingest/sequencer.h"
#include "service/ingest/skipping.h"
#include "service/metrics/monitor.h"
#include "views/maintain/change.h"

namespace viewkeeper {

// One handover from the reading thread to the writer.
struct Parcel {
  // The reader closes a parcel at this size, or sooner when nothing more has arrived.
  static constexpr size_t kFullBytes = size_t{256} << 10;

  explicit Parcel(std::span<const TableLayout> tables) : batch(tables) {}

  ChangeBatch batch;
  Milestone milestone;
  RecordCounts counts;                      // Of the records that are not changes.
  std::optional<Error> fault;               // What ended the reading, just after the batch.
  std::optional<std::string> transactions;  // For Engine::NoteTransactions().
  std::optional<Error> holdup;              // Why a source transaction has long been held back.
  std::vector<SkippedRecord> skipped;       // Those whose offsets the batch passes.
  bool is_last = false;
};

// Carries parcels to the writer, and back for reuse. At `bytes_max` the reader waits.
//
// Where views are cheap, the reader waits during each commit and the writer after it. While they so take turns, the
// queue may hold twice as much. Dear views need that memory themselves, and never let the queue run dry.
class ParcelQueue {
 public:
  ParcelQueue(std::span<const TableLayout> tables, size_t bytes_max) : tables_(tables), bytes_max_(bytes_max) {}

  // An empty parcel, once there is room for it. Null after Close().
  std::unique_ptr<Parcel> Acquire();
  bool HasRoom();
  void Push(std::unique_ptr<Parcel> parcel);

  // Waits for up to `timeout` until a parcel has been pushed, and says how many there are to take.
  size_t Await(std::chrono::milliseconds timeout);
  // The batches of those that follow the first `skipped`, up to about a fifth of what the queue holds.
  std::vector<const ChangeBatch*> Peek(size_t skipped);
  // The oldest, which goes back through Release(). Requires: there is one.
  std::unique_ptr<Parcel> Take();
  void Release(std::unique_ptr<Parcel> parcel);
  void Close();

 private:
  size_t BytesMax() const { return pushes_while_large_ > 0 ? 2 * bytes_max_ : bytes_max_; }

  const std::span<const TableLayout> tables_;
  const size_t bytes_max_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_parcels_;
  std::deque<std::unique_ptr<Parcel>> pushed_;
  std::vector<std::unique_ptr<Parcel>> spare_;
  size_t bytes_ = 0;
  size_t pushes_while_large_ = 0;  // Until the queue shrinks again.
  bool has_filled_ = false;        // Since the reader was last caught up, or the writer had nothing.
  bool is_closed_ = false;
};

}  // namespace viewkeeper
