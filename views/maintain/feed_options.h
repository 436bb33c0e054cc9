#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace viewkeeper {

// What is kept of the views' changes. A store may be opened with other options each time.
struct FeedOptions {
  int64_t keep_us = int64_t{3600} * 1'000'000;  // 0 turns the feed off.
  uint64_t bytes_max = uint64_t{256} << 20;     // For each view.
  std::map<std::string, int64_t> history_us;    // How long the versions of each named view's rows are kept.
  uint64_t seed = 0;                            // Random, so that no other store, nor a copy, gives out the same ids.
  int64_t now_us = 0;                           // The wall clock, from 1970.
};

// What made a version of a row.
struct VersionCause {
  enum class Kind : uint8_t { kTransaction, kSnapshot, kClock };

  Kind kind = Kind::kSnapshot;
  int64_t time_us = 0;       // From 1970: the commit's time, the snapshot's, or the view clock.
  uint64_t transaction = 0;  // 0 if there is none.

  // The rows of one snapshot may carry several times.
  bool IsSameAs(const VersionCause& other) const {
    return kind == other.kind && transaction == other.transaction &&
           (time_us == other.time_us || (kind == Kind::kSnapshot && transaction != 0));
  }
};

}  // namespace viewkeeper
