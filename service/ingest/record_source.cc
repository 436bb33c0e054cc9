#include "service/ingest/record_source.h"

#include <xxhash.h>

namespace viewkeeper {
namespace {

constexpr int kOffsetBits = 24;
constexpr int64_t kOffsetsMax = (int64_t{1} << kOffsetBits) - 1;

}  // namespace

uint64_t HashRecord(const Record& record) {
  const std::string_view payload = record.payload.value_or("");
  return (XXH3_64bits(payload.data(), payload.size()) | 1) << kOffsetBits;
}

uint64_t HashFollowedBy(uint64_t hash, int64_t more_offsets) {
  const bool fits = hash != 0 && more_offsets <= kOffsetsMax - OffsetsAfterRecord(hash);
  return fits ? hash + static_cast<uint64_t>(more_offsets) : 0;
}

int64_t OffsetsAfterRecord(uint64_t hash) { return static_cast<int64_t>(hash & kOffsetsMax); }

}  // namespace viewkeeper
