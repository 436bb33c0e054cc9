#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "views/base/memory_budget.h"
#include "views/store/rocksdb/batch.h"
#include "views/store/store.h"

namespace rocksdb {
class DB;
class Snapshot;
}  // namespace rocksdb

namespace viewkeeper {

// RocksDB with our options, as plain ordered bytes: no key is reserved here. Faults throw a Failure.
class RocksDatabase {
 public:
  using Snapshot = std::shared_ptr<const rocksdb::Snapshot>;

  static std::unique_ptr<RocksDatabase> OpenForWriting(const std::string& path, const MemoryBudget& budget);
  // Frozen as it is now, whatever another process does to it afterwards.
  static std::unique_ptr<RocksDatabase> OpenForReading(const std::string& path);
  // Whether OpenForWriting() made, or was about to make, the folder.
  static bool IsOurs(const std::string& path);
  ~RocksDatabase();

  // Atomic and durable. Empties `batch`.
  void Write(RocksBatch& batch);

  // No compaction starts until `work` is done.
  void HoldCompactionsDuring(absl::FunctionRef<void()> work);

  // Rewrites every file, without what no snapshot needs. Safe beside other calls. Gives up once `cancelled` is set.
  void CompactAll(std::atomic<bool>& cancelled);

  // Rises with every write, over the database's whole life.
  uint64_t sequence() const;
  Snapshot TakeSnapshot();

  // With a null snapshot, these read the latest writes. Requires: `range` has an end.
  bool Get(const Snapshot& snapshot, std::string_view key, std::string& value) const;
  std::unique_ptr<PendingValues> GetMany(const Snapshot& snapshot, std::span<const std::string_view> keys) const;
  std::unique_ptr<Cursor> Scan(const Snapshot& snapshot, KeyRange range, Direction direction) const;

  const std::string& path() const { return path_; }

 private:
  class Writer;

  explicit RocksDatabase(std::string path);

  bool GetSlice(const Snapshot& snapshot, std::span<const std::string_view> keys, size_t first,
                ValueVisitor visit) const;

  std::string path_;
  std::unique_ptr<rocksdb::DB> database_;
  std::unique_ptr<Writer> writer_;  // Null for a reader. It opens and closes `database_`.
};

}  // namespace viewkeeper
