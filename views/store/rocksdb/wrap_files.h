#pragma once

#include <rocksdb/file_system.h>

#include <functional>
#include <memory>
#include <string>

namespace viewkeeper {

using WrittenFile = std::unique_ptr<rocksdb::FSWritableFile>;

// Has RocksDB write each new file through what `wrap` makes of it, which may be the file itself.
std::shared_ptr<rocksdb::FileSystem> WrapWrittenFiles(const std::shared_ptr<rocksdb::FileSystem>& files,
                                                      std::function<WrittenFile(const std::string&, WrittenFile)> wrap);

}  // namespace viewkeeper
