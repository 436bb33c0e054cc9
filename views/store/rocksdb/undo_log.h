#pragma once

#include <memory>
#include <string>

#include "views/store/rocksdb/database.h"

namespace viewkeeper {

// Lets a transaction be written in pieces, by first saving what each piece overwrites.
//
//   0xff 's'                                      -> phase | transaction     only while there are undo records
//   0xff 'u' | transaction (8 bytes) | user key   -> 0x00 if the key was absent, or 0x01 | its committed value
//
// The phase is 'o' while the transaction is open and 'c' once it has committed. Each transaction has its own
// prefix, so that none scans the tombstones of those before it. Faults throw a Failure.
class UndoLog {
 public:
  // Rolls back, or finishes clearing up after, a transaction that was cut short. May itself be cut short.
  UndoLog(RocksDatabase& database, size_t batch_bytes);

  // Whether a piece of the current transaction has been written.
  bool is_open() const { return !transaction_.empty(); }

  // Writes and empties `piece`, undoably. `committed` is the state before the transaction.
  void WritePiece(RocksBatch& piece, const RocksDatabase::Snapshot& committed);

  // Writes and empties the last piece, which commits the transaction. Requires: is_open().
  void Commit(RocksBatch& last_piece);

 private:
  // Deletes the undo records, after putting back what they hold if `restore` is set.
  void Close(bool restore);

  RocksDatabase& database_;
  size_t batch_bytes_;
  std::string transaction_;
};

// Reads a database that was opened for reading as if its open transaction, if any, had been rolled back.
std::unique_ptr<StoreReader> ReadLastCommit(std::unique_ptr<RocksDatabase> database);

}  // namespace viewkeeper
