#include <cstring>

#include "tests/fault/disk.h"
#include "views/store/rocksdb/file_system.h"

namespace viewkeeper::fault {
namespace {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

// As RocksDB's own file system reports it.
IOStatus ToStatus(int error) {
  if (error != ENOSPC) return IOStatus::IOError(std::strerror(error));
  IOStatus status = IOStatus::NoSpace(std::strerror(error));
  status.SetRetryable(true);
  return status;
}

template <typename Perform>
IOStatus Try(Op op, const Perform& perform) {
  const Disk::Turn turn = Disk::Get().Begin(op);
  return turn.error != 0 ? ToStatus(turn.error) : perform();
}

struct SequentialFile final : rocksdb::FSSequentialFileOwnerWrapper {
  using FSSequentialFileOwnerWrapper::FSSequentialFileOwnerWrapper;

  IOStatus Read(size_t length, const IOOptions& options, Slice* bytes, char* room, IODebugContext* context) override {
    return Try(Op::kRead, [&] { return target()->Read(length, options, bytes, room, context); });
  }
};

// Not a wrapper, so that reads of several ranges come through Read() too.
struct RandomAccessFile final : rocksdb::FSRandomAccessFile {
  explicit RandomAccessFile(std::unique_ptr<FSRandomAccessFile> file) : file(std::move(file)) {}

  IOStatus Read(uint64_t offset, size_t length, const IOOptions& options, Slice* bytes, char* room,
                IODebugContext* context) const override {
    return Try(Op::kRead, [&] { return file->Read(offset, length, options, bytes, room, context); });
  }

  std::unique_ptr<FSRandomAccessFile> file;
};

class WritableFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  WritableFile(std::unique_ptr<FSWritableFile> real, Disk::File& file)
      : FSWritableFileOwnerWrapper(std::move(real)), file_(file) {}

  using FSWritableFileOwnerWrapper::Append;
  IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* context) override {
    const Disk::Turn turn = Disk::Get().BeginWrite(file_, file_.size + data.size());
    const Slice written(data.data(), turn.error != 0 ? data.size() / 2 : data.size());
    Disk::Wrote(file_, file_.size, written.ToStringView());
    const IOStatus status = target()->Append(written, options, context);
    return turn.error != 0 ? ToStatus(turn.error) : status;
  }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*context*/) override {
    return Try(Op::kSync, [&] {
      Disk::Synced(file_);
      return IOStatus::OK();
    });
  }

  IOStatus Fsync(const IOOptions& options, IODebugContext* context) override { return Sync(options, context); }
  void PrepareWrite(size_t /*offset*/, size_t /*length*/, const IOOptions&, IODebugContext*) override {}

 private:
  Disk::File& file_;
};

struct Folder final : rocksdb::FSDirectory {
  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*context*/) override {
    return Try(Op::kSync, [] {
      Disk::Get().SyncedFolder();
      return IOStatus::OK();
    });
  }

  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*context*/) override { return IOStatus::OK(); }
};

template <typename Wrapper, typename Real, typename... Arguments>
IOStatus Wrap(IOStatus opened, std::unique_ptr<Real>* file, Arguments&... arguments) {
  if (opened.ok()) *file = std::make_unique<Wrapper>(std::move(*file), arguments...);
  return opened;
}

class FaultyFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  FaultyFileSystem() : FileSystemWrapper(FileSystem::Default()) {}

  const char* Name() const override { return "FaultyFileSystem"; }

  IOStatus NewSequentialFile(const std::string& path, const FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file, IODebugContext* context) override {
    return Try(Op::kOpen,
               [&] { return Wrap<SequentialFile>(target()->NewSequentialFile(path, options, file, context), file); });
  }

  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file, IODebugContext* context) override {
    return Try(Op::kOpen, [&] {
      return Wrap<RandomAccessFile>(target()->NewRandomAccessFile(path, options, file, context), file);
    });
  }

  IOStatus NewWritableFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* context) override {
    return Try(Op::kOpen, [&] {
      Disk::File& model = Disk::Get().Opening(path, /*empties=*/true);
      return Wrap<WritableFile>(target()->NewWritableFile(path, options, file, context), file, model);
    });
  }

  IOStatus ReopenWritableFile(const std::string& path, const FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* context) override {
    return Try(Op::kOpen, [&] {
      Disk::File& model = Disk::Get().Opening(path, /*empties=*/false);
      return Wrap<WritableFile>(target()->ReopenWritableFile(path, options, file, context), file, model);
    });
  }

  IOStatus NewDirectory(const std::string& /*path*/, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* folder, IODebugContext* /*context*/) override {
    return Try(Op::kOpen, [&] {
      *folder = std::make_unique<Folder>();
      return IOStatus::OK();
    });
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* context) override {
    return Try(Op::kRename, [&] {
      Disk::Get().Renaming(from, to);
      return target()->RenameFile(from, to, options, context);
    });
  }

  IOStatus LinkFile(const std::string& from, const std::string& to, const IOOptions& options,
                    IODebugContext* context) override {
    return Try(Op::kRename, [&] {
      Disk::Get().Linking(from, to);
      return target()->LinkFile(from, to, options, context);
    });
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options, IODebugContext* context) override {
    return Try(Op::kDelete, [&] {
      Disk::Get().Deleting(path);
      return target()->DeleteFile(path, options, context);
    });
  }
};

}  // namespace

void PutDiskUnderRocksDb() { RocksFileSystem() = std::make_shared<FaultyFileSystem>(); }

}  // namespace viewkeeper::fault
