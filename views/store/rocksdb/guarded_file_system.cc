#include "views/store/rocksdb/guarded_file_system.h"

#include <algorithm>

#include "views/base/error.h"
#include "views/store/rocksdb/manifest_witness.h"

namespace viewkeeper {
namespace {

// RocksDB 7.8 files a table under the wrong range if it cannot read its first key, and aborts if it cannot read its
// last. So a fault is noted, which stops the linking, and the tail is read on opening.
class IncomingTable final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  IncomingTable(std::unique_ptr<rocksdb::FSRandomAccessFile> file, rocksdb::IOStatus& fault)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), fault_(fault) {}

  rocksdb::IOStatus ReadTail(uint64_t offset, uint64_t file_size) {
    tail_offset_ = offset;
    room_.resize(file_size - offset);
    return target()->Read(offset, room_.size(), {}, &tail_, room_.data(), nullptr);
  }

  rocksdb::IOStatus Read(uint64_t offset, size_t length, const rocksdb::IOOptions& options, rocksdb::Slice* bytes,
                         char* room, rocksdb::IODebugContext* context) const override {
    if (offset >= tail_offset_ && offset - tail_offset_ <= tail_.size()) {
      *bytes = {room, tail_.ToStringView().copy(room, length, offset - tail_offset_)};
      return rocksdb::IOStatus::OK();
    }
    rocksdb::IOStatus status = target()->Read(offset, length, options, bytes, room, context);
    if (!status.ok()) fault_ = status;
    return status;
  }

 private:
  rocksdb::IOStatus& fault_;
  uint64_t tail_offset_ = 0;
  std::string room_;
  rocksdb::Slice tail_;
};

}  // namespace

GuardedFileSystem::GuardedFileSystem(const std::string& path)
    : FileSystemWrapper(WitnessManifests(path)),
      incoming_(path + "/INCOMING"),
      readers_(path + kReadersLockName, AdvisoryLock::Access::kCreate) {}

rocksdb::Status GuardedFileSystem::Adding(uint64_t tail_offset, absl::FunctionRef<rocksdb::Status()> ingest) {
  tail_offset_ = tail_offset;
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
  rocksdb::IOStatus status = target()->NewRandomAccessFile(name, options, file, context);
  if (!status.ok() || name != incoming_) return status;
  auto table = std::make_unique<IncomingTable>(std::move(*file), incoming_fault_);
  uint64_t size = 0;
  status = target()->GetFileSize(name, {}, &size, context);
  if (status.ok()) status = table->ReadTail(std::min(tail_offset_, size), size);
  if (status.ok()) *file = std::move(table);
  return status;
}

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
