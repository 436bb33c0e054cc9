#include "service/ingest/revisit_sample.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace viewkeeper {
namespace {

// A group takes over 128 bytes, so the slots cover sixteen times those that a cache of any size holds.
constexpr size_t kSampledInCacheMax = 1024;
constexpr size_t kGroupBytesMin = 128;
constexpr size_t kSlots = 16 * kSampledInCacheMax;

constexpr size_t kVisitsToJudge = 128;
// Turns have a price: each of them rewrites the locators that all partitions share.
constexpr size_t kSparedMin = kVisitsToJudge / 8;
constexpr size_t kSparedForEachStray = 8;

}  // namespace

RevisitSample::RevisitSample(const MemoryBudget& budget, size_t shares)
    : shares_(shares),
      groups_for_each_sampled_(std::max<size_t>(budget.row_cache_bytes() / kGroupBytesMin / kSampledInCacheMax, 1)),
      slots_(kSlots) {}

bool RevisitSample::Note(const ChangeBatch& batch, size_t groups_cached) {
  topic_hashes_.clear();
  for (const Origin& origin : batch.origins())
    topic_hashes_.push_back(XXH3_64bits(origin.topic.data(), origin.topic.size()));
  const uint64_t sampled_max = UINT64_MAX / groups_for_each_sampled_;
  for (const ChangeBatch::Change& change : batch.changes()) {
    if (change.group.empty()) continue;
    const uint32_t origin = change.header.origin;
    const uint64_t hash = XXH3_64bits_withSeed(change.group.data(), change.group.size(), topic_hashes_[origin]);
    if (hash <= sampled_max) Visit(hash, batch.origins()[origin].partition, groups_cached);
  }
  if (tally_.visits < kVisitsToJudge) return false;
  const Tally tally = std::exchange(tally_, {});
  return tally.spared * kVisitsToJudge >= kSparedMin * tally.visits &&
         tally.spared >= kSparedForEachStray * tally.strays;
}

// A group stays in the cache until about as many others have been brought in as it holds.
void RevisitSample::Visit(uint64_t hash, int32_t partition, size_t groups_cached) {
  Slot& slot = slots_[hash % kSlots];
  const bool is_known = slot.hash == hash;
  const size_t brought_in = (misses_ - slot.misses_before) * groups_for_each_sampled_;
  const bool is_hit = is_known && (groups_cached == 0 || brought_in < groups_cached);
  ++tally_.visits;
  if (is_known && slot.partition != partition) {
    ++tally_.strays;
  } else if (is_known && !is_hit && brought_in < shares_ * groups_cached) {
    ++tally_.spared;
  }
  if (!is_hit) ++misses_;
  slot = {hash, partition, misses_};
}

void RevisitSample::Clear() {
  std::ranges::fill(slots_, Slot());
  tally_ = {};
}

}  // namespace viewkeeper
