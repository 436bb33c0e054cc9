#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/bytes.h"
#include "views/maintain/feed_options.h"
#include "views/plan/plan.h"
#include "views/store/store.h"

namespace viewkeeper {

// How changes are stored. A log is a row of items, and a position in it is the number of items before.
//
//   a log's block:  space | view | the position after its last item   -> signed time | varint count | sized items
//   kFeedSpace:         a log for each view, of changes
//   kVersionSpace:      space | view | view key | number of the cause -> cause | change
//   kVersionListSpace:  a log for each view, of the keys in kVersionSpace, by which they expire
//
//   change = failed (1 byte) | sized before | varint bytes shared at the start | the same at the end | after's others
//
// Numbers in keys are 8 bytes, big-endian. An absent row is empty.

static_assert(kVersionSpillSpace < kFirstPlannedSpace);

struct LogState {
  uint64_t first = 0;  // What came before has been trimmed.
  uint64_t next = 0;
  uint64_t bytes = 0;
  int64_t oldest_us = 0;  // No block is older.
};

struct FeedState {
  // A stretch of a feed that one process wrote. Copies of a store share the stretches from before they parted.
  struct Run {
    uint32_t id = 0;
    uint64_t start = 0;
  };

  struct View {
    uint32_t log = 0;       // Stands for the view in keys, wherever it moves in the schema.
    uint64_t stream = 0;    // Tells this view of this store from all others.
    std::vector<Run> runs;  // With no hole between them. Empty while nothing is recorded.
    LogState changes;
    bool has_history = false;
    int64_t history_us = 0;  // Outlasts the setting, so that forgetting it once erases nothing.
    LogState versions;
  };

  bool is_on = false;
  std::vector<View> views;
  VersionCause last_cause;  // Of the latest versions, and its number.
  uint64_t last_cause_number = 0;
  int64_t purged_us = 0;  // Blocks up to this time may hold rows that retention has dropped.
  std::map<std::string, std::string> bookmarks;

  // One of which nothing has been recorded.
  static View NewView(uint32_t log, uint64_t seed);

  // Both throw storage faults.
  static std::optional<FeedState> Read(StoreReader& store);
  void Write(Store& store) const;
};

// A key's encoded rows.
struct RowChange {
  std::string_view before;
  std::string_view after;
  bool failed = false;  // `after` is absent because the key is in error.

  void Append(std::string& out) const;
  // `after` points into `scratch`.
  static RowChange Read(std::string_view bytes, std::string& scratch);
};

struct StoredVersion {
  VersionCause cause;
  RowChange change;

  void Append(std::string& out) const;
  static StoredVersion Read(std::string_view bytes, std::string& scratch);
};

struct LogBlock {
  uint64_t start = 0;
  uint64_t end = 0;
  int64_t time_us = 0;
  std::string_view items;

  static LogBlock Read(std::string_view key, std::string_view value);
};

inline constexpr size_t kKeyNumberBytes = 8;

uint64_t LastKeyNumber(std::string_view key);

std::string LogBlockKey(SpaceId space, uint32_t view, uint64_t end);
// The blocks that have items after `position`.
KeyRange LogRange(SpaceId space, uint32_t view, uint64_t position);
std::string VersionKey(uint32_t view, std::string_view view_key, uint64_t number);

}  // namespace viewkeeper
