#include "views/store/rocksdb/database.h"

#include <absl/cleanup/cleanup.h>
#include <rocksdb/db.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/sst_file_writer.h>

#include <array>
#include <filesystem>

#include "views/base/attempt.h"
#include "views/base/crash_point.h"
#include "views/store/damage.h"
#include "views/store/files.h"
#include "views/store/rocksdb/compaction_delay.h"
#include "views/store/rocksdb/compaction_gate.h"
#include "views/store/rocksdb/guarded_file_system.h"
#include "views/store/rocksdb/options.h"
#include "views/store/rocksdb/paced_tables.h"
#include "views/store/rocksdb/write_behind.h"
#include "views/store/shared_read.h"

namespace viewkeeper {
namespace {

constexpr uint64_t kKeysPassedInAttemptMax = 256;

// The writer keeps what it reads in its own cache. A few slices go through RocksDB's, to bring the indexes there.
constexpr size_t kSlicesForEachCached = 16;
constexpr size_t kBytesReadAtOnce = size_t{1} << 20;

// While tables arrive, compactions wait for this many. With more, asking their filters costs what merging would.
constexpr int kTablesWhileLoading = 16;
constexpr std::chrono::seconds kDelayAfterLoading{3};

Error ToError(const rocksdb::Status& status, std::string_view path) {
  if (status.IsCorruption()) return DamageError(path, status.ToString());
  return MakeError(sqlstate::kIo, "the store in {} failed: {}", path, status.ToString())
      .WithHint("check the disk's free space, health and permissions, then start again");
}

void ThrowIfFailed(const rocksdb::Status& status, std::string_view path) {
  if (!status.ok()) [[unlikely]]
    Throw(ToError(status, path));
}

// Each thread otherwise counts every comparison of keys, for nobody.
void StopCounting() { rocksdb::SetPerfLevel(rocksdb::PerfLevel::kDisable); }

rocksdb::ReadOptions ReadOptionsAt(const RocksDatabase::Snapshot& snapshot) {
  StopCounting();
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
    // Until they are compacted, any number of deleted keys may lie before the next row.
    if (Attempt::is_running()) options.max_skippable_internal_keys = kKeysPassedInAttemptMax;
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
    if (iterator_->status().IsIncomplete()) Attempt::GiveUpIfRunning();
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

std::shared_ptr<rocksdb::FileSystem> WriteIncomingBehind(const std::shared_ptr<GuardedFileSystem>& files) {
  return WrapWrittenFiles(files, [incoming = files->incoming()](const std::string& name, WrittenFile file) {
    return name == incoming ? WriteBehind(std::move(file)) : std::move(file);
  });
}

size_t BytesOf(const RocksBatch& batch) { return batch.bytes() + batch.lent_bytes(); }

// `target` is a WriteBatch or an SstFileWriter.
template <typename Target>
void CopyBatch(const RocksBatch& batch, Target& target, std::string_view path) {
  batch.Visit([&](std::string_view key, std::optional<std::string_view> value) {
    ThrowIfFailed(value ? target.Put(key, *value) : target.Delete(key), path);
  });
}

}  // namespace

// A small batch goes to the log and a memtable. A large one becomes a table at once, and so is written only once.
class RocksDatabase::Writer {
 public:
  Writer(RocksDatabase& owner, const MemoryBudget& budget)
      : owner_(owner),
        table_bytes_min_(budget.write_piece_bytes() / 2),
        files_(std::make_shared<GuardedFileSystem>(owner.path_)),
        environment_(rocksdb::NewCompositeEnv(PaceTables(WriteIncomingBehind(files_), is_urgent_))),
        options_(WriterOptions(budget, environment_)),
        table_options_(LoadedTableOptions(options_)) {
    RemoveIncoming();
    rocksdb::DB* database = nullptr;
    ThrowIfFailed(rocksdb::DB::Open(options_, owner.path_, &database), owner.path_);
    owner.database_.reset(database);
    delay_.emplace([this, budget](bool is_on) { GatherTables(is_on ? kTablesWhileLoading : 0, budget); });
  }

