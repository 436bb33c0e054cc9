#include "views/store/read_cache.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

namespace viewkeeper {
namespace {

// An entry is this, the key and the value. It never wraps around the end of the ring.
struct Head {
  ReadCache::Commit commit;
  uint16_t key_bytes;
  uint16_t value_bytes;
  bool exists;
};

constexpr size_t kEntryBytesMax = 16 << 10;
constexpr size_t kRingBytesForEachSet = 192;
constexpr int kTagBits = 16;
constexpr uint64_t kEndMax = uint64_t{1} << (63 - kTagBits);  // Then the shard starts afresh, so that places fit a way.

uint64_t HashOf(std::string_view key) { return std::hash<std::string_view>()(key); }

bool HasTag(uint64_t way, uint64_t hash) {
  return way != 0 && static_cast<uint16_t>(way) == static_cast<uint16_t>(hash);
}

}  // namespace

// Three quarters go to the entries, and at most an eighth each to the stamps and the sets.
ReadCache::ReadCache(size_t bytes)
    : ring_bytes_(std::max(bytes / 4 * 3 / kShards, kRingBytesForEachSet)),
      stamps_(std::bit_floor(std::max<size_t>(bytes / 8 / sizeof(Commit), 1))) {}

void ReadCache::NoteWrite(std::string_view key, Commit commit) {
  // Taking a snapshot orders this before the reads that need it.
  StampOf(HashOf(key)).store(commit, std::memory_order_relaxed);
}

std::optional<bool> ReadCache::Find(std::string_view key, Commit commit, std::string& value) {
  const uint64_t hash = HashOf(key);
  __builtin_prefetch(&StampOf(hash));
  Shard& shard = ShardOf(hash);
  const std::lock_guard lock(shard.mutex);
  if (!shard.ring) return std::nullopt;
  for (const uint64_t way : SetOf(shard, hash)) {
    const uint64_t start = way >> kTagBits;
    if (!HasTag(way, hash) || shard.end - start > ring_bytes_) continue;
    const char* entry = shard.ring.get() + start % ring_bytes_;
    Head head{};
    std::memcpy(&head, entry, sizeof(head));
    if (std::string_view(entry + sizeof(head), head.key_bytes) != key) continue;
    if (StampOf(hash).load(std::memory_order_relaxed) > std::min(commit, head.commit)) break;
    if (head.exists) value.assign(entry + sizeof(head) + head.key_bytes, head.value_bytes);
    return head.exists;
  }
  return std::nullopt;
}

void ReadCache::Keep(std::string_view key, Commit commit, std::optional<std::string_view> value) {
  const uint64_t hash = HashOf(key);
  const std::string_view bytes = value.value_or("");
  const size_t size = sizeof(Head) + key.size() + bytes.size();
  if (size > std::min(kEntryBytesMax, ring_bytes_) || StampOf(hash).load(std::memory_order_relaxed) > commit) return;
  Shard& shard = ShardOf(hash);
  const std::lock_guard lock(shard.mutex);
  if (!shard.ring || shard.end > kEndMax) {
    shard.end = 0;
    shard.ring = std::make_unique_for_overwrite<char[]>(ring_bytes_);
    shard.sets.assign(std::bit_floor(ring_bytes_ / kRingBytesForEachSet), {});
  }
  if (const size_t left = ring_bytes_ - shard.end % ring_bytes_; left < size) shard.end += left;
  const Head head{commit, static_cast<uint16_t>(key.size()), static_cast<uint16_t>(bytes.size()), value.has_value()};
  char* entry = shard.ring.get() + shard.end % ring_bytes_;
  std::memcpy(entry, &head, sizeof(head));
  std::ranges::copy(bytes, std::ranges::copy(key, entry + sizeof(head)).out);

  Set& set = SetOf(shard, hash);
  auto* way = std::ranges::find_if(set, [&](uint64_t other) { return HasTag(other, hash); });
  if (way == set.end()) way = std::ranges::min_element(set);
  *way = shard.end << kTagBits | static_cast<uint16_t>(hash);
  shard.end += size;
}

}  // namespace viewkeeper
