#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "service/cdc/connector_profile.h"
#include "service/cdc/record.h"
#include "service/cdc/transaction_note.h"
#include "views/base/error.h"
#include "views/maintain/change.h"

namespace viewkeeper {

class SchemaRegistry;
struct ShardScope;

// What the records themselves may not say.
struct DecodeOptions {
  std::vector<ConnectorProfile> connectors;  // Others are taken to have Debezium's defaults.
  std::shared_ptr<SchemaRegistry> registry;  // Without one, Avro is refused.
  std::shared_ptr<const ShardScope> shard;   // With one, a change that belongs to another shard is refused.
};

struct Decoded {
  enum class Kind : uint8_t {
    kChange,      // Of a stored table.
    kOtherTable,  // A change of a table that no view reads, such as the source heartbeat's.
    kTombstone,
    kControl,  // Transaction metadata, a notification, a heartbeat-topic record, DDL or a logical message.
  };

  Kind kind = Kind::kControl;
  int64_t source_time_us = 0;         // The source database's own time in the record. 0 if it has none.
  bool is_heartbeat = false;          // A change of the table viewkeeper_heartbeat.
  bool null_as_default = false;       // The converter has written a field's default in place of NULL.
  bool deletes_by_tombstone = false;  // For PartitionProgress, if the record has changes.
  TransactionNote transaction;
  // A source heartbeat's column "snapshot", which is pg_current_snapshot() as text. Valid until the next record.
  std::string_view heartbeat_snapshot;
};

// Turns Debezium's records into changes. One for each thread.
class Decoder {
 public:
  // `tables` outlives the decoder.
  explicit Decoder(std::span<const TableLayout> tables, DecodeOptions options = {});
  ~Decoder();

  // Recalls what earlier processes have learnt of the topics.
  void Resume(std::span<const PartitionProgress> partitions);

  // Adds the record's changes to `batch`. On an error, whose place names the topic, partition and offset, adds nothing.
  // The error of a record with kNoOffset has no place. One with sqlstate::kIo is the registry's fault, not the
  // record's.
  Result<Decoded> Decode(const Record& record, ChangeBatch& batch);

  // "schema.name" of the record that Decode() has just refused, or "" if it did not get that far.
  std::string table_of_failure() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace viewkeeper
