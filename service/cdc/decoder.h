#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "service/cdc/record.h"
#include "service/cdc/transaction_note.h"
#include "views/base/error.h"
#include "views/maintain/change.h"

namespace viewkeeper {

struct Decoded {
  enum class Kind : uint8_t {
    kChange,      // Of a stored table.
    kOtherTable,  // A change of a table that no view reads, such as the source heartbeat's.
    kTombstone,
    kControl,  // Transaction metadata, a notification, a heartbeat-topic record or a logical message.
  };

  Kind kind = Kind::kControl;
  int64_t source_time_us = 0;    // The source database's own time in the record. 0 if it has none.
  bool is_heartbeat = false;     // A change of the table viewkeeper_heartbeat.
  bool null_as_default = false;  // The converter has written a field's default in place of NULL.
  TransactionNote transaction;
  // A source heartbeat's column "snapshot", which is pg_current_snapshot() as text. Valid until the next record.
  std::string_view heartbeat_snapshot;
};

// Turns Debezium's records into changes. One for each thread.
class Decoder {
 public:
  // `tables` outlives the decoder.
  explicit Decoder(std::span<const TableLayout> tables);
  ~Decoder();

  // Adds the record's changes to `batch`. On an error, whose place names the topic, partition and offset, adds nothing.
  // The error of a record with kNoOffset has no place.
  Result<Decoded> Decode(const Record& record, ChangeBatch& batch);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace viewkeeper
