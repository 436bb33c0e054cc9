#include "views/store/rocksdb/database.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/file_system.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>

#include <filesystem>
#include <mutex>

#include "views/store/damage.h"
#include "views/store/files.h"
#include "views/store/rocksdb/manifest_witness.h"

namespace viewkeeper {
namespace {

// A process that is opening the database for reading holds a shared lock on this file.
constexpr char kReadersLockName[] = "/READERS";
constexpr size_t kReaderCacheBytes = size_t{8} << 20;

Error ToError(const rocksdb::Status& status, std::string_view path) {
  if (status.IsCorruption()) return DamageError(path, status.ToString());
  return MakeError(sqlstate::kIo, "the store in {} failed: {}", path, status.ToString())
      .WithHint("check the disk's free space, health and permissions, then start again");
}

void ThrowIfFailed(const rocksdb::Status& status, std::string_view path) {
  if (!status.ok()) [[unlikely]]
    Throw(ToError(status, path));
}

// Deletes no file while a reader is opening, which would otherwise miss a table or, unnoticed, a whole log.
// RocksDB finds such a file again in its periodic sweep.
class ReaderSparingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit ReaderSparingFileSystem(const std::string& path)
      : FileSystemWrapper(WitnessManifests(path)), readers_(path + kReadersLockName, AdvisoryLock::Access::kCreate) {}

  const char* Name() const override { return "ReaderSparingFileSystem"; }

  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* context) override {
    const bool is_read = name.ends_with(".sst") || name.ends_with(".log") || name.find("/MANIFEST-") != name.npos;
    if (is_read && !NoReaderIsOpening()) return rocksdb::IOStatus::Busy("a reader is opening the store");
    return target()->DeleteFile(name, options, context);
  }

 private:
  // A reader that starts after this test finds a manifest that no longer needs the file.
  bool NoReaderIsOpening() {
    const std::lock_guard lock(mutex_);
    const Result<bool> free = Catch([&] {
      const bool locked = readers_.TryLockExclusive();
      readers_.Unlock();
      return locked;
    });
    return free.ok() && *free;
  }

  std::mutex mutex_;
  AdvisoryLock readers_;
};

rocksdb::Options CommonOptions(const std::shared_ptr<rocksdb::Cache>& cache) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache;
  table.block_size = 8 << 10;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters grow with the data, so they come in small parts through the cache.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  // A torn tail ends the log at the last whole commit. This mode rules out recycling log files.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  options.skip_stats_update_on_db_open = true;
  options.max_file_opening_threads = 2;
  return options;
}

rocksdb::Options WriterOptions(const MemoryBudget& budget) {
  // Memtables are charged to the cache, which shrinks as they grow. The rest is for flushes and compactions.
  const std::shared_ptr<rocksdb::Cache> cache = rocksdb::NewLRUCache(budget.store_bytes() / 8 * 7, /*shard bits*/ 2);
  rocksdb::Options options = CommonOptions(cache);
  options.create_if_missing = true;
  options.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(/*no limit of its own*/ 0, cache);
  options.write_buffer_size = budget.store_bytes() / 4;
  // Before 7.9, parallel flushes of more memtables could misorder updates.
  options.max_write_buffer_number = 2;
  options.max_background_jobs = 2;
  // A failed flush or compaction must fail the next write: some versions resume wrongly.
  options.paranoid_checks = true;
  options.max_bgerror_resume_count = 0;

  // One writer, whose keys ascend: each insert starts from the one before it.
  options.allow_concurrent_memtable_write = false;
  options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewCappedPrefixTransform(1));
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;

  // Much of what is flushed is overwritten before it is merged, so compressing it would be wasted.
  options.compression_per_level = {rocksdb::kNoCompression, rocksdb::kLZ4Compression};
  // Memtables are small, so merge many at a time. Slowing writes sleeps for seconds, and is a last resort.
  options.level0_file_num_compaction_trigger = 8;
  options.level0_slowdown_writes_trigger = 32;
  // Never stop them outright. Before 8.7 a due compaction can be overlooked until the next flush, which would not come.
  options.level0_stop_writes_trigger = 1 << 20;
  options.hard_pending_compaction_bytes_limit = 0;

  options.max_open_files = 512;  // With a limit, tables are opened on first use rather than at the start.
  options.avoid_unnecessary_blocking_io = true;
  options.delete_obsolete_files_period_micros = 60'000'000;
  options.max_manifest_file_size = 4 << 20;  // Opening reads all of it.
  options.info_log_level = rocksdb::InfoLogLevel::WARN_LEVEL;
  options.max_log_file_size = 1 << 20;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::ReadOptions ReadOptionsAt(const RocksDatabase::Snapshot& snapshot) {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot.get();
  // We delete no ranges. Before 8.7, looking for them could turn a read error into rows missing from a scan.
  options.ignore_range_deletions = true;
  return options;
}

class RocksCursor final : public Cursor {
 public:
  RocksCursor(rocksdb::DB& database, rocksdb::ReadOptions options, KeyRange range, Direction direction)
      : path_(database.GetName()),
        range_(std::move(range)),
        begin_(range_.begin),
        end_(range_.end),
        forward_(direction == Direction::kForward) {
    options.iterate_lower_bound = &begin_;
    options.iterate_upper_bound = &end_;
    if (range_.begin < range_.end) iterator_.reset(database.NewIterator(options));
  }

  Result<bool> Next() override {
    if (!iterator_) return false;
    if (!started_) {
      forward_ ? iterator_->Seek(begin_) : iterator_->SeekToLast();
      started_ = true;
    } else if (iterator_->Valid()) {
      forward_ ? iterator_->Next() : iterator_->Prev();
    }
    if (iterator_->Valid()) return true;
    if (!iterator_->status().ok()) return ToError(iterator_->status(), path_);
    return false;
  }

