#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/table/group_format.h"

namespace viewkeeper {

// What all groups in memory share.
struct GroupLedger {
  Store& store;
  int64_t memory_bytes = 0;
  int64_t dirty_bytes = 0;  // What writing the changed groups would hand to the store.
  size_t dirty_groups = 0;
  uint64_t clock = 0;  // Counts uses, to tell which was longest ago.
};

// One group in memory, with its unwritten changes. Parts of a large one are read when first needed. Storage faults are
// thrown. Keys and values that it hands out are valid until it changes or is trimmed.
class Group {
 public:
  // `stored` is the head's value, or empty for a group that the store does not have.
  Group(GroupLedger& ledger, std::string store_key, std::string stored);
  ~Group();
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  std::string_view key() const { return std::string_view(store_key_).substr(kSpacePrefixBytes); }
  // Once large, a group stays so until it is empty.
  bool is_large() const { return large_ != nullptr; }
  bool empty() const { return !is_large() && whole_.empty(); }
  bool is_dirty() const { return dirty_; }

  std::optional<std::string_view> Find(std::string_view key) { return ChunkFor(key).Find(key); }

  // Visits, in order, the entries from `start` on while their keys have its first `prefix_size` bytes. Says whether it
  // got to their end. The visitor may read the group, but not change it.
  template <typename Visitor>
  bool Scan(std::string_view start, size_t prefix_size, Visitor&& visit) {
    const std::string_view prefix = start.substr(0, prefix_size);
    const size_t parts = is_large() ? large_->parts.size() : 1;
    bool started = start.empty();
    for (size_t i = is_large() ? PartFor(start) : 0; i < parts; ++i) {
      Entry entry;
      for (ChunkReader reader((is_large() ? Loaded(i) : whole_).stored()); reader.Next(entry);) {
        started = started || CompareKeys(entry.key, start) >= 0;
        if (!started) continue;
        if (CompareKeys(entry.key.substr(0, prefix_size), prefix) != 0) return true;
        if (!visit(entry)) return false;
      }
    }
    return true;
  }

 private:
  friend class GroupSpace;

  struct Part {
    std::string least_key;
    std::unique_ptr<Chunk> chunk;  // Null until it is read.
    bool dirty = false;
    uint64_t used = 0;
  };

  struct Large {
    std::vector<Part> parts;
    bool directory_dirty = false;
    std::vector<std::string> dropped;  // The least keys of parts that the store may still have.
  };

  void Put(std::string_view key, std::string_view value);
  bool Erase(std::string_view key);
  void WriteOut();
  // Forgets the unchanged parts that were last used before `time`.
  void Trim(uint64_t time);
  void VisitParts(absl::FunctionRef<void(uint64_t used, size_t bytes)> visit) const;

  size_t PartFor(std::string_view key) const;
  Chunk& Loaded(size_t part);
  Chunk& ChunkFor(std::string_view key) { return is_large() ? Loaded(PartFor(key)) : whole_; }
  template <typename Edit>
  void Change(Chunk& chunk, bool& dirty, Edit edit);
  void InsertPart(size_t position, std::string least_key, Chunk chunk);
  void SplitIfFull(size_t part);
  void DropPart(size_t part);
  int64_t HeadBytes() const;

  GroupLedger& ledger_;
  std::string store_key_;
  Chunk whole_;
  std::unique_ptr<Large> large_;
  std::unique_ptr<Large> emptied_;  // Until its parts are deleted from the store.
  uint64_t used_ = 0;
  bool dirty_ = false;
  bool in_store_ = false;
};

}  // namespace viewkeeper
