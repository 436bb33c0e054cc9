#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "views/engine/store_status.h"
#include "views/maintain/view_format.h"
#include "views/store/store.h"

namespace viewkeeper {

// How far a TableWalk has come.
struct WalkPlace {
  uint32_t leg = 0;
  std::string group;
  uint32_t member = 0;
  std::string entry;  // Empty unless it stopped inside the group.
};

// What changes of the schema have left to do. Part of the stored status.
struct ChangeState {
  struct Build {
    std::vector<uint8_t> units;  // For each of the next catalog's, whether it is being built.
    std::vector<ViewCounts> counts;
    WalkPlace place;
    RebuildStatus status;
  };

  std::optional<Build> build;
  std::optional<WalkPlace> rejudging;  // Of the rows, under new rules of retention.
  std::vector<KeyRange> garbage;       // Each lies in one space.
  bool is_sweeping = false;
  bool erases = false;            // The garbage holds columns that are stored no more.
  bool awaits_load = false;       // Some columns or rows are missing until a bootstrap has finished.
  bool has_dropped_rows = false;  // By retention, ever.
  std::optional<Error> refusal;
  uint32_t next_id = 0;  // For tables, stages and feeds.
  SpaceId last_space = 0;
};

void Fields(auto& archive, WalkPlace& it) { archive(it.leg, it.group, it.member, it.entry); }
void Fields(auto& archive, KeyRange& it) { archive(it.begin, it.end); }
void Fields(auto& archive, RebuildStatus& it) { archive(it.views, it.rows_copied, it.passes_done, it.passes); }
void Fields(auto& archive, ChangeState::Build& it) { archive(it.units, it.counts, it.place, it.status); }
void Fields(auto& archive, ChangeState& it) {
  archive(it.build, it.rejudging, it.garbage, it.is_sweeping, it.erases, it.awaits_load, it.has_dropped_rows,
          it.refusal, it.next_id, it.last_space);
}

}  // namespace viewkeeper
