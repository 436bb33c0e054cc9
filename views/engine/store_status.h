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
  uint64_t doubt = 0;  // Not 0 while a skipped record may have left the view wrong. Engine::NoteVerified() takes it.
};

// How the evidence that last moved the frontier got here. All 0 if that is unknown.
struct FrontierTrail {
  int64_t read_us = 0;  // This machine's clock, from 1970.
  int64_t connector_us = 0;
  int64_t kafka_us = 0;
  int64_t apply_us = 0;
};

// A new version of some views, which is being built while the old is served.
struct RebuildStatus {
  std::vector<std::string> views;
  int64_t rows_copied = 0;
  uint32_t passes_done = 0;  // Over the tables that it copies.
  uint32_t passes = 0;
};

// A store as of one commit.
struct StoreStatus {
  std::vector<PartitionProgress> partitions;
  std::vector<ViewStatus> views;
  // The source time, in µs from 1970, up to which everything has been applied. 0 if nothing shows one.
  int64_t frontier_us = 0;
  FrontierTrail trail;
  bool has_caught_up = false;   // The end of the topics has been reached at least once in the store's life.
  bool has_heartbeats = false;  // A row of the source's heartbeat table has been seen.
  // Why the store cannot show that it holds every row, with what to run as the hint. Absent if it can.
  std::optional<Error> incomplete;
  int64_t changes_waiting = 0;  // For a large value that an earlier change, not yet read, carries.
  int64_t records_skipped = 0;  // In the store's life.
  bool is_restored = false;     // It came from a backup, and has not reached the end of the topics since.
  int64_t schema_version = 0;   // From 1. Rises each time that a new schema takes over.
  std::optional<RebuildStatus> rebuild;
  std::optional<Error> schema_refusal;  // Why the latest schema files are not the ones in use.
  std::string transactions;             // From Engine::NoteTransactions().

  // The frontier, but no later than when it was read: a source whose clock is ahead proves nothing about the future.
  int64_t proven_to_us() const {
    return trail.read_us != 0 && trail.read_us < frontier_us ? trail.read_us : frontier_us;
  }
};

}  // namespace viewkeeper
