#pragma once

#include <string_view>

#include "service/cdc/json_document.h"
#include "service/cdc/transaction_note.h"
#include "views/maintain/change.h"

namespace viewkeeper {

// A change event, with its rows still unread.
struct Envelope {
  ChangeHeader header;  // Without what only the Kafka record tells.
  std::string_view connector;
  std::string_view schema;
  std::string_view table;
  bool null_as_default = false;
  const JsonNode* before = nullptr;  // Each is null or an object.
  const JsonNode* after = nullptr;
  TransactionNote transaction;                 // Also of a control record, but without `events`.
  const JsonNode* data_collections = nullptr;  // Of an END.
};

// False for a control record. Throws a Failure, which says what `payload` looks like, if it is neither that nor a
// change event from PostgreSQL.
bool ReadEnvelope(const JsonNode& payload, Envelope& envelope);

}  // namespace viewkeeper