  ~Writer() {
    delay_.reset();
    owner_.database_.reset();
  }

  void Write(const RocksBatch& batch) {
    // A reader takes the manifest first and the log last. It must not find there what follows a table that it missed.
    log_is_safe_ = log_is_safe_ || files_->NoReaderIsOpening();
    const uint64_t new_tables = NewTables();
    const bool is_large = BytesOf(batch) >= table_bytes_min_;
    // Readers must not keep flushes and compactions waiting until writes have to.
    is_urgent_ = is_large || new_tables > kTablesWhileLoading ||
                 Property(rocksdb::DB::Properties::kCurSizeAllMemTables) > options_.write_buffer_size / 4 * 5;
    // Only writes to the log are slowed down when compactions fall behind.
    if (log_is_safe_ && (!is_large || new_tables >= kNewTablesMax)) return WriteToLog(batch);
    delay_->Extend(kDelayAfterLoading);
    log_is_safe_ = false;
    AddTable(WriteTable(batch));
  }

  CompactionGate& gate() { return environment_; }

 private:
  rocksdb::DB& database() const { return *owner_.database_; }
  void Check(const rocksdb::Status& status) const { ThrowIfFailed(status, owner_.path_); }

  uint64_t Property(const std::string& name) const {
    std::string number;
    return database().GetProperty(name, &number) ? std::stoull(number) : 0;
  }
  uint64_t NewTables() const { return Property(rocksdb::DB::Properties::kNumFilesAtLevelPrefix + "0"); }

  void WriteToLog(const RocksBatch& batch) {
    rocksdb::WriteBatch writes(BytesOf(batch));
    CopyBatch(batch, writes, owner_.path_);
    rocksdb::WriteOptions options;
    options.sync = true;
    Check(database().Write(options, &writes));
  }

  // One left by a crash may be a second name of a table in use, so it must never be overwritten.
  void RemoveIncoming() {
    const rocksdb::Status found = environment_.FileExists(files_->incoming());
    if (!found.IsNotFound()) Check(found.ok() ? environment_.DeleteFile(files_->incoming()) : found);
  }

  // Returns where its last block of entries starts.
  uint64_t WriteTable(const RocksBatch& batch) {
    RemoveIncoming();
    rocksdb::SstFileWriter table(rocksdb::EnvOptions(table_options_), table_options_, database().DefaultColumnFamily(),
                                 /*invalidate_page_cache=*/false);
    Check(table.Open(files_->incoming()));
    CopyBatch(batch, table, owner_.path_);
    const uint64_t tail_offset = table.FileSize();
    Check(table.Finish());
    CrashPoint("table.written");
    return tail_offset;
  }

  void AddTable(uint64_t tail_offset) {
    // Before 7.10, a table that is added beside older entries in a memtable may be put out of order.
    rocksdb::FlushOptions flush;
    flush.allow_write_stall = true;
    Check(database().Flush(flush));
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    Check(files_->Adding(tail_offset, [&] { return database().IngestExternalFile({files_->incoming()}, options); }));
  }

  // Merging many tables once is cheaper than a few again and again. The level below must hold what they come to.
  void GatherTables(int count, const MemoryBudget& budget) {
    const int trigger = std::max(count, options_.level0_file_num_compaction_trigger);
    const uint64_t base_bytes = std::max(options_.max_bytes_for_level_base, count * budget.row_cache_bytes() / 4 * 3);
    // This fails only on an unknown option.
    database()
        .SetOptions({{"level0_file_num_compaction_trigger", std::to_string(trigger)},
                     {"max_bytes_for_level_base", std::to_string(base_bytes)}})
        .PermitUncheckedError();
  }

