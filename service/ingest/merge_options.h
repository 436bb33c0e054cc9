#pragma once

#include <chrono>
#include <string>

namespace viewkeeper {

struct MergeOptions {
  // How long after one record an earlier one may still reach another partition.
  std::chrono::microseconds wait{0};
  std::string spool_folder;
  size_t memory_bytes_max = 0;
  bool allows_partial_transactions = false;
  // A transaction that is held this long, with nothing left to read, is reported.
  std::chrono::milliseconds holdup_delay{3000};
};

}  // namespace viewkeeper
