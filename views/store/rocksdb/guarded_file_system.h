#pragma once

#include <absl/functional/function_ref.h>
#include <rocksdb/file_system.h>

#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "views/store/files.h"

namespace viewkeeper {

// A process that is opening the database for reading holds a shared lock on this file.
inline constexpr char kReadersLockName[] = "/READERS";

// A writer's file system. It keeps RocksDB from deleting a file that may still be needed, and from mishandling a fault
// in a table that it is adding. RocksDB finds a spared file again in its periodic sweep, or on opening.
class GuardedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit GuardedFileSystem(const std::string& path);

  // Where a table is written before it is added.
  const std::string& incoming() const { return incoming_; }
  // Runs `ingest`, which adds that table on the calling thread. Its last block of entries starts at `tail_offset`.
  rocksdb::Status Adding(uint64_t tail_offset, absl::FunctionRef<rocksdb::Status()> ingest);

  // A reader that starts after this test finds the manifest as it is now, or a later one.
  bool NoReaderIsOpening();

  const char* Name() const override { return "GuardedFileSystem"; }
  rocksdb::IOStatus NewRandomAccessFile(const std::string& name, const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* context) override;
  rocksdb::IOStatus LinkFile(const std::string& name, const std::string& link, const rocksdb::IOOptions& options,
                             rocksdb::IODebugContext* context) override;
  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* context) override;

 private:
  const std::string incoming_;
  std::atomic<std::thread::id> adding_thread_;
  uint64_t tail_offset_ = 0;  // This and the fault are the adding thread's.
  rocksdb::IOStatus incoming_fault_;
  std::mutex mutex_;
  AdvisoryLock readers_;
};

}  // namespace viewkeeper
