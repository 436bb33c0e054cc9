#pragma once

#include <optional>
#include <span>

#include "service/cdc/decoder.h"
#include "service/ingest/merger.h"
#include "service/ingest/parcel_queue.h"
#include "service/ingest/record_source.h"
#include "service/ingest/sequencer.h"

namespace viewkeeper {

// The reading thread's work: poll, decode, sequence.
class ParcelReader {
 public:
  // With `merge`, changes come in the source's commit order, and without it as they arrive.
  ParcelReader(RecordSource& source, std::span<const TableLayout> tables, const StoreStatus& stored,
               const std::optional<MergeOptions>& merge);

  // Returns after the last parcel, or when the queue is closed.
  void Run(ParcelQueue& queue, Monitor& monitor);

 private:
  void Fill(Parcel& parcel);
  Status Decode(std::span<const Record> records, Parcel& parcel);
  Status Decode(const Record& record, Parcel& parcel);
  void Note(const Record& record, const Decoded& decoded, size_t changes_before, uint64_t hash, Parcel& parcel);
  void FillMerged(Merger& merger, Parcel& parcel);
  void Hold(const Delivery& delivery, Merger& merger, Parcel& parcel);

  RecordSource& source_;
  Decoder decoder_;
  Sequencer sequencer_;
  std::optional<Merger> merger_;
  ChangeBatch one_record_;
  std::optional<Error> fault_;  // Ends the reading once the merger has released what it can.
};

}  // namespace viewkeeper