  std::string_view key() const override { return iterator_->key().ToStringView(); }
  std::string_view value() const override { return iterator_->value().ToStringView(); }

 private:
  std::string_view path_;
  KeyRange range_;
  rocksdb::Slice begin_;
  rocksdb::Slice end_;
  bool forward_;
  bool started_ = false;
  std::unique_ptr<rocksdb::Iterator> iterator_;  // Null for an empty range.
};

// Keeps exceptions out of RocksDB's frames.
class KeyVisitor final : public rocksdb::WriteBatch::Handler {
 public:
  explicit KeyVisitor(absl::FunctionRef<void(std::string_view)> visit) : visit_(visit) {}

  void Put(const rocksdb::Slice& key, const rocksdb::Slice& /*value*/) override { Delete(key); }
  void Delete(const rocksdb::Slice& key) override {
    status_ = Catch([&] { visit_(key.ToStringView()); });
  }
  bool Continue() override { return status_.ok(); }

  const Status& status() const { return status_; }

 private:
  absl::FunctionRef<void(std::string_view)> visit_;
  Status status_;
};

}  // namespace

// Reserved pages cost nothing until they are written, whereas growing would hold two copies.
RocksBatch::RocksBatch(size_t bytes_expected)
    : batch_(std::make_unique<rocksdb::WriteBatch>(bytes_expected + bytes_expected / 4)) {}

RocksBatch::~RocksBatch() = default;

void RocksBatch::Put(std::string_view key, std::string_view value) {
  ThrowIfFailed(batch_->Put(key, value), "memory");
  bytes_ += key.size() + value.size();
}

void RocksBatch::Delete(std::string_view key) {
  ThrowIfFailed(batch_->Delete(key), "memory");
  bytes_ += key.size();
}

bool RocksBatch::empty() const { return batch_->Count() == 0; }

void RocksBatch::ForEachKey(absl::FunctionRef<void(std::string_view)> visit) const {
  KeyVisitor visitor(visit);
  const rocksdb::Status status = batch_->Iterate(&visitor);
  visitor.status().OrThrow();
  ThrowIfFailed(status, "memory");
}

RocksDatabase::RocksDatabase(std::string path) : path_(std::move(path)) {}

std::unique_ptr<RocksDatabase> RocksDatabase::OpenForWriting(const std::string& path, const MemoryBudget& budget) {
  CreateFolder(path);
  std::unique_ptr<RocksDatabase> result(new RocksDatabase(path));
  result->environment_ = rocksdb::NewCompositeEnv(std::make_shared<ReaderSparingFileSystem>(path));
  rocksdb::Options options = WriterOptions(budget);
  options.env = result->environment_.get();
  rocksdb::DB* database = nullptr;
  ThrowIfFailed(rocksdb::DB::Open(options, path, &database), path);
  result->database_.reset(database);
  return result;
}

std::unique_ptr<RocksDatabase> RocksDatabase::OpenForReading(const std::string& path) {
  AdvisoryLock readers(path + kReadersLockName, AdvisoryLock::Access::kRead);
  readers.WaitForShared();
  std::unique_ptr<RocksDatabase> result(new RocksDatabase(path));
  rocksdb::Options options = CommonOptions(rocksdb::NewLRUCache(kReaderCacheBytes, /*shard bits*/ 0));
  options.max_open_files = -1;  // Opens every table now, so that the writer may delete them afterwards.
  rocksdb::DB* database = nullptr;
  ThrowIfFailed(rocksdb::DB::OpenForReadOnly(options, path, &database), path);
  result->database_.reset(database);
  return result;
}

bool RocksDatabase::IsOurs(const std::string& path) {
  std::error_code fault;
  return std::filesystem::exists(path + kReadersLockName, fault) ||
         (std::filesystem::is_directory(path, fault) && std::filesystem::is_empty(path, fault));
}

// Every write is in the synced log already, so closing abandons flushes and compactions.
RocksDatabase::~RocksDatabase() = default;

void RocksDatabase::Write(RocksBatch& batch) {
  rocksdb::WriteOptions options;
  options.sync = true;
  ThrowIfFailed(database_->Write(options, batch.batch_.get()), path_);
  batch.batch_->Clear();
  batch.bytes_ = 0;
}

void RocksDatabase::CompactAll(std::atomic<bool>& cancelled) {
  ThrowIfFailed(database_->Flush(rocksdb::FlushOptions()), path_);
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  options.canceled = &cancelled;
  const rocksdb::Status status = database_->CompactRange(options, nullptr, nullptr);
  if (!cancelled) ThrowIfFailed(status, path_);
}

uint64_t RocksDatabase::sequence() const { return database_->GetLatestSequenceNumber(); }

RocksDatabase::Snapshot RocksDatabase::TakeSnapshot() {
  return {database_->GetSnapshot(), [this](const rocksdb::Snapshot* taken) { database_->ReleaseSnapshot(taken); }};
}

bool RocksDatabase::Get(const Snapshot& snapshot, std::string_view key, std::string& value) const {
  rocksdb::PinnableSlice found(&value);
  const rocksdb::Status status = database_->Get(ReadOptionsAt(snapshot), database_->DefaultColumnFamily(), key, &found);
  if (status.IsNotFound()) return false;
  ThrowIfFailed(status, path_);
  if (found.IsPinned()) value.assign(found.data(), found.size());
  return true;
}

std::unique_ptr<Cursor> RocksDatabase::Scan(const Snapshot& snapshot, KeyRange range, Direction direction) const {
  return std::make_unique<RocksCursor>(*database_, ReadOptionsAt(snapshot), std::move(range), direction);
}

}  // namespace viewkeeper
