#pragma once

#include <optional>
#include <span>

#include "service/cdc/decoder.h"
#include "service/ingest/merger.h"
#include "service/ingest/parcel_queue.h"
#include "service/ingest/record_source.h"
#include "service/ingest/sequencer.h"

namespace viewkeeper {

// The reading thread's work: poll, decode, sequence. Changes go on as they arrive, unless they have transaction
// metadata or `keeps_order` asks for the source's commit order.
class ParcelReader {
 public:
  ParcelReader(RecordSource& source, std::span<const TableLayout> tables, const StoreStatus& stored,
               const MergeOptions& merge, bool keeps_order, std::vector<RecordName> to_skip, DecodeOptions formats);

  // Returns after the last parcel, or when the queue is closed.
  void Run(ParcelQueue& queue, Monitor& monitor);

 private:
  void Fill(Parcel& parcel);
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
  std::optional<Error> fault_;  // Ends the reading once the merger has released what it can.
};

}  // namespace viewkeeper
