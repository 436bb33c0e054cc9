#pragma once

#include <string_view>

#include "service/cdc/json_node.h"
#include "service/cdc/transaction_note.h"
#include "views/maintain/change.h"

namespace viewkeeper {

// A change in whatever form it was sent, with its rows still unread.
struct SourceEvent {
  ChangeHeader header;  // Without what only the Kafka record tells.
  std::string_view connector;
  std::string_view schema;  // Empty if it is not known.
  std::string_view table;
  bool schema_may_be_database = false;
  bool is_mysql = false;                // Or MariaDB.
  bool has_unmarked_snapshots = false;  // Its connector does not say which row of a snapshot is the last.
  bool null_as_default = false;
  const JsonNode* before = nullptr;  // Each is null or an object.
  const JsonNode* after = nullptr;
  TransactionNote transaction;                 // Also of a control record, but without `events`.
  const JsonNode* data_collections = nullptr;  // Of an END.
};

}  // namespace viewkeeper
