#pragma once

#include <rocksdb/options.h>

#include "views/base/memory_budget.h"

namespace viewkeeper {

// With this many tables that have not been merged, writes are slowed down.
inline constexpr int kNewTablesMax = 80;

rocksdb::Options ReaderOptions();
rocksdb::Options WriterOptions(const MemoryBudget& budget, rocksdb::Env& environment);
// For the table that a large batch becomes.
rocksdb::Options LoadedTableOptions(const rocksdb::Options& writer);

}  // namespace viewkeeper
