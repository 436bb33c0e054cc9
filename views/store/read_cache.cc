#include "views/store/read_cache.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

#include "views/base/prefetch.h"

namespace viewkeeper {
namespace {

// An entry is this, the key and the value. It never wraps around the end of the ring.
struct Head {
  ReadCache::Commit commit;
  uint16_t key_bytes;
  uint16_t value_bytes;
  uint16_t value_room;
  bool exists;

  static Head At(const char* entry) {
    Head head{};
    std::memcpy(&head, entry, sizeof(head));
    return head;
  }
  void WriteTo(char* entry) const { std::memcpy(entry, this, sizeof(Head)); }
};

constexpr size_t kUsualEntryBytes = 128;
constexpr size_t kEntryBytesMax = 16 << 10;
constexpr size_t kRingBytesForEachSet = 384;
constexpr size_t kWritesToldApartMax = 4096;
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
      stamps_(std::bit_floor(std::max<size_t>(bytes / 8 / sizeof(Stamp), 1))) {}

void ReadCache::NoteWrite(std::string_view key, Commit commit) {
  const uint64_t hash = HashOf(key);
  writes_in_commit_ = std::exchange(open_commit_, commit) == commit ? writes_in_commit_ + 1 : 0;
  Commit others = commit;
  // Reading the slot waits for memory, which a large commit is spared.
  if (writes_in_commit_ < kWritesToldApartMax) {
    const Stamp old = StampOf(hash).load(std::memory_order_relaxed);
    others = old.tag == Stamp::TagOf(hash) ? old.others() : old.commit;
  }
  // Taking a snapshot orders this before the reads that need it.
  StampOf(hash).store({commit, std::min<Commit>(commit - others, UINT16_MAX), Stamp::TagOf(hash)},
                      std::memory_order_relaxed);
}

// Null if there is none. Requires: the shard is locked.
char* ReadCache::EntryOf(Shard& shard, uint64_t hash, std::string_view key) const {
  if (!shard.ring) return nullptr;
  for (const uint64_t way : SetOf(shard, hash)) {
    const uint64_t start = way >> kTagBits;
    if (!HasTag(way, hash) || shard.end - start > ring_bytes_) continue;
    char* entry = shard.ring.get() + start % ring_bytes_;
    PrefetchBytes(entry, kUsualEntryBytes);
    if (std::string_view(entry + sizeof(Head), Head::At(entry).key_bytes) == key) return entry;
  }
  return nullptr;
}

std::optional<bool> ReadCache::Find(std::string_view key, Commit commit, std::string& value) {
  const uint64_t hash = HashOf(key);
  PrefetchLine(&StampOf(hash));
  Shard& shard = ShardOf(hash);
  const std::lock_guard lock(shard.mutex);
  char* entry = EntryOf(shard, hash, key);
  if (entry == nullptr) return std::nullopt;
  Head head = Head::At(entry);
  if (LastWrite(hash) > std::min(commit, head.commit)) return std::nullopt;
  if (std::exchange(head.commit, commit) < commit) head.WriteTo(entry);
  if (head.exists) value.assign(entry + sizeof(head) + key.size(), head.value_bytes);
  return head.exists;
}

void ReadCache::Keep(std::string_view key, Commit commit, std::optional<std::string_view> value) {
  const uint64_t hash = HashOf(key);
  const std::string_view bytes = value.value_or("");
  const size_t size = sizeof(Head) + key.size() + bytes.size();
  if (size > std::min(kEntryBytesMax, ring_bytes_) || LastWrite(hash) > commit) return;
  const auto value_bytes = static_cast<uint16_t>(bytes.size());
  Head head{commit, static_cast<uint16_t>(key.size()), value_bytes, value_bytes, value.has_value()};
  Shard& shard = ShardOf(hash);
  const std::lock_guard lock(shard.mutex);
  // A row that changes often would otherwise push out all the others.
  char* entry = EntryOf(shard, hash, key);
  if (entry != nullptr && Head::At(entry).value_room >= value_bytes) {
    head.value_room = Head::At(entry).value_room;
  } else {
    entry = MakeRoom(shard, hash, size);
  }
  head.WriteTo(entry);
  std::ranges::copy(bytes, std::ranges::copy(key, entry + sizeof(head)).out);
}

char* ReadCache::MakeRoom(Shard& shard, uint64_t hash, size_t size) const {
  if (!shard.ring || shard.end > kEndMax) {
    shard.end = 0;
    shard.ring = std::make_unique_for_overwrite<char[]>(ring_bytes_);
    shard.sets.assign(std::bit_floor(ring_bytes_ / kRingBytesForEachSet), {});
  }
  if (const size_t left = ring_bytes_ - shard.end % ring_bytes_; left < size) shard.end += left;
  Set& set = SetOf(shard, hash);
  auto* way = std::ranges::find_if(set, [&](uint64_t other) { return HasTag(other, hash); });
  if (way == set.end()) way = std::ranges::min_element(set);
  *way = shard.end << kTagBits | static_cast<uint16_t>(hash);
  return shard.ring.get() + std::exchange(shard.end, shard.end + size) % ring_bytes_;
}

}  // namespace viewkeeper
