#include "views/store/rocksdb/rocksdb_store.h"

#include <future>

#include "views/base/crash_point.h"
#include "views/base/published.h"
#include "views/store/read_cache.h"
#include "views/store/reserved_keys.h"
#include "views/store/rocksdb/database.h"
#include "views/store/rocksdb/manifest_witness.h"
#include "views/store/rocksdb/undo_log.h"
#include "views/store/witness.h"
#include "views/store/write_latch.h"

namespace viewkeeper {
namespace {

std::string PathIn(const std::string& folder) { return folder + "/" + std::string(kRocksDbFolderName); }

std::string WitnessIn(const std::string& folder) { return PathIn(folder) + "/COMMITS"; }

class RocksReader : public StoreReader {
 public:
  RocksReader(const RocksDatabase& database, RocksDatabase::Snapshot snapshot)
      : database_(database), snapshot_(std::move(snapshot)) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    return Catch([&] { return database_.Get(snapshot_, key, value); });
  }

  std::unique_ptr<PendingValues> GetMany(std::span<const std::string_view> keys) override {
    return database_.GetMany(snapshot_, keys);
  }

  std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) override {
    return database_.Scan(snapshot_, WithoutReserved(range), direction);
  }

 private:
  const RocksDatabase& database_;
  RocksDatabase::Snapshot snapshot_;
};

struct LastCommit {
  RocksDatabase::Snapshot snapshot;
  ReadCache::Commit number = 0;
};

// A read by key costs RocksDB several microseconds even from its own cache, which is most of a client's request.
class CachedReader final : public RocksReader {
 public:
  CachedReader(const RocksDatabase& database, const std::shared_ptr<const LastCommit>& commit, ReadCache& cache)
      : RocksReader(database, {commit, commit->snapshot.get()}), cache_(cache), commit_(commit->number) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    return cache_.Get(key, commit_, value, [&] { return RocksReader::Get(key, value); });
  }

 private:
  ReadCache& cache_;
  ReadCache::Commit commit_;
};

// A transaction that fits one piece is one synced write. Any other goes through the undo log, while readers stay on
// the snapshot of the last commit.
class RocksStore final : public Store {
 public:
  RocksStore(const std::string& folder, AdvisoryLock lock, const MemoryBudget& budget)
      : lock_(std::move(lock)),
        piece_bytes_(budget.write_piece_bytes()),
        database_(RocksDatabase::OpenForWriting(PathIn(folder), budget)),
        writer_view_(*database_, nullptr),
        witness_(WitnessIn(folder), writer_view_, PathIn(folder)),
        undo_(*database_, piece_bytes_ / 2),
        piece_(piece_bytes_),
        read_cache_(budget.total_bytes / ReadCache::kShareOfMemory) {
    Publish();
  }

  ~RocksStore() override { closing_ = true; }

  Status Put(std::string_view key, std::string_view value) override {
    return Write(key, value.size(), [&] { piece_.Put(key, value); });
  }

  Status PutLent(std::string_view key, std::string_view value) override {
    return Write(key, 0, [&] { piece_.PutLent(key, value); });
  }

  Status Delete(std::string_view key) override {
    return Write(key, 0, [&] { piece_.Delete(key); });
  }

  Status Flush() override {
    return latch_.Run([&] { WritePiece(); });
  }

  // A compaction that took in this commit's table beside the previous snapshot would keep both versions of its keys,
  // and RocksDB would write the whole last level again once that snapshot had gone.
  Status Commit() override {
    return latch_.Run([&] { database_->HoldCompactionsDuring([&] { CommitAndPublish(); }); });
  }

  double last_commit_pieces() const override {
    return static_cast<double>(last_commit_bytes_) / static_cast<double>(piece_bytes_);
  }

  StoreReader& writer_view() override { return writer_view_; }

  Result<std::unique_ptr<StoreReader>> Snapshot() override {
    return std::unique_ptr<StoreReader>(std::make_unique<CachedReader>(*database_, committed_.Get(), read_cache_));
  }

  Result<bool> Scrub(bool wait) override {
    if (!scrub_.valid())
      scrub_ = std::async(std::launch::async, [this] { return Catch([&] { database_->CompactAll(closing_); }); });
    if (!wait && scrub_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    RETURN_IF_ERROR(scrub_.get());
    return true;
  }

  ViewMirror* mirror() override { return nullptr; }
  uint64_t SizeOnDisk() const override { return SizeOfFiles(database_->path()); }

 private:
  Status Write(std::string_view key, size_t bytes_copied, auto&& add) {
    CheckNotReserved(key);
    return latch_.Run([&] {
      if (piece_.bytes() + key.size() + bytes_copied > piece_bytes_) WritePiece();
      add();
      read_cache_.NoteWrite(key, commits_ + 1);
    });
  }

  void CommitAndPublish() {
    CrashPoint("commit.begun");
    piece_.Put(CommitWitness::kKey, witness_.NextNumber());
    last_commit_bytes_ = std::exchange(written_bytes_, 0) + piece_.bytes();
    if (undo_.is_open()) {
      undo_.Commit(piece_);
    } else {
      database_->Write(piece_);
    }
    CrashPoint("commit.durable");
    witness_.NoteCommit();
    ++commits_;
    Publish();
  }

  void Publish() {
    committed_.Set(std::make_shared<const LastCommit>(LastCommit{database_->TakeSnapshot(), commits_}));
  }

  void WritePiece() {
    written_bytes_ += piece_.bytes();
    if (!piece_.empty()) undo_.WritePiece(piece_, committed_.Get()->snapshot);
  }

  AdvisoryLock lock_;
  size_t piece_bytes_;
  std::unique_ptr<RocksDatabase> database_;
  RocksReader writer_view_;
  CommitWitness witness_;
  UndoLog undo_;
  RocksBatch piece_;
  size_t written_bytes_ = 0;  // In earlier pieces of the open transaction.
  size_t last_commit_bytes_ = 0;
  WriteLatch latch_;
  ReadCache read_cache_;

  Published<LastCommit> committed_;
  ReadCache::Commit commits_ = 0;

  std::atomic<bool> closing_ = false;
  std::future<Status> scrub_;  // Last, so that it is waited for first.
};

}  // namespace

bool IsRocksDbStore(const std::string& folder) { return RocksDatabase::IsOurs(PathIn(folder)); }

std::unique_ptr<Store> OpenRocksDbStore(const std::string& folder, AdvisoryLock lock, const MemoryBudget& budget) {
  RequireWholeManifest(PathIn(folder), CommitWitness::Witnessed(WitnessIn(folder)) > 0);
  return std::make_unique<RocksStore>(folder, std::move(lock), budget);
}

std::unique_ptr<StoreReader> OpenRocksDbReader(const std::string& folder) {
  const uint64_t witnessed = CommitWitness::Witnessed(WitnessIn(folder));
  RequireWholeManifest(PathIn(folder), witnessed > 0);
  std::unique_ptr<StoreReader> reader = ReadLastCommit(RocksDatabase::OpenForReading(PathIn(folder)));
  CommitWitness::Require(witnessed, *reader, PathIn(folder));
  return reader;
}

}  // namespace viewkeeper
