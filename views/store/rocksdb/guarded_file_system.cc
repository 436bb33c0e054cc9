#include "views/store/rocksdb/guarded_file_system.h"

#include "views/base/error.h"
#include "views/store/rocksdb/manifest_witness.h"

namespace viewkeeper {
namespace {

// Notes a failed read.
class WatchedFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  WatchedFile(std::unique_ptr<rocksdb::FSRandomAccessFile> file, rocksdb::IOStatus& fault)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), fault_(fault) {}

  rocksdb::IOStatus Read(uint64_t offset, size_t length, const rocksdb::IOOptions& options, rocksdb::Slice* bytes,
                         char* room, rocksdb::IODebugContext* context) const override {
    rocksdb::IOStatus status = target()->Read(offset, length, options, bytes, room, context);
    if (!status.ok()) fault_ = status;
    return status;
  }

 private:
  rocksdb::IOStatus& fault_;
};

}  // namespace

GuardedFileSystem::GuardedFileSystem(const std::string& path)
    : FileSystemWrapper(WitnessManifests(path)),
      incoming_(path + "/INCOMING"),
      readers_(path + kReadersLockName, AdvisoryLock::Access::kCreate) {}

rocksdb::Status GuardedFileSystem::Adding(absl::FunctionRef<rocksdb::Status()> ingest) {
  incoming_fault_ = rocksdb::IOStatus::OK();
  adding_thread_ = std::this_thread::get_id();
  rocksdb::Status status = ingest();
  adding_thread_ = std::thread::id();
  if (!incoming_fault_.ok()) return incoming_fault_;
  return status;
}

bool GuardedFileSystem::NoReaderIsOpening() {
  const std::lock_guard lock(mutex_);
  const Result<bool> free = Catch([&] {
    const bool locked = readers_.TryLockExclusive();
    readers_.Unlock();
    return locked;
  });
  return free.ok() && *free;
}

rocksdb::IOStatus GuardedFileSystem::NewRandomAccessFile(const std::string& name, const rocksdb::FileOptions& options,
                                                         std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                                         rocksdb::IODebugContext* context) {
  rocksdb::IOStatus opened = target()->NewRandomAccessFile(name, options, file, context);
  if (opened.ok() && name == incoming_) *file = std::make_unique<WatchedFile>(std::move(*file), incoming_fault_);
  return opened;
}

// RocksDB 7.8 overlooks an error in reading a table's first and last keys, and would add it under the wrong range.
rocksdb::IOStatus GuardedFileSystem::LinkFile(const std::string& name, const std::string& link,
                                              const rocksdb::IOOptions& options, rocksdb::IODebugContext* context) {
  if (name == incoming_ && !incoming_fault_.ok()) return incoming_fault_;
  return target()->LinkFile(name, link, options, context);
}

rocksdb::IOStatus GuardedFileSystem::DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                                                rocksdb::IODebugContext* context) {
  const bool is_table = name.ends_with(".sst");
  // RocksDB deletes a table that it failed to add, though the manifest lists it if only the sync failed.
  if (is_table && adding_thread_ == std::this_thread::get_id()) return rocksdb::IOStatus::Busy("it may be listed");
  // A reader that is opening would miss a table or, unnoticed, a whole log.
  const bool is_read = is_table || name.ends_with(".log") || name.find("/MANIFEST-") != std::string::npos;
  if (is_read && !NoReaderIsOpening()) return rocksdb::IOStatus::Busy("a reader is opening the store");
  return target()->DeleteFile(name, options, context);
}

}  // namespace viewkeeper
