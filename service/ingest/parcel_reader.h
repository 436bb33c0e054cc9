#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "service/cdc/decoder.h"
#include "service/ingest/ingest_options.h"
#include "service/ingest/merger.h"
#include "service/ingest/parcel_queue.h"
#include "service/ingest/partition_turns.h"
#include "service/ingest/record_source.h"
#include "service/ingest/sequencer.h"

namespace viewkeeper {

// The reading thread's work: poll, decode, sequence. Changes go on as they arrive, unless they have transaction
// metadata or `keeps_order` asks for the source's commit order.
class ParcelReader {
 public:
  ParcelReader(RecordSource& source, std::span<const TableLayout> tables, const StoreStatus& stored,
               const IngestOptions& options, bool keeps_order);

  // Returns after the last parcel, or when the queue is closed.
  void Run(ParcelQueue& queue, Monitor& monitor);
  // From Engine::groups_cached(). Called from another thread.
  void NoteGroupsCached(size_t count) { groups_cached_ = count; }

 private:
  void Fill(Parcel& parcel);
  void TakeTurns(const ChangeBatch& batch);
  bool Release(Parcel& parcel, size_t& records);
  void Take(const Delivery& delivery, Parcel& parcel);
  Status Take(std::span<const Record> records, Parcel& parcel);
  Result<Decoded> Decode(const Record& record, ChangeBatch& batch);
  void Note(const Record& record, const Decoded& decoded, size_t changes_before, uint64_t hash, Parcel& parcel);

  RecordSource& source_;
  Decoder decoder_;
  Sequencer sequencer_;
  Merger merger_;
  RecordSkipper skipper_;
  PartitionTurns turns_;
  std::atomic<size_t> groups_cached_ = 0;
  std::optional<Error> fault_;  // Ends the reading once the merger has released what it can.
};

}  // namespace viewkeeper
