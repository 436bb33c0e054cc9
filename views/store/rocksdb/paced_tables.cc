#include "views/store/rocksdb/paced_tables.h"

#include <thread>

namespace viewkeeper {
namespace {

class PacedTable final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  PacedTable(std::unique_ptr<rocksdb::FSWritableFile> file, const std::atomic<bool>& is_urgent)
      : FSWritableFileOwnerWrapper(std::move(file)), is_urgent_(is_urgent) {}

  using FSWritableFileOwnerWrapper::Append;  // The other is only for checksum hand-off, which is off.
  rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                           rocksdb::IODebugContext* context) override {
    if (!is_urgent_) std::this_thread::yield();
    return target()->Append(data, options, context);
  }

 private:
  const std::atomic<bool>& is_urgent_;
};

class PacingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  PacingFileSystem(const std::shared_ptr<rocksdb::FileSystem>& files, const std::atomic<bool>& is_urgent)
      : FileSystemWrapper(files), is_urgent_(is_urgent) {}

  const char* Name() const override { return "PacingFileSystem"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* context) override {
    rocksdb::IOStatus opened = target()->NewWritableFile(name, options, file, context);
    if (opened.ok() && name.ends_with(".sst")) *file = std::make_unique<PacedTable>(std::move(*file), is_urgent_);
    return opened;
  }

 private:
  const std::atomic<bool>& is_urgent_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> PaceTables(const std::shared_ptr<rocksdb::FileSystem>& files,
                                                const std::atomic<bool>& is_urgent) {
  return std::make_shared<PacingFileSystem>(files, is_urgent);
}

}  // namespace viewkeeper
