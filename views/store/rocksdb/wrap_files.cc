#include "views/store/rocksdb/wrap_files.h"

namespace viewkeeper {

std::shared_ptr<rocksdb::FileSystem> WrapWrittenFiles(
    const std::shared_ptr<rocksdb::FileSystem>& files,
    std::function<WrittenFile(const std::string&, WrittenFile)> wrap) {
  struct Wrapping final : rocksdb::FileSystemWrapper {
    using FileSystemWrapper::FileSystemWrapper;

    const char* Name() const override { return "WrapWrittenFiles"; }

    rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options, WrittenFile* file,
                                      rocksdb::IODebugContext* context) override {
      rocksdb::IOStatus opened = target()->NewWritableFile(name, options, file, context);
      if (opened.ok()) *file = wrap_file(name, std::move(*file));
      return opened;
    }

    decltype(wrap) wrap_file;
  };
  auto wrapping = std::make_shared<Wrapping>(files);
  wrapping->wrap_file = std::move(wrap);
  return wrapping;
}

}  // namespace viewkeeper