  RocksDatabase& owner_;
  const size_t table_bytes_min_;
  std::atomic<bool> is_urgent_ = false;
  const std::shared_ptr<GuardedFileSystem> files_;
  CompactionGate environment_;
  const rocksdb::Options options_;
  const rocksdb::Options table_options_;
  std::optional<CompactionDelay> delay_;
  bool log_is_safe_ = false;
};

RocksDatabase::RocksDatabase(std::string path) : path_(std::move(path)) {}

std::unique_ptr<RocksDatabase> RocksDatabase::OpenForWriting(const std::string& path, const MemoryBudget& budget) {
  CreateFolder(path);
  std::unique_ptr<RocksDatabase> result(new RocksDatabase(path));
  result->writer_ = std::make_unique<Writer>(*result, budget);
  return result;
}

std::unique_ptr<RocksDatabase> RocksDatabase::OpenForReading(const std::string& path) {
  AdvisoryLock readers(path + kReadersLockName, AdvisoryLock::Access::kRead);
  readers.WaitForShared();
  std::unique_ptr<RocksDatabase> result(new RocksDatabase(path));
  rocksdb::DB* database = nullptr;
  ThrowIfFailed(rocksdb::DB::OpenForReadOnly(ReaderOptions(), path, &database), path);
  result->database_.reset(database);
  return result;
}

bool RocksDatabase::IsOurs(const std::string& path) {
  std::error_code fault;
  return std::filesystem::exists(path + kReadersLockName, fault) ||
         (std::filesystem::is_directory(path, fault) && std::filesystem::is_empty(path, fault));
}

// Every write is in a synced file already, so closing abandons flushes and compactions.
RocksDatabase::~RocksDatabase() = default;

void RocksDatabase::Write(RocksBatch& batch) {
  StopCounting();
  if (!batch.empty()) writer_->Write(batch);
  batch.Clear();
}

void RocksDatabase::HoldCompactionsDuring(absl::FunctionRef<void()> work) {
  writer_->gate().Close();
  const absl::Cleanup opening = [&] { writer_->gate().Open(); };
  work();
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

// Reading is mostly the processor's work, or else waiting for the disk, and either is quicker with a second thread.
std::unique_ptr<PendingValues> RocksDatabase::GetMany(const Snapshot& snapshot,
                                                      std::span<const std::string_view> keys) const {
  return ReadOnTwoThreads(keys.size(), [this, snapshot, keys](size_t first, ValueVisitor visit) {
    return GetSlice(snapshot, keys, first, visit);
  });
}

bool RocksDatabase::GetSlice(const Snapshot& snapshot, std::span<const std::string_view> keys, size_t first,
                             ValueVisitor visit) const {
  rocksdb::ReadOptions options = ReadOptionsAt(snapshot);
  options.value_size_soft_limit = kBytesReadAtOnce;
  options.fill_cache = first / kKeysInSlice % kSlicesForEachCached == 0;
  const size_t count = std::min(kKeysInSlice, keys.size() - first);
  std::array<rocksdb::Slice, kKeysInSlice> slices;
  std::ranges::copy(keys.subspan(first, count), slices.begin());
  std::array<rocksdb::PinnableSlice, kKeysInSlice> values;
  std::array<rocksdb::Status, kKeysInSlice> statuses;
  database_->MultiGet(options, database_->DefaultColumnFamily(), count, slices.data(), values.data(), statuses.data(),
                      /*sorted_input=*/true);
  std::string large;
  for (size_t i = 0; i < count; ++i) {
    std::optional<std::string_view> value;
    if (statuses[i].IsAborted()) {  // It was past the limit.
      if (Get(snapshot, keys[first + i], large)) value = large;
    } else if (!statuses[i].IsNotFound()) {
      ThrowIfFailed(statuses[i], path_);
      value = values[i].ToStringView();
    }
    if (!visit(first + i, value)) return false;
  }
  return true;
}

std::unique_ptr<Cursor> RocksDatabase::Scan(const Snapshot& snapshot, KeyRange range, Direction direction) const {
  return std::make_unique<RocksCursor>(*database_, ReadOptionsAt(snapshot), std::move(range), direction);
}

}  // namespace viewkeeper
