#include "views/store/sqlite/sqlite_store.h"

#include <algorithm>
#include <atomic>

#include "views/base/crash_point.h"
#include "views/store/read_cache.h"
#include "views/store/reserved_keys.h"
#include "views/store/sqlite/entry_table.h"
#include "views/store/sqlite/mirror.h"
#include "views/store/sqlite/reader_pool.h"
#include "views/store/witness.h"
#include "views/store/write_latch.h"

namespace viewkeeper {
namespace {

// Applying waits while the log is copied to the database, about a millisecond for each of these megabytes.
constexpr size_t kLogBytesMax = size_t{4} << 20;

std::string PathIn(const std::string& folder) { return folder + "/" + std::string(kSqliteFileName); }

std::string WitnessIn(const std::string& folder) { return PathIn(folder) + "-commits"; }

// Leaves a transaction open.
SqliteConnection& StartWriting(SqliteConnection& connection, const MemoryBudget& budget) {
  const bool exists = EntryTable::Exists(connection);
  if (!exists) {
    connection.ReservePageChecksums();
    // Lets Scrub() shrink the file. It too can only be chosen before the first page is written.
    connection.Execute("PRAGMA auto_vacuum = INCREMENTAL");
  }
  connection.UseWriteAheadLog(std::min(kLogBytesMax, budget.total_bytes));
  if (!exists) {
    CrashPoint("open.file_created");
    connection.Execute("BEGIN IMMEDIATE");
    EntryTable::Create(connection);
    connection.Execute("COMMIT");
  }
  connection.Execute("BEGIN IMMEDIATE");
  // A killed process may have written a commit and not synced it. Once that is served, no power cut may take it back.
  connection.SyncLog();
  return connection;
}

class SqliteSnapshot : public StoreReader {
 public:
  explicit SqliteSnapshot(std::shared_ptr<SqliteReaderPool> pool) : pool_(std::move(pool)), reader_(pool_->Take()) {}
  ~SqliteSnapshot() override { pool_->GiveBack(std::move(reader_)); }

  Result<bool> Get(std::string_view key, std::string& value) override { return reader_->entries().Get(key, value); }

  std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) override {
    return reader_->entries().Scan(range, direction);
  }

 private:
  std::shared_ptr<SqliteReaderPool> pool_;
  std::unique_ptr<SqliteReaderPool::Reader> reader_;
};

// A read by key takes SQLite several pages from the file, since each commit empties its readers' caches.
class CachedSnapshot final : public SqliteSnapshot {
 public:
  // Requires: `commit` had been made before this call. SQLite may show a later one.
  CachedSnapshot(std::shared_ptr<SqliteReaderPool> pool, ReadCache& cache, ReadCache::Commit commit)
      : SqliteSnapshot(std::move(pool)), cache_(cache), commit_(commit) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    return cache_.Get(key, commit_, value, [&] { return SqliteSnapshot::Get(key, value); });
  }

 private:
  ReadCache& cache_;
  ReadCache::Commit commit_;
};

// The open transaction keeps other programs from writing. When it outgrows the cache, SQLite spills it to the log.
class SqliteStore final : public Store {
 public:
  SqliteStore(const std::string& folder, AdvisoryLock lock, const MemoryBudget& budget)
      : lock_(std::move(lock)),
        folder_(folder),
        connection_(PathIn(folder), SqliteConnection::Access::kWrite, budget.store_bytes() / 8 * 5),
        entries_(StartWriting(connection_, budget)),
        witness_(WitnessIn(folder), entries_, PathIn(folder)),
        mirror_(MakeSqliteMirror(connection_, latch_)),
        read_cache_(budget.total_bytes / ReadCache::kShareOfMemory),
        readers_(std::make_shared<SqliteReaderPool>(PathIn(folder))) {
    connection_.FailOnRollback(latch_);
  }

  Status Put(std::string_view key, std::string_view value) override {
    CheckNotReserved(key);
    read_cache_.NoteWrite(key, commits_ + 1);
    return latch_.Run([&] { entries_.Put(key, value); });
  }

  Status Delete(std::string_view key) override {
    CheckNotReserved(key);
    read_cache_.NoteWrite(key, commits_ + 1);
    return latch_.Run([&] { entries_.Delete(key); });
  }

  Status Flush() override {
    return latch_.Run([] {});
  }

  Status Commit() override {
    return latch_.Run([&] {
      CrashPoint("commit.begun");
      entries_.Put(CommitWitness::kKey, witness_.NextNumber());
      readers_->AroundCommit([&] { commit_.Run(); });
      CrashPoint("commit.durable");
      ++commits_;
      witness_.NoteCommit();
      begin_.Run();
    });
  }

  StoreReader& writer_view() override { return entries_; }

  Result<std::unique_ptr<StoreReader>> Snapshot() override {
    return Catch([&]() -> std::unique_ptr<StoreReader> {
      return std::make_unique<CachedSnapshot>(readers_, read_cache_, commits_);
    });
  }

  Status PrepareToScrub() override {
    return latch_.Run([&] { connection_.Execute("PRAGMA secure_delete = ON"); });
  }

  Result<bool> Scrub(bool /*wait*/) override {
    bool emptied = false;
    RETURN_IF_ERROR(latch_.Run([&] {
      connection_.Execute("PRAGMA incremental_vacuum");
      readers_->AroundCommit([&] {
        commit_.Run();
        CrashPoint("scrub.vacuumed");
        emptied = connection_.EmptyLog();
      });
      begin_.Run();
    }));
    return emptied;
  }

  ViewMirror* mirror() override { return mirror_.get(); }
  uint64_t SizeOnDisk() const override { return SizeOfFiles(folder_); }

 private:
  AdvisoryLock lock_;
  std::string folder_;
  WriteLatch latch_;
  SqliteConnection connection_;
  EntryTable entries_;
  CommitWitness witness_;
  SqliteStatement begin_ = connection_.Prepare("BEGIN IMMEDIATE");
  SqliteStatement commit_ = connection_.Prepare("COMMIT");
  std::unique_ptr<ViewMirror> mirror_;
  ReadCache read_cache_;
  std::atomic<ReadCache::Commit> commits_ = 0;
  std::shared_ptr<SqliteReaderPool> readers_;  // Closed before the writer, which checkpoints only if it is the last.
};

}  // namespace

std::unique_ptr<Store> OpenSqliteStore(const std::string& folder, AdvisoryLock lock, const MemoryBudget& budget) {
  return std::make_unique<SqliteStore>(folder, std::move(lock), budget);
}

std::unique_ptr<StoreReader> OpenSqliteReader(const std::string& folder) {
  const uint64_t witnessed = CommitWitness::Witnessed(WitnessIn(folder));
  auto reader = std::make_unique<SqliteSnapshot>(std::make_shared<SqliteReaderPool>(PathIn(folder)));
  CommitWitness::Require(witnessed, *reader, PathIn(folder));
  return reader;
}

}  // namespace viewkeeper
