#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "views/base/error.h"
#include "views/maintain/change.h"

namespace viewkeeper {

struct ViewStatus {
  std::string name;
  int64_t rows = 0;
  int64_t errors = 0;  // Keys, or source rows, for which the view's SQL fails.
};

// A store as of one commit.
struct StoreStatus {
  std::vector<PartitionProgress> partitions;
  std::vector<ViewStatus> views;
  // The source time, in µs from 1970, up to which everything has been applied. 0 if nothing shows one.
  int64_t frontier_us = 0;
  bool has_caught_up = false;  // The end of the topics has been reached at least once in the store's life.
  bool has_heartbeats = false;  // A row of the source's heartbeat table has been seen.
  // Why the store cannot show that it holds every row, with what to run as the hint. Absent if it can.
  std::optional<Error> incomplete;
  int64_t changes_waiting = 0;  // For a large value that an earlier change, not yet read, carries.
};

}  // namespace viewkeeper
