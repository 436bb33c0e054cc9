#include "service/cdc/decoder.h"

#include <absl/container/flat_hash_map.h>
#include <xxhash.h>

#include <algorithm>

#include "service/cdc/envelope.h"
#include "service/cdc/row_reader.h"
#include "service/cdc/schema_block.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;

void CheckBytes(std::string_view payload) {
  if (payload.size() > kRecordBytesMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "the record has {} bytes, over the limit of {} MiB", payload.size(),
                    kRecordBytesMax >> 20)
              .WithHint("leave the large column out with the connector's column.exclude.list"));
  }
  // A schema registry's framing starts with the byte 0 or 1.
  if (!payload.empty() && static_cast<uint8_t>(payload[0]) <= 1) {
    Throw(MakeError(sqlstate::kNotSupported, "the record is not JSON: it looks like Avro")
              .WithHint("use org.apache.kafka.connect.json.JsonConverter as the value.converter"));
  }
}

// Stored with each row, so it must never change.
uint32_t TablePartOf(std::string_view partition) { return std::max(XXH32(partition.data(), partition.size(), 0), 1U); }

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
  explicit Impl(std::span<const TableLayout> tables) : tables_(tables) {
    for (uint32_t table = 0; table < tables.size(); ++table) {
      const TableLayout& layout = tables[table];
      default_readers_.emplace_back(layout, std::span<const SentColumn>());
      takers_[{layout.schema, layout.name}].push_back({table});
      for (const std::string_view partition : layout.partitions) {
        const size_t dot = partition.find('.');
        takers_[{partition.substr(0, dot), partition.substr(dot + 1)}].push_back({table, TablePartOf(partition)});
      }
    }
  }

  Decoded Decode(const Record& record, ChangeBatch& batch) {
    if (!record.payload || *record.payload == "null") return {Decoded::Kind::kTombstone};
    CheckBytes(*record.payload);
    const auto [payload, block] = unwrapper_.Unwrap(*record.payload);
    if (payload.is_null()) return {Decoded::Kind::kTombstone};
    Envelope event;
    if (!ReadEnvelope(payload, event)) return Control(event);

    ChangeHeader& header = event.header;
    header.offset = record.offset;
    header.changes_key =
        (header.op == Op::kInsert || header.op == Op::kDelete) && (record.has_key_change_header || !record.has_headers);
    const int64_t source_time_us = header.op == Op::kIncrementalSnapshot ? 0 : header.position.time_us;

    const auto found = takers_.find({event.schema, event.table});
    const std::span<Taker> takers = found != takers_.end() ? std::span(found->second) : std::span<Taker>();
    values_.Reset();
    for (Taker& taker : takers) Read(event, block, taker);
    // Nothing fails from here on.
    header.origin = batch.AddOrigin(record.topic, record.partition, event.connector, record.run_id);
    for (const Taker& taker : takers) Add(header, taker, batch);
    if (takers.empty()) batch.AddPassedOver(header);
    Decoded decoded{takers.empty() ? Decoded::Kind::kOtherTable : Decoded::Kind::kChange, source_time_us,
                    event.table == "viewkeeper_heartbeat", event.null_as_default, event.transaction};
    if (decoded.is_heartbeat && event.after != nullptr) decoded.heartbeat_snapshot = event.after->TextOf("snapshot");
    return decoded;
  }

 private:
  // A stored table that takes a source table's events, with what it has read of the current one. A partition has
  // several if views read both it and its parent.
  struct Taker {
    uint32_t table = 0;
    uint32_t table_part = 0;  // If the source table is a partition of the stored one.
    std::vector<Value> row;
    std::vector<Value> old_key;  // Empty unless an update changes the key.
  };

  Decoded Control(const Envelope& event) const {
    Decoded decoded{.transaction = event.transaction};
    if (event.data_collections == nullptr) return decoded;
    for (const JsonNode& collection : *event.data_collections) {
      const std::string_view name = collection.TextOf("data_collection");
      const size_t dot = name.find('.');
      const JsonNode* count = collection.Find("event_count");
      if (count != nullptr && takers_.contains({name.substr(0, dot), name.substr(dot + 1)})) {
        decoded.transaction.events += std::max<int64_t>(count->integer().value_or(0), 0);
      }
    }
    return decoded;
  }

  void Read(const Envelope& event, SchemaBlock* block, Taker& taker) {
    const TableLayout& layout = tables_[taker.table];
    const Op op = event.header.op;
    taker.old_key.clear();
    if (op == Op::kTruncate) return taker.row.clear();
    const RowReader& reader = block != nullptr ? block->ReaderFor(layout) : default_readers_[taker.table];
    if (op == Op::kDelete) return reader.ReadKey(Require(event.before, "before", layout), values_, taker.row);
    const bool in_snapshot = op == Op::kSnapshot || op == Op::kIncrementalSnapshot;
    reader.ReadRow(Require(event.after, "after", layout), in_snapshot, values_, taker.row);
    if (op == Op::kUpdate && event.before != nullptr && reader.HasOtherKey(*event.before, taker.row, values_)) {
      reader.ReadKey(*event.before, values_, taker.old_key);
    }
  }

  static void Add(ChangeHeader& header, const Taker& taker, ChangeBatch& batch) {
    header.table_part = taker.table_part;
    if (taker.old_key.empty()) return batch.Add(header, taker.table, taker.row);
    ChangeHeader half = header;
    half.changes_key = true;
    half.op = Op::kDelete;
    batch.Add(half, taker.table, taker.old_key);
    half.op = Op::kInsert;
    batch.Add(half, taker.table, taker.row);
  }

  std::span<const TableLayout> tables_;
  std::vector<RowReader> default_readers_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::vector<Taker>>
      takers_;  // By schema and name.
  Unwrapper unwrapper_;
  ValueReader values_;
};

Decoder::Decoder(std::span<const TableLayout> tables) : impl_(std::make_unique<Impl>(tables)) {}

Decoder::~Decoder() = default;

Result<Decoded> Decoder::Decode(const Record& record, ChangeBatch& batch) {
  try {
    return impl_->Decode(record, batch);
  } catch (const Failure& failure) {
    Error error = failure.error();
    if (error.hint.empty())
      error.hint = "check that the topic holds only Debezium's events, written by its JSON converter";
    if (record.offset == kNoOffset) return error;
    return std::move(error).At(
        fmt::format("topic {} partition {} offset {}", record.topic, record.partition, record.offset));
  }
}

}  // namespace viewkeeper
