#pragma once

#include <cstdint>
#include <vector>

namespace viewkeeper {

// A PostgreSQL snapshot, from pg_current_snapshot(), that rows were read in directly.
struct SourceSnapshot {
  int64_t time_us = 0;  // The database's clock, from 1970, just after it was taken.
  uint64_t xmax = 0;    // Transactions from this one on had not finished.
  std::vector<uint64_t> in_progress;
};

}  // namespace viewkeeper
