#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"

namespace viewkeeper {

// Remembers what snapshots have read by key, across commits. It never gives a snapshot what the store would not.
//
// The writer takes no lock and removes nothing. It only stamps a slot, chosen by the key's hash, with the number of its
// transaction. A value that held at commit A serves a snapshot of commit B if the key's stamp is later than neither,
// for then no write lies between the two. The oldest entries make room for new ones.
class ReadCache {
 public:
  using Commit = uint64_t;  // Counts from 0, which is the store as it was opened.

  static constexpr size_t kShareOfMemory = 16;

  explicit ReadCache(size_t bytes);

  // Requires: called for every write, before any snapshot of `commit` is taken. Writer thread only.
  void NoteWrite(std::string_view key, Commit commit);

  // As StoreReader::Get, calling `read` for the snapshot's own answer where none is remembered. `commit` is the
  // snapshot's, or any earlier one: a key that has not been written since then is the same in both.
  template <typename Read>
  Result<bool> Get(std::string_view key, Commit commit, std::string& value, const Read& read) {
    if (const std::optional<bool> exists = Find(key, commit, value)) return *exists;
    Result<bool> exists = read();
    if (exists.ok()) Keep(key, commit, *exists ? std::optional<std::string_view>(value) : std::nullopt);
    return exists;
  }

  // Absent if the store must be asked. Otherwise says whether the key exists; if so, replaces `value`.
  std::optional<bool> Find(std::string_view key, Commit commit, std::string& value);

  // `value` is absent if the key does not exist.
  void Keep(std::string_view key, Commit commit, std::optional<std::string_view> value);

 private:
  static constexpr size_t kShards = 16;

  // Where entries start, counted in all the bytes ever added to the ring, each above 16 bits of its key's hash.
  struct alignas(64) Set : std::array<uint64_t, 8> {};

  // Keys share a slot. One that is often read outlasts the others' writes, because the latest is told apart by a tag.
  struct Stamp {
    Commit commit : 40;
    uint64_t others_earlier_by : 16;  // At least, for the keys with other tags.
    uint64_t tag : 8;

    static uint8_t TagOf(uint64_t hash) { return static_cast<uint8_t>(hash); }
    Commit others() const { return commit - others_earlier_by; }
    Commit For(uint64_t hash) const { return tag == TagOf(hash) ? commit : others(); }
  };

  struct alignas(64) Shard {
    std::mutex mutex;
    std::unique_ptr<char[]> ring;  // Like `sets`, it is made on first use.
    std::vector<Set> sets;
    uint64_t end = 0;
  };

  std::atomic<Stamp>& StampOf(uint64_t hash) { return stamps_[(hash >> 20) & (stamps_.size() - 1)]; }
  Shard& ShardOf(uint64_t hash) { return shards_[(hash >> 16) % kShards]; }
  static Set& SetOf(Shard& shard, uint64_t hash) { return shard.sets[(hash >> 40) & (shard.sets.size() - 1)]; }

  Commit LastWrite(uint64_t hash) { return StampOf(hash).load(std::memory_order_relaxed).For(hash); }
  char* EntryOf(Shard& shard, uint64_t hash, std::string_view key) const;
  char* MakeRoom(Shard& shard, uint64_t hash, size_t size) const;

  const size_t ring_bytes_;
  std::vector<std::atomic<Stamp>> stamps_;
  std::array<Shard, kShards> shards_;
  Commit open_commit_ = 0;  // These two are the writer's.
  size_t writes_in_commit_ = 0;
};

}  // namespace viewkeeper
