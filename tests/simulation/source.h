#pragma once

#include <vector>

#include "tests/simulation/world.h"

namespace viewkeeper::simulation {

// A truncate has neither row.
struct Change {
  TableId table = kCustomers;
  uint64_t lsn = 0;
  std::optional<Row> before;
  std::optional<Row> after;
};

struct Transaction {
  uint64_t id = 0;
  uint64_t first_lsn = 0;
  uint64_t end_lsn = 0;
  int64_t time_us = 0;
  std::vector<Change> changes;
};

// A database with row locks and a log. It enforces no foreign key, so children come before parents and outlive them.
class Source {
 public:
  explicit Source(World& world);

  // Begins, goes on with or commits one of several open transactions.
  void Step();

  const Tables& tables() const { return tables_; }
  const std::vector<Transaction>& log() const { return log_; }  // In commit order.
  const std::vector<Transaction>& open() const { return open_; }
  uint64_t NextLsn() { return lsn_ += 8; }
  uint64_t NextTransactionId() { return next_id_++; }

 private:
  void Write(Transaction& transaction);
  void Update(const Transaction& transaction, Change& change);
  void Commit(size_t position);
  std::optional<Row> Visible(const Transaction& reader, TableId table, int64_t id) const;
  // Without an id, whether any row of the table is.
  bool IsLocked(const Transaction& asker, TableId table, std::optional<int64_t> id) const;
  int64_t AnyId(TableId table);
  Row AnyRow(TableId table, int64_t id);

  World& world_;
  bool has_large_order_;
  Tables tables_;
  std::array<std::map<int64_t, uint64_t>, kTableCount> deleted_at_;  // The LSN of each key's last delete.
  std::vector<Transaction> open_;
  std::vector<Transaction> log_;
  uint64_t lsn_ = 1000;
  uint64_t next_id_;
};

}  // namespace viewkeeper::simulation
