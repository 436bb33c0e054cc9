#include "views/store/rocksdb/write_behind.h"

#include <future>
#include <utility>

namespace viewkeeper {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// Not a wrapper, so that no call can reach the file beside the second thread.
class WriteBehindFile final : public rocksdb::FSWritableFile {
 public:
  explicit WriteBehindFile(WrittenFile file) : file_(std::move(file)) {}

  using FSWritableFile::Append;  // The other is only for checksum hand-off, which is off.
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& /*options*/, IODebugContext* /*context*/) override {
    if (!Wait().ok()) return status_;
    bytes_.assign(data.data(), data.size());
    appending_ = std::async(std::launch::async, [this, offset = std::exchange(size_, size_ + data.size())] {
      IOStatus status = file_->Append(bytes_, {}, nullptr);
      if (status.ok()) status = file_->Flush({}, nullptr);
      // Starts the disk, so that the sync at the end is short.
      return status.ok() ? file_->RangeSync(offset, bytes_.size(), {}, nullptr) : status;
    });
    return status_;
  }

  IOStatus Flush(const IOOptions& /*options*/, IODebugContext* /*context*/) override { return status_; }

  IOStatus Sync(const IOOptions& options, IODebugContext* context) override {
    return Wait().ok() ? file_->Sync(options, context) : status_;
  }

  IOStatus Close(const IOOptions& options, IODebugContext* context) override {
    return Wait().ok() ? file_->Close(options, context) : status_;
  }

  uint64_t GetFileSize(const IOOptions& /*options*/, IODebugContext* /*context*/) override { return size_; }

 private:
  const IOStatus& Wait() {
    if (appending_.valid()) status_ = appending_.get();
    return status_;
  }

  const WrittenFile file_;
  std::string bytes_;
  uint64_t size_ = 0;
  IOStatus status_;
  std::future<IOStatus> appending_;  // Last, so that it is waited for first.
};

}  // namespace

WrittenFile WriteBehind(WrittenFile file) { return std::make_unique<WriteBehindFile>(std::move(file)); }

}  // namespace viewkeeper
