#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "views/base/memory_budget.h"
#include "views/store/store.h"

namespace rocksdb {
class DB;
class Env;
class Snapshot;
class WriteBatch;
}  // namespace rocksdb

namespace viewkeeper {

// Writes that reach a RocksDatabase together.
class RocksBatch {
 public:
  explicit RocksBatch(size_t bytes_expected);
  ~RocksBatch();

  void Put(std::string_view key, std::string_view value);
  void Delete(std::string_view key);

  bool empty() const;
  size_t bytes() const { return bytes_; }  // Of the keys and values.
  // Calls `visit` for each write in turn. It may throw a Failure.
  void ForEachKey(absl::FunctionRef<void(std::string_view)> visit) const;

 private:
  friend class RocksDatabase;

  std::unique_ptr<rocksdb::WriteBatch> batch_;
  size_t bytes_ = 0;
};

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

  // Rewrites every file, without what no snapshot needs. Safe beside other calls. Gives up once `cancelled` is set.
  void CompactAll(std::atomic<bool>& cancelled);

  // Rises with every write, over the database's whole life.
  uint64_t sequence() const;
  Snapshot TakeSnapshot();

  // With a null snapshot, both read the latest writes. Requires: `range` has an end.
  bool Get(const Snapshot& snapshot, std::string_view key, std::string& value) const;
  std::unique_ptr<Cursor> Scan(const Snapshot& snapshot, KeyRange range, Direction direction) const;

  const std::string& path() const { return path_; }

 private:
  explicit RocksDatabase(std::string path);

  std::string path_;
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> database_;
};

}  // namespace viewkeeper
