#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "views/table/group.h"

namespace viewkeeper {

inline constexpr size_t kGroupsPerPage = 256;

// The groups of one space, as the open transaction sees them: a write-back cache over the store.
class GroupSpace {
 public:
  GroupSpace(GroupLedger& ledger, SpaceId id);

  // A group with no entries is as good as none, so this always gives one. It is valid until the next Evict().
  Group& At(std::string_view key) {
    // A query reads several tables of one order in a row.
    if (last_ == nullptr || CompareKeys(last_->key(), key) != 0) last_ = &Fetch(key);
    last_->used_ = ++ledger_.clock;
    return *last_;
  }

  // Requires: neither `key` nor `value` points into the group.
  void Put(Group& group, std::string_view key, std::string_view value);
  void Erase(Group& group, std::string_view key);

  // Up to `limit` groups in key order, from the key `from` on. Some may be empty. Fewer than `limit` means no more.
  std::vector<Group*> Page(std::string_view from, size_t limit);

  // Visits the groups whose keys start with `prefix`, in order. `between` runs after each page, with no group held.
  void VisitGroups(std::string_view prefix, absl::FunctionRef<void(Group&)> visit, absl::FunctionRef<void()> between);

  void WriteOut();
  // Visits what could be evicted.
  void VisitUses(absl::FunctionRef<void(uint64_t used, size_t bytes)> visit) const;
  // Forgets what is unchanged and was last used before `time`. Requires: what WriteOut() wrote has been flushed.
  void Evict(uint64_t time);

 private:
  struct ByKey {
    using is_transparent = void;
    static std::string_view KeyOf(std::string_view key) { return key; }
    static std::string_view KeyOf(const std::unique_ptr<Group>& group) { return group->key(); }
    size_t operator()(const auto& item) const { return absl::Hash<std::string_view>()(KeyOf(item)); }
    bool operator()(const auto& left, const auto& right) const { return CompareKeys(KeyOf(left), KeyOf(right)) == 0; }
  };

  Group& Fetch(std::string_view key);
  Group& Add(std::string store_key, std::string stored);

  GroupLedger& ledger_;
  SpaceId id_;
  absl::flat_hash_set<std::unique_ptr<Group>, ByKey, ByKey> groups_;
  std::vector<Group*> dirty_;
  Group* last_ = nullptr;
  std::string highest_;  // No group that is in the store but not in memory has a store key above this.
};

}  // namespace viewkeeper
