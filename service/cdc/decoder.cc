#include "service/cdc/decoder.h"

#include <map>

#include "service/cdc/event_reader.h"
#include "service/cdc/shard_guard.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;

const JsonNode& Require(const JsonNode* image, std::string_view name, const TableLayout& layout) {
  if (image == nullptr) {
    Throw(MakeError(sqlstate::kBadData, "table {}: the event has no \"{}\" row", layout.QualifiedName(), name)
              .WithHint("check that the table has a replica identity, and that no transform removes the row"));
  }
  return *image;
}

}  // namespace

class Decoder::Impl {
 public:
  Impl(std::span<const TableLayout> tables, DecodeOptions options)
      : tables_(tables),
        shard_(options.shard ? std::make_unique<ShardGuard>(*options.shard, tables) : nullptr),
        events_(tables, std::move(options)),
        rows_(tables.size()) {}

  EventReader& events() { return events_; }

  Decoded Decode(const Record& record, FoundEvent& event, ChangeBatch& batch) {
    const EventReader::Outcome outcome = events_.Read(record, event);
    if (outcome == EventReader::Outcome::kTombstone) return {Decoded::Kind::kTombstone};
    if (outcome == EventReader::Outcome::kControl) {
      if (event.data_collections != nullptr) {
        event.transaction.events = events_.CountStoredEvents(*event.data_collections, event.is_mysql);
      }
      return {.transaction = event.transaction};
    }

    ChangeHeader& header = event.header;
    header.offset = record.offset;
    header.changes_key =
        (header.op == Op::kInsert || header.op == Op::kDelete) && (record.has_key_change_header || !record.has_headers);
    const auto takers = event.route != nullptr ? std::span(event.route->takers) : std::span<TableRouter::Taker>();
    values_.Reset();
    for (const TableRouter::Taker taker : takers) Read(event, taker.table);
    if (shard_) [[unlikely]]
      FitToShard(record, event, takers);
    // Nothing fails from here on.
    if (event.has_unmarked_snapshots) MarkSnapshotEnd(event);
    header.origin = batch.AddOrigin(record.topic, record.partition, event.connector, record.run_id);
    for (const TableRouter::Taker taker : takers) Add(header, taker, batch);
    if (takers.empty()) batch.AddPassedOver(header);
    const bool is_heartbeat = event.table == "viewkeeper_heartbeat" && (!shard_ || shard_->ReadHeartbeat(event, batch));
    return {.kind = takers.empty() ? Decoded::Kind::kOtherTable : Decoded::Kind::kChange,
            .source_time_us = header.op == Op::kIncrementalSnapshot ? 0 : header.position.time_us,
            .is_heartbeat = is_heartbeat,
            .null_as_default = event.null_as_default,
            .deletes_by_tombstone = event.deletes_by_tombstone,
            .transaction = event.transaction,
            .heartbeat_snapshot = is_heartbeat && event.after != nullptr ? event.after->TextOf("snapshot") : ""};
  }

  // As the schema files have it.
  std::string NameTable(const FoundEvent& event) {
    if (event.table.empty() || (event.route == nullptr && event.header.log == kUnorderedLog)) return "";
    const TableRouter::Route* route = event.schema_may_be_database ? events_.FindRoute(event) : nullptr;
    return route != nullptr ? tables_[route->takers[0].table].QualifiedName()
                            : fmt::format("{}.{}", event.schema, event.table);
  }

  std::string table_of_failure;

 private:
  // What has been read of the current event for one stored table.
  struct Rows {
    SchemaBlock undescribed;
    std::vector<Value> row;
    std::vector<Value> old_key;  // Empty unless an update changes the key.
  };

  void FitToShard(const Record& record, SourceEvent& event, std::span<const TableRouter::Taker> takers) {
    for (const TableRouter::Taker taker : takers) shard_->CheckPlace(record, event, taker.table);
    // The row that is marked as a snapshot's last goes to one partition only.
    event.has_unmarked_snapshots = true;
    event.header.hides_snapshot_end = event.header.op == Op::kSnapshot;
  }

  // Marks a connector's first change after a snapshot, which an earlier process may have read.
  void MarkSnapshotEnd(SourceEvent& event) {
    auto known = snapshot_sent_ns_.find(event.connector);
    if (known == snapshot_sent_ns_.end()) known = snapshot_sent_ns_.emplace(event.connector, 0).first;
    ChangeHeader& header = event.header;
    if (header.op == Op::kSnapshot) {
      known->second = header.sent_ns;
    } else if (header.sent_ns >= known->second && header.op != Op::kIncrementalSnapshot) {
      header.ends_snapshot = true;
      known->second = INT64_MAX;
    }
  }

  void Read(const FoundEvent& event, uint32_t table) {
    const TableLayout& layout = tables_[table];
    Rows& rows = rows_[table];
    const Op op = event.header.op;
    rows.old_key.clear();
    if (op == Op::kTruncate) return rows.row.clear();
    SchemaBlock& block = event.block != nullptr ? *event.block : rows.undescribed;
    RowReader& reader = block.ReaderFor(layout, {event.modes, event.is_mysql});
    if (op == Op::kDelete) return reader.ReadKey(Require(event.before, "before", layout), values_, rows.row);
    const bool may_have_placeholders = (op == Op::kInsert || op == Op::kUpdate) && event.header.log != kOutboxLog;
    reader.ReadRow(Require(event.after, "after", layout), may_have_placeholders, values_, rows.row);
    if (op == Op::kUpdate && event.before != nullptr && reader.HasOtherKey(*event.before, rows.row, values_)) {
      reader.ReadKey(*event.before, values_, rows.old_key);
    }
  }

  void Add(ChangeHeader& header, TableRouter::Taker taker, ChangeBatch& batch) const {
    const Rows& rows = rows_[taker.table];
    header.table_part = taker.table_part;
    if (rows.old_key.empty()) return batch.Add(header, taker.table, rows.row);
    ChangeHeader half = header;
    half.changes_key = true;
    half.op = Op::kDelete;
    batch.Add(half, taker.table, rows.old_key);
    half.op = Op::kInsert;
    batch.Add(half, taker.table, rows.row);
  }

  std::span<const TableLayout> tables_;
  std::unique_ptr<ShardGuard> shard_;
  EventReader events_;
  std::vector<Rows> rows_;  // By table.
  ValueReader values_;
  std::map<std::string, int64_t, std::less<>> snapshot_sent_ns_;  // By connector.
};

Decoder::Decoder(std::span<const TableLayout> tables, DecodeOptions options)
    : impl_(std::make_unique<Impl>(tables, std::move(options))) {}

Decoder::~Decoder() = default;

void Decoder::Resume(std::span<const PartitionProgress> partitions) {
  for (const PartitionProgress& partition : partitions) {
    if (partition.deletes_by_tombstone) impl_->events().NoteTombstones(partition.topic, true);
  }
}

Result<Decoded> Decoder::Decode(const Record& record, ChangeBatch& batch) {
  FoundEvent event;
  try {
    return impl_->Decode(record, event, batch);
  } catch (const Failure& failure) {
    impl_->table_of_failure = impl_->NameTable(event);
    Error error = failure.error();
    if (error.hint.empty()) error.hint = "check that the topic holds only Debezium's events, as JSON or Avro";
    if (record.offset == kNoOffset) return error;
    return std::move(error).At(
        fmt::format("topic {} partition {} offset {}", record.topic, record.partition, record.offset));
  }
}

std::string Decoder::table_of_failure() const { return impl_->table_of_failure; }

}  // namespace viewkeeper
