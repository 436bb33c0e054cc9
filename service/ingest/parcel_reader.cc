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
                           const IngestOptions& options, bool keeps_order)
    : source_(source),
      decoder_(tables, options.formats),
      sequencer_(stored),
      merger_(sequencer_, tables, stored, options.merge, keeps_order),
      skipper_(options.skip.records),
      turns_(sequencer_, options.budget) {
  decoder_.Resume(stored.partitions);
}

void ParcelReader::Run(ParcelQueue& queue, Monitor& monitor) {
  while (std::unique_ptr<Parcel> parcel = queue.Acquire()) {
    const Status filled = Catch([&] { Fill(*parcel); });
    if (!filled.ok()) {
      parcel->fault = filled.error();
      parcel->is_last = true;
    }
    parcel->milestone = sequencer_.Cut(parcel->batch);
    parcel->milestone.read_us = monitor.BatchRead(parcel->batch, sequencer_.awaits_kafka(), sequencer_.frontier_us());
    parcel->milestone.splits_transaction = merger_.splits_transaction();
    parcel->milestone.holds_clock = merger_.holds_more_of_transaction();
    parcel->transactions = merger_.TakeState();
    parcel->holdup = merger_.holdup();
    if (parcel->holdup && parcel->is_last) parcel->milestone.frontier_us = 0;
    TakeTurns(parcel->batch);
    const bool is_last = parcel->is_last;
    queue.Push(std::move(parcel));
    if (is_last) return;
  }
}

// The merger would have to hold a partition's whole turn until the others had caught up with it.
void ParcelReader::TakeTurns(const ChangeBatch& batch) {
  if (merger_.is_engaged() ? turns_.End() : turns_.Note(batch, groups_cached_, PartitionTurns::Clock::now()))
    source_.Rest(turns_.resting());
}

// Releasing comes before reading, so no more is held than must be.
void ParcelReader::Fill(Parcel& parcel) {
  size_t records = 0;
  for (bool has_more = true; Release(parcel, records);) {
    if (fault_) Throw(*fault_);
    if (merger_.input_ended()) {
      parcel.is_last = true;
      return sequencer_.NoteEndOfInput();
    }
    if (!has_more) return;
    const Delivery delivery = source_.Poll(sequencer_, records == 0);
    records += delivery.records.size();
    has_more = delivery.has_more;
    Take(delivery, parcel);
  }
}

// False if the parcel must be closed.
bool ParcelReader::Release(Parcel& parcel, size_t& records) {
  if (!merger_.is_engaged()) return HasRoom(parcel, records);
  // Else a busy stream might never close one where the writer may commit.
  const bool must_close = merger_.splits_transaction();
  while (HasRoom(parcel, records)) {
    if (!merger_.has_chosen()) {
      if (must_close) return false;
      if (!merger_.Choose()) {
        merger_.Tend(Merger::Clock::now());
        if (!merger_.input_ended() || !merger_.Choose()) return true;
      }
    }
    const size_t changes_before = parcel.batch.changes().size();
    const Merger::Released released = merger_.Release(parcel.batch);
    Note(released.record, released.decoded, changes_before, released.hash, parcel);
    ++records;
  }
  merger_.Tend(Merger::Clock::now());
  return false;
}

void ParcelReader::Take(const Delivery& delivery, Parcel& parcel) {
  if (delivery.survey) {
    merger_.NoteSurvey(*delivery.survey);
    sequencer_.NoteSurvey(*delivery.survey);
  }
  const Status taken = Take(delivery.records, parcel);
  fault_ = taken.ok() ? delivery.fault : taken.error();
  if (fault_) return;
  for (const OffsetReached& reached : delivery.reached) {
    if (merger_.is_engaged()) {
      merger_.NoteReached(reached);
    } else {
      sequencer_.NoteReached(reached);
    }
  }
  if (delivery.is_last) merger_.NoteEndOfInput();
}

Status ParcelReader::Take(std::span<const Record> records, Parcel& parcel) {
  const Record* unhashed = nullptr;  // Only the last of a stretch from one partition needs a hash.
  Status status;
  for (const Record* record = records.data(); record != records.data() + records.size();) {
    const bool is_held = merger_.is_engaged();
    if (sequencer_.HasRead(*record) || (is_held && merger_.HasRead(*record))) {
      ++parcel.counts.already_read;
      ++record;
      continue;
    }
    if (unhashed != nullptr && (unhashed->partition != record->partition || unhashed->topic != record->topic)) {
      sequencer_.NoteHash(*std::exchange(unhashed, nullptr));
    }
    const size_t changes_before = parcel.batch.changes().size();
    const Result<Decoded> decoded = Decode(*record, is_held ? merger_.EmptiedBatch() : parcel.batch);
    if (!decoded.ok()) {
      status = source_.Locate(decoded.error());
      break;
    }
    if (is_held) {
      merger_.Hold(*record++, *decoded);
    } else if (merger_.Wants(*decoded)) {
      parcel.batch.KeepChanges(changes_before);  // The record is then decoded again.
    } else {
      Note(*record, *decoded, changes_before, 0, parcel);
      unhashed = record++;
    }
  }
  if (unhashed != nullptr) sequencer_.NoteHash(*unhashed);
  return status;
}

Result<Decoded> ParcelReader::Decode(const Record& record, ChangeBatch& batch) {
  Result<Decoded> decoded = decoder_.Decode(record, batch);
  if (!decoded.ok()) [[unlikely]] {
    RETURN_IF_ERROR(skipper_.Skip(record, decoded.error(), decoder_.table_of_failure()));
    merger_.NoteLostRecord();
    return Decoded();
  }
  // An END shows how far its partition has come, as a change does.
  if (decoded->transaction.kind == TransactionNote::Kind::kEnd) decoded->source_time_us = decoded->transaction.time_us;
  return decoded;
}

void ParcelReader::Note(const Record& record, const Decoded& decoded, size_t changes_before, uint64_t hash,
                        Parcel& parcel) {
  Count(decoded.kind, parcel.counts);
  if (skipper_.is_watching()) [[unlikely]] {
    if (std::optional<SkippedRecord> skipped = skipper_.Take(record)) parcel.skipped.push_back(std::move(*skipped));
  }
  parcel.counts.null_as_default += decoded.null_as_default ? 1 : 0;
  if (decoded.is_heartbeat) sequencer_.NoteHeartbeat();
  if (parcel.batch.changes().size() == changes_before) {
    sequencer_.NoteRecord(record, decoded.source_time_us, false, hash);
  } else {
    const ChangeHeader& header = parcel.batch.changes().back().header;
    sequencer_.NoteRecord(record, ShowsProgress(header) ? decoded.source_time_us : 0, header.ends_snapshot, hash);
    sequencer_.NoteConnector(record, parcel.batch.origins()[header.origin].connector, decoded.deletes_by_tombstone);
  }
}

}  // namespace viewkeeper
