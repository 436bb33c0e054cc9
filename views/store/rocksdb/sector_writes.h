#pragma once

#include "views/store/rocksdb/wrap_files.h"

namespace viewkeeper {

// RocksDB accepts a manifest whose last record is cut short, but not one with a hole. So from its first sync, before
// which CURRENT does not name it, this has its sectors reach the disk one by one.
WrittenFile WriteSectorBySector(WrittenFile manifest);

}  // namespace viewkeeper
