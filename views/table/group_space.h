#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "views/table/group.h"
#include "views/table/key_table.h"

namespace viewkeeper {

inline constexpr size_t kGroupsPerPage = 256;

// The groups of one space, as the open transaction sees them: a write-back cache over the store.
class GroupSpace {
 public:
  GroupSpace(GroupLedger& ledger, SpaceId id);

  size_t groups_cached() const { return ring_.size(); }

  // A group with no entries is as good as none, so this always gives one. It is valid until the next Sweep().
  Group& At(std::string_view key) {
    const TaggedKey tagged(key);
    // A query reads several tables of one order in a row.
    return tagged.tag == last_tag_ && (tagged.is_short() || last_->key() == key) ? *last_ : Fetch(tagged);
  }

  // Says that the group will soon be needed. `key` must last until Gather().
  void Expect(std::string_view key) {
    if (expected_.empty()) ledger_.expecting.push_back(this);
    groups_.Prefetch(expected_.emplace_back(key));
  }
  // The same, for a key that does not last. Gives the group if it is in memory already. One that
  // `leads_further` tells where other groups are.
  Group* ExpectCopy(std::string_view key, bool leads_further = false);
  // Reads together the expected groups that are not in memory, and has the processor load the others. Returns how many
  // were not in memory.
  size_t Gather();
  // Only begins that reading, which may go on beside other work until TakeReadAhead().
  size_t ReadAhead();
  void TakeReadAhead() { Take(ahead_); }

  // Requires: neither `key` nor `value` points into the group.
  void Put(Group& group, std::string_view key, std::string_view value);
  void Erase(Group& group, std::string_view key);

  // Up to `limit` groups in key order, from the key `from` on. Some may be empty. Fewer than `limit` means no more.
  std::vector<Group*> Page(std::string_view from, size_t limit);

  // Visits the groups whose keys start with `prefix`, in order. `between` runs after each page, with no group held.
  void VisitGroups(std::string_view prefix, absl::FunctionRef<void(Group&)> visit, absl::FunctionRef<void()> between);

  // Requires: the store is flushed or committed before any group is changed or swept.
  void WriteOut();
  // Forgets some unchanged groups that have not been used for a turn of the ring.
  // Requires: what WriteOut() wrote has been flushed, and what was being read ahead then has been taken. An old value
  // could otherwise come in after its group had been written and dropped.
  void Sweep();

 private:
  static constexpr uint64_t kNoTag = kKeyHeadBytes << 1;  // No key has it.

  // Groups that were not in memory when the store was asked for them.
  struct Missing {
    std::vector<std::string> store_keys;
    std::vector<std::string_view> sorted_keys;
    std::unique_ptr<PendingValues> values;
  };

  Group& Fetch(const TaggedKey& key);
  Group& Add(std::string store_key, std::string_view stored);
  size_t AskForExpected(Missing& missing, auto&& on_found);
  void Take(Missing& missing);
  void PrefetchNext();
  void NoteChange(Group& group);

  GroupLedger& ledger_;
  SpaceId id_;
  SweepRing<std::unique_ptr<Group>> ring_;
  KeyTable<Group> groups_;
  std::vector<Group*> dirty_;
  Group* last_ = nullptr;
  uint64_t last_tag_ = kNoTag;
  std::string highest_;  // No group that is in the store but not in memory has a store key above this.
  std::vector<TaggedKey> expected_;
  std::deque<std::string> copied_keys_;
  std::vector<const Group*> found_;      // Expected groups whose entries have not been prefetched, the next one last.
  size_t keys_together_max_ = SIZE_MAX;  // Of groups as large as those read last, so many fit the limit.
  Missing now_;
  Missing ahead_;
};

}  // namespace viewkeeper
