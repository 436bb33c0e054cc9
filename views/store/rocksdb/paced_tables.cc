#include "views/store/rocksdb/paced_tables.h"

#include <thread>

#include "views/store/rocksdb/wrap_files.h"

namespace viewkeeper {
namespace {

class PacedTable final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  PacedTable(WrittenFile file, const std::atomic<bool>& is_urgent)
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

}  // namespace

std::shared_ptr<rocksdb::FileSystem> PaceTables(const std::shared_ptr<rocksdb::FileSystem>& files,
                                                const std::atomic<bool>& is_urgent) {
  return WrapWrittenFiles(files, [&is_urgent](const std::string& name, WrittenFile file) -> WrittenFile {
    if (!name.ends_with(".sst")) return file;
    return std::make_unique<PacedTable>(std::move(file), is_urgent);
  });
}

}  // namespace viewkeeper
