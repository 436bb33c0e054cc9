#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "service/ingest/sequencer.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// Does for the engine what depends on time: it moves the view clock, and paces the dropping and erasing of expired
// rows. Writer thread only.
class Timekeeper {
 public:
  Timekeeper(Engine& engine, std::optional<int64_t> pinned_us);

  void Note(const Milestone& milestone);

  // Moves the view clock, and says whether that may have changed anything.
  Result<bool> Tick();

  // May commit. With `is_last`, it finishes the erasing instead of pacing it.
  Status Tend(bool is_last);

 private:
  using Clock = std::chrono::steady_clock;

  Engine& engine_;
  const std::optional<int64_t> pinned_us_;
  int64_t frontier_us_;
  bool has_heartbeats_;
  bool has_caught_up_;
  bool is_at_end_ = false;
  Clock::time_point next_purge_;
  Clock::time_point next_scrub_;
};

}  // namespace viewkeeper
