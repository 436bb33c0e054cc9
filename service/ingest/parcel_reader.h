#pragma once

#include <span>

#include "service/cdc/decoder.h"
#include "service/ingest/parcel_queue.h"
#include "service/ingest/record_source.h"
#include "service/ingest/sequencer.h"

namespace viewkeeper {

// The reading thread's work: poll, decode, sequence.
class ParcelReader {
 public:
  ParcelReader(RecordSource& source, std::span<const TableLayout> tables, const StoreStatus& stored)
      : source_(source), decoder_(tables), sequencer_(stored) {}

  // Returns after the last parcel, or when the queue is closed.
  void Run(ParcelQueue& queue, Monitor& monitor);

 private:
  void Fill(Parcel& parcel);
  Status Decode(std::span<const Record> records, Parcel& parcel);
  Status Decode(const Record& record, Parcel& parcel);

  RecordSource& source_;
  Decoder decoder_;
  Sequencer sequencer_;
};

}  // namespace viewkeeper
