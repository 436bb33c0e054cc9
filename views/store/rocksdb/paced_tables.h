#pragma once

#include <rocksdb/file_system.h>

#include <atomic>
#include <memory>

namespace viewkeeper {

// A flush or a compaction makes this much of a table in about a fifth of a millisecond.
inline constexpr size_t kPacedWriteBytes = size_t{64} << 10;

// Has flushes and compactions offer their processor before each write, except while `is_urgent`, which outlives them.
// A busy thread otherwise keeps it until the scheduler's next tick, and readers that share it wait for milliseconds.
std::shared_ptr<rocksdb::FileSystem> PaceTables(const std::shared_ptr<rocksdb::FileSystem>& files,
                                                const std::atomic<bool>& is_urgent);

}  // namespace viewkeeper
