#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <string_view>

#include "views/maintain/feed_format.h"

namespace viewkeeper {

// Writes one of feed_format.h's logs, and trims its start. Storage faults are thrown.
class BlockLog {
 public:
  struct Limits {
    int64_t oldest_us = 0;
    uint64_t bytes_max = UINT64_MAX;
  };

  BlockLog(Store& store, SpaceId space, uint32_t view, LogState& state)
      : store_(store), space_(space), view_(view), state_(state) {}

  void Append(std::string_view item, int64_t now_us);
  // Writes the block that is open, and says whether anything was appended since the last call.
  bool Finish(int64_t now_us);

  bool Exceeds(const Limits& limits) const;
  // Removes blocks that are past the limits: all of them, or else more than has been appended since the last call.
  // Returns the time of the first, if there was one.
  std::optional<int64_t> Trim(const Limits& limits, absl::FunctionRef<void(std::string_view items)> on_removal);

 private:
  void WriteBlock(int64_t now_us);

  Store& store_;
  const SpaceId space_;
  const uint32_t view_;
  LogState& state_;
  std::string items_;
  uint64_t item_count_ = 0;
  bool has_grown_ = false;
  uint64_t bytes_since_trim_ = 0;
};

}  // namespace viewkeeper
