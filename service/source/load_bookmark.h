#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "views/maintain/change.h"

namespace viewkeeper {

// How far a bootstrap has come.
struct LoadBookmark {
  std::string source;    // Tells one database from another.
  int64_t began_us = 0;  // The source's clock, from 1970, before the first snapshot.
  // Kafka's ends before the first snapshot. Later snapshots of the same load hand over at these too.
  std::vector<PartitionProgress> handover;
  uint64_t family = 0;  // In FamilyQuery::AllOf(). Those before it are loaded.
  std::string place;    // Of the family's last row loaded. Empty at its start.

  std::string Encode() const;
  // Throws a corruption Failure.
  static LoadBookmark Decode(std::string_view bytes);
};

}  // namespace viewkeeper
