#pragma once

#include <rocksdb/file_system.h>

#include <memory>

namespace viewkeeper {

// What a database that is opened for writing keeps its files on. Tests replace it, while no store is open.
inline std::shared_ptr<rocksdb::FileSystem>& RocksFileSystem() {
  static std::shared_ptr<rocksdb::FileSystem> file_system = rocksdb::FileSystem::Default();
  return file_system;
}

}  // namespace viewkeeper
