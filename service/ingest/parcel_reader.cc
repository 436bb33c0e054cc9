#include "service/ingest/parcel_reader.h"

namespace viewkeeper {
namespace {

// Bounds a parcel of records that add no bytes to it, such as those already read.
constexpr size_t kParcelRecordsMax = 16384;

// A snapshot row's time says nothing of how far the stream has come, but for the row that ends a start-up snapshot.
bool ShowsProgress(const ChangeHeader& header) {
  if (header.op == ChangeHeader::Op::kSnapshot) return header.ends_snapshot && header.follows_no_commit;
  return header.op != ChangeHeader::Op::kIncrementalSnapshot;
}

void Count(Decoded::Kind kind, RecordCounts& counts) {
  counts.other_tables += kind == Decoded::Kind::kOtherTable ? 1 : 0;
  counts.tombstones += kind == Decoded::Kind::kTombstone ? 1 : 0;
  counts.control += kind == Decoded::Kind::kControl ? 1 : 0;
}

bool HasRoom(const Parcel& parcel, size_t records) {
  return records < kParcelRecordsMax && parcel.batch.bytes() < Parcel::kFullBytes;
}

}  // namespace

ParcelReader::ParcelReader(RecordSource& source, std::span<const TableLayout> tables, const StoreStatus& stored,
                           const std::optional<MergeOptions>& merge)
    : source_(source), decoder_(tables), sequencer_(stored), one_record_(tables) {
  if (merge) merger_.emplace(sequencer_, tables, *merge);
}

void ParcelReader::Run(ParcelQueue& queue, Monitor& monitor) {
  while (std::unique_ptr<Parcel> parcel = queue.Acquire()) {
    if (!merger_) {
      Fill(*parcel);
    } else if (const Status filled = Catch([&] { FillMerged(*merger_, *parcel); }); !filled.ok()) {
      parcel->fault = filled.error();
      parcel->is_last = true;
    }
    parcel->milestone = sequencer_.Cut(parcel->batch);
    parcel->milestone.read_us = monitor.BatchRead(parcel->batch, sequencer_.awaits_kafka());
    parcel->milestone.splits_transaction = merger_ && merger_->splits_transaction();
    const bool is_last = parcel->is_last;
    queue.Push(std::move(parcel));
    if (is_last) return;
  }
}

void ParcelReader::Fill(Parcel& parcel) {
  for (size_t records = 0; HasRoom(parcel, records);) {
    Delivery delivery = source_.Poll(sequencer_, records == 0);
    records += delivery.records.size();
    if (delivery.survey) sequencer_.NoteSurvey(*delivery.survey);
    if (const Status decoded = Decode(delivery.records, parcel); !decoded.ok()) delivery.fault = decoded.error();
    parcel.is_last = delivery.fault || delivery.is_last;
    if (delivery.fault) {
      parcel.fault = std::move(delivery.fault);
      return;
    }
    for (const OffsetReached& reached : delivery.reached) sequencer_.NoteReached(reached);
    if (delivery.is_last) sequencer_.NoteEndOfInput();
    if (delivery.is_last || !delivery.has_more) return;
  }
}

Status ParcelReader::Decode(std::span<const Record> records, Parcel& parcel) {
  const Record* unhashed = nullptr;  // Only the last of a stretch from one partition needs a hash.
  Status status;
  for (const Record& record : records) {
    if (sequencer_.HasRead(record)) {
      ++parcel.counts.already_read;
      continue;
    }
    if (unhashed != nullptr && (unhashed->partition != record.partition || unhashed->topic != record.topic)) {
      sequencer_.NoteHash(*std::exchange(unhashed, nullptr));
    }
    status = Decode(record, parcel);
    if (!status.ok()) break;
    unhashed = &record;
  }
  if (unhashed != nullptr) sequencer_.NoteHash(*unhashed);
  return status;
}

Status ParcelReader::Decode(const Record& record, Parcel& parcel) {
  const size_t changes_before = parcel.batch.changes().size();
  const Result<Decoded> decoded = decoder_.Decode(record, parcel.batch);
  if (!decoded.ok()) return source_.Locate(decoded.error());
  Note(record, *decoded, changes_before, 0, parcel);
  return {};
}

void ParcelReader::Note(const Record& record, const Decoded& decoded, size_t changes_before, uint64_t hash,
                        Parcel& parcel) {
  Count(decoded.kind, parcel.counts);
  parcel.counts.null_as_default += decoded.null_as_default ? 1 : 0;
  if (decoded.is_heartbeat) sequencer_.NoteHeartbeat();
  if (parcel.batch.changes().size() == changes_before) {
    sequencer_.NoteRecord(record, decoded.source_time_us, false, hash);
  } else {
    const ChangeHeader& header = parcel.batch.changes().back().header;
    sequencer_.NoteRecord(record, ShowsProgress(header) ? decoded.source_time_us : 0, header.ends_snapshot, hash);
    sequencer_.NoteConnector(record, parcel.batch.origins()[header.origin].connector);
  }
}

// Releasing comes before reading, so no more is held than the order calls for.
void ParcelReader::FillMerged(Merger& merger, Parcel& parcel) {
  size_t records = 0;
  for (bool has_more = true;;) {
    merger.Tend(Merger::Clock::now());
    for (; HasRoom(parcel, records); ++records) {
      const size_t changes_before = parcel.batch.changes().size();
      const std::optional<Merger::Released> released = merger.Release(parcel.batch);
      if (!released) break;
      Note(released->record, released->decoded, changes_before, released->hash, parcel);
    }
    merger.Tend(Merger::Clock::now());
    parcel.is_last = merger.is_drained();
    if (parcel.is_last) return sequencer_.NoteEndOfInput();
    if (!HasRoom(parcel, records) || !has_more) return;
    if (fault_) Throw(*fault_);
    const Delivery delivery = source_.Poll(sequencer_, records == 0);
    records += delivery.records.size();
    has_more = delivery.has_more;
    Hold(delivery, merger, parcel);
  }
}

void ParcelReader::Hold(const Delivery& delivery, Merger& merger, Parcel& parcel) {
  if (delivery.survey) {
    sequencer_.NoteSurvey(*delivery.survey);
    merger.NoteSurvey(*delivery.survey);
  }
  for (const Record& record : delivery.records) {
    if (sequencer_.HasRead(record) || merger.HasRead(record)) {
      ++parcel.counts.already_read;
      continue;
    }
    one_record_.Clear();
    const Result<Decoded> decoded = decoder_.Decode(record, one_record_);
    if (!decoded.ok()) {
      fault_ = source_.Locate(decoded.error());
      return;
    }
    merger.Hold(record, *decoded, one_record_);
  }
  fault_ = delivery.fault;
  if (fault_) return;
  for (const OffsetReached& reached : delivery.reached) merger.NoteReached(reached);
  if (delivery.is_last) merger.NoteEndOfInput();
}

}  // namespace viewkeeper
