#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "service/source/postgres.h"
#include "views/engine/schema.h"

namespace viewkeeper {

struct VerifyOptions {
  std::string data_folder;
  std::chrono::seconds patience{30};  // How long keys that differ at first are watched.
  size_t shown_max = 20;
  std::optional<int64_t> pinned_clock_us;
};

struct ViewVerdict {
  int64_t source_rows = 0;
  int64_t differing = 0;   // Keys that stood still on both sides, and differ.
  int64_t changing = 0;    // Keys that changed too often ever to be seen equal. Nothing is known against them.
  int64_t unexamined = 0;  // Keys that differed at first and were too many, or the store too far behind, to look again.
  int64_t errors = 0;      // Errors of the view's SQL that stayed in the store, though the source has none.
  bool is_store_stalled = false;  // It stopped short of the source's time, so a difference may be a change not applied.
  std::vector<std::string> shown;  // The first few differing keys, each with its difference.
  std::vector<std::string> shown_changing;
  uint64_t doubt = 0;  // The view's ViewStatus::doubt when the comparison began.

  bool is_clean() const { return differing == 0 && unexamined == 0 && errors == 0; }
};

// Compares a view in the data folder with its SELECT on the source, while both are being written. Throws a Failure.
ViewVerdict VerifyView(const Schema& schema, const View& view, Postgres& source, const VerifyOptions& options);

}  // namespace viewkeeper
