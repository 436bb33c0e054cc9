#pragma once

#include <cstdint>
#include <string_view>

namespace viewkeeper {

// What Debezium's transaction metadata says in one record, for any kind of source.
struct TransactionNote {
  enum class Kind : uint8_t { kNone, kEvent, kBegin, kEnd };

  Kind kind = Kind::kNone;
  uint64_t id = 0;  // The same in a transaction's BEGIN, events and END. PostgreSQL: txId.
  // An event: its total_order. An END: a number that rises with commits, in PostgreSQL the commit's LSN.
  uint64_t order = 0;
  uint64_t events = 0;  // An END: how many of its events are of stored tables.
  int64_t time_us = 0;  // A BEGIN or an END: the commit's time from 1970, in whole milliseconds.
};

// Reads `txId:lsn` or `txId` (PostgreSQL), `uuid:n` (MySQL), `domain-server-n` (MariaDB) or `file=name.n,pos=n`, and
// sets `id`, and `order` as for an END.
TransactionNote ReadTransactionId(TransactionNote::Kind kind, std::string_view text);

}  // namespace viewkeeper
