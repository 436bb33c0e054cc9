#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "service/metrics/monitor.h"
#include "views/base/error.h"
#include "views/maintain/change.h"

// Whether a partition can be read on from the store's place in it without missing a change.
namespace viewkeeper {

std::string PlaceInKafka(std::string_view topic, int32_t partition, int64_t offset);

// Changes that were never applied are gone from Kafka, or Kafka's history is not the one that was applied.
Error LostRecords(std::string_view topic, int32_t partition, int64_t offset, std::string cause);

// Whether that, or one of the checks below, made the error.
bool IsLoss(const Error& error);

// Requires: `range` was observed after `stored` was reached.
Status CheckStillHeld(const PartitionProgress& stored, const PartitionRange& range);

// For a compacted topic, in which the store has been `away` from its place for so long.
Status CheckDeletesKept(const PartitionProgress& stored, std::chrono::milliseconds away,
                        std::chrono::milliseconds delete_retention);

// For a partition that an older store meets for the first time.
Status CheckUntrimmed(const PartitionRange& range);

}  // namespace viewkeeper
