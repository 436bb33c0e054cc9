#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/cdc/record.h"
#include "service/metrics/monitor.h"
#include "views/base/error.h"

namespace viewkeeper {

class Sequencer;

// Asks for the partitions' ends as they are from now on.
struct SurveyRequest {
  uint64_t ticket = 0;     // Rises with each request.
  bool is_urgent = false;  // Settling waits for it, so it must come soon, and from a fresh list of the topics.
};

// Every partition's offsets, observed after the request with this ticket was made.
struct Survey {
  uint64_t ticket = 0;
  std::vector<PartitionRange> ranges;
  int64_t time_us = 0;  // The wall clock, from 1970, once they were known.
};

struct PartitionName {
  std::string topic;
  int32_t partition = 0;

  auto operator<=>(const PartitionName&) const = default;
};

// A partition has no undelivered record below `offset`.
struct OffsetReached {
  std::string topic;
  int32_t partition = 0;
  int64_t offset = 0;
};

// What one poll yields, to be taken in the order of these members.
struct Delivery {
  std::optional<Survey> survey;
  std::span<const Record> records;  // Valid until the next poll.
  std::vector<OffsetReached> reached;
  std::optional<Error> fault;  // Nothing can be read beyond it.
  bool has_more = false;       // Another poll is likely to yield records at once.
  bool is_last = false;        // The input has ended, which is the end of every partition.
};

// Kafka or a capture.
class RecordSource {
 public:
  virtual ~RecordSource() = default;

  // Takes what has arrived. If that is nothing and `may_wait`, waits for up to a tenth of a second. `sequencer` has
  // seen every earlier delivery; it says where partitions start, and which survey is wanted.
  virtual Delivery Poll(const Sequencer& sequencer, bool may_wait) = 0;

  // From the next poll on, these partitions may be left unread, and all others are read.
  virtual void Rest(const std::vector<PartitionName>& /*partitions*/) {}

  // Adds to the place of an error in the last delivery what the source knows beyond topic, partition and offset.
  virtual Error Locate(Error error) const { return error; }

  // May cut short a wait in Poll(). Called from another thread.
  virtual void Interrupt() {}
};

// PartitionProgress::last_record_hash also says where its record is, since transactions' markers may follow that:
//
//   hash of the payload (40 bits, not all 0) | offsets between the record and next_offset (24 bits)
uint64_t HashRecord(const Record& record);
// 0 if `hash` is, or the offsets are too many.
uint64_t HashFollowedBy(uint64_t hash, int64_t more_offsets);
int64_t OffsetsAfterRecord(uint64_t hash);

}  // namespace viewkeeper
