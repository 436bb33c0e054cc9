#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "views/table/large_group.h"

namespace viewkeeper {

// One group in memory, with its unwritten changes. Storage faults are thrown. Keys and values that it hands out are
// valid until it changes or the cache is relieved. It fills one line of the processor's cache.
class Group {
 public:
  // `stored` is the head's value, or empty for a group that the store does not have.
  Group(GroupLedger& ledger, std::string store_key, std::string_view stored);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  std::string_view key() const { return std::string_view(store_key_).substr(kSpacePrefixBytes); }
  // Once large, a group stays so until it is empty.
  bool is_large() const { return large_ != nullptr && !large_->empty(); }
  bool empty() const { return !is_large() && whole_.empty(); }
  bool is_dirty() const { return dirty_; }

  std::optional<std::string_view> Find(std::string_view key) {
    return (is_large() ? large_->ChunkFor(key) : whole_).Find(key);
  }

  // Visits, in order, the entries from `start` on while their keys have its first `prefix_size` bytes. Says whether it
  // got to their end. The visitor may read the group, but not change it.
  template <typename Visitor>
  bool Scan(std::string_view start, size_t prefix_size, Visitor&& visit) {
    const std::string_view prefix = start.substr(0, prefix_size);
    bool stopped = false;
    const auto scan = [&](const Chunk& chunk) {
      Entry entry;
      for (EntryReader reader(chunk.From(std::exchange(start, {}))); reader.Next(entry);) {
        if (CompareKeys(entry.key.substr(0, prefix_size), prefix) != 0) return false;
        stopped = !visit(entry);
        if (stopped) return false;
      }
      return true;
    };
    is_large() ? large_->VisitFrom(start, scan) : static_cast<void>(scan(whole_));
    return !stopped;
  }

 private:
  friend class GroupSpace;

  void Put(GroupLedger& ledger, std::string_view key, std::string_view value);
  void Erase(GroupLedger& ledger, std::string_view key);  // Requires: the key is there.
  void WriteOut(Store& store);
  // Its memory, apart from `large_`.
  int64_t HeadBytes() const;

  std::string store_key_;
  std::unique_ptr<LargeGroup> large_;  // One that has been emptied stays until its parts are deleted from the store.
  [[no_unique_address]] Chunk whole_;
  bool dirty_ = false;
  bool in_store_ = false;
  bool used_ = false;  // Since the last sweep came by.
};

}  // namespace viewkeeper
