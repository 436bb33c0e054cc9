#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "service/transactions/transaction_ids.h"

namespace viewkeeper {

// A transaction's place among its connector's commits, or the latest place of many.
struct CommitMark {
  uint64_t id = 0;
  uint64_t order = 0;
  int64_t time_us = 0;

  // Whether `other` is this transaction or an earlier one. A restore sets back the order, and a clock may be set back,
  // so both must say so.
  bool Covers(const CommitMark& other) const {
    return other.time_us <= time_us &&
           (other.id == id || other.order < order || (other.order == order && other.time_us < time_us));
  }
  void MoveTo(const CommitMark& next) { *this = {next.id, next.order, std::max(time_us, next.time_us)}; }
};

// How far whole transactions have been applied. It is stored with each commit, as StoreStatus::transactions.
struct TransactionState {
  struct Connector {
    std::string name;
    CommitMark events;     // Of those applied.
    int64_t loose_us = 0;  // As below, for this connector alone.
  };

  // A BEGIN that the offsets have passed before its transaction.
  struct Begin {
    uint64_t id = 0;
    int64_t time_us = 0;
    int64_t stamp_ns = 0;  // Kafka's.
  };

  // A topic that holds BEGIN and END records.
  struct Log {
    std::string topic;
    uint32_t connector = 0;
    CommitMark ends;
    TransactionIds applied;
    std::vector<Begin> begins;
  };

  // Transactions that committed up to this source time are not waited for, since part of one may never be read.
  int64_t loose_us = 0;
  bool is_off = false;     // The last run did not wait for any, so its offsets may lie anywhere.
  int64_t skipped_us = 0;  // When a record was last skipped. Its transaction committed before that.
  std::vector<Connector> connectors;
  std::vector<Log> logs;

  std::string Packed() const;
  static TransactionState Unpacked(std::string_view bytes);  // Of no bytes too. Throws a corruption Failure.
};

// Debezium names a connector's transaction topic PREFIX.transaction, and a table's PREFIX.SCHEMA.TABLE.
inline constexpr std::string_view kTransactionTopicSuffix = ".transaction";
// For that form, or PREFIX.NAME as a router makes it. Otherwise empty.
std::string TransactionTopicOf(std::string_view topic);

}  // namespace viewkeeper
