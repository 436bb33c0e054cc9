#include "views/table/group_space.h"

#include <algorithm>

namespace viewkeeper {
namespace {

bool KeyIsLess(const Group* left, const Group* right) { return CompareKeys(left->key(), right->key()) < 0; }

}  // namespace

GroupSpace::GroupSpace(GroupLedger& ledger, SpaceId id) : ledger_(ledger), id_(id) {
  const std::unique_ptr<Cursor> cursor = ledger_.store.writer_view().Scan(SpaceRange(id), Direction::kBackward);
  if (cursor->Next().OrThrow()) highest_ = cursor->key();
}

Group& GroupSpace::Fetch(std::string_view key) {
  if (const auto found = groups_.find(key); found != groups_.end()) return **found;
  std::string store_key = SpaceKey(id_, key);
  std::string stored;
  // Ids mostly rise, so most new groups need no look-up.
  if (store_key <= highest_ && !ledger_.store.writer_view().Get(store_key, stored).OrThrow()) stored.clear();
  return Add(std::move(store_key), std::move(stored));
}

Group& GroupSpace::Add(std::string store_key, std::string stored) {
  return **groups_.insert(std::make_unique<Group>(ledger_, std::move(store_key), std::move(stored))).first;
}

void GroupSpace::Put(Group& group, std::string_view key, std::string_view value) {
  if (!group.is_dirty()) dirty_.push_back(&group);
  group.Put(key, value);
}

void GroupSpace::Erase(Group& group, std::string_view key) {
  const bool was_dirty = group.is_dirty();
  if (group.Erase(key) && !was_dirty) dirty_.push_back(&group);
}

std::vector<Group*> GroupSpace::Page(std::string_view from, size_t limit) {
  std::vector<Group*> page;
  const std::unique_ptr<Cursor> cursor =
      ledger_.store.writer_view().Scan({SpaceKey(id_, from), SpaceRange(id_).end}, Direction::kForward);
  while (page.size() < limit && cursor->Next().OrThrow()) {
    if (TagOf(cursor->value()) == ValueTag::kPart) continue;
    const auto found = groups_.find(cursor->key().substr(kSpacePrefixBytes));
    page.push_back(found != groups_.end() ? found->get()
                                          : &Add(std::string(cursor->key()), std::string(cursor->value())));
  }
  for (Group* group : dirty_) {
    if (!group->in_store_ && CompareKeys(group->key(), from) >= 0) page.push_back(group);
  }
  const auto end = page.begin() + static_cast<ptrdiff_t>(std::min(limit, page.size()));
  std::nth_element(page.begin(), end, page.end(), KeyIsLess);
  page.erase(end, page.end());
  std::ranges::sort(page, KeyIsLess);
  return page;
}

void GroupSpace::VisitGroups(std::string_view prefix, absl::FunctionRef<void(Group&)> visit,
                             absl::FunctionRef<void()> between) {
  for (std::string next(prefix);;) {
    std::vector<Group*> page = Page(next, kGroupsPerPage);
    std::erase_if(page, [&](const Group* group) { return !group->key().starts_with(prefix); });
    if (!page.empty()) next = GroupAfter(page.back()->key());
    for (Group* group : page) visit(*group);
    between();
    if (page.size() < kGroupsPerPage) return;
  }
}

void GroupSpace::WriteOut() {
  // Sorting the keys' first bytes, which lie side by side, is far quicker than following a pointer to each.
  std::vector<std::pair<uint64_t, Group*>> sorted;
  sorted.reserve(dirty_.size());
  for (Group* group : dirty_) {
    uint64_t first_bytes = 0;
    group->key().copy(reinterpret_cast<char*>(&first_bytes), sizeof first_bytes);
    sorted.emplace_back(__builtin_bswap64(first_bytes), group);
  }
  std::ranges::sort(sorted, [](const auto& left, const auto& right) {
    return left.first != right.first ? left.first < right.first : KeyIsLess(left.second, right.second);
  });
  for (const auto& [first_bytes, group] : sorted) group->WriteOut();
  dirty_.clear();
}

void GroupSpace::VisitUses(absl::FunctionRef<void(uint64_t used, size_t bytes)> visit) const {
  for (const std::unique_ptr<Group>& group : groups_) {
    if (!group->is_dirty()) visit(group->used_, static_cast<size_t>(group->HeadBytes()));
    group->VisitParts(visit);
  }
}

void GroupSpace::Evict(uint64_t time) {
  last_ = nullptr;
  absl::erase_if(groups_, [&](const std::unique_ptr<Group>& group) {
    group->Trim(time);
    if (group->is_dirty() || group->used_ >= time) return false;
    if (group->in_store_ && group->store_key_ > highest_) highest_ = group->store_key_;
    return true;
  });
}

}  // namespace viewkeeper
