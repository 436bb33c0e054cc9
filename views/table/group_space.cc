#include "views/table/group_space.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr size_t kGroupsAhead = 8;

bool KeyIsLess(const Group* left, const Group* right) { return CompareKeys(left->key(), right->key()) < 0; }

}  // namespace

GroupSpace::GroupSpace(GroupLedger& ledger, SpaceId id) : ledger_(ledger), id_(id), highest_(SpaceKey(id)) {
  const std::unique_ptr<Cursor> cursor = ledger_.store.writer_view().Scan(SpaceRange(id), Direction::kBackward);
  if (cursor->Next().OrThrow()) highest_ = cursor->key();
}

Group& GroupSpace::Fetch(const TaggedKey& key) {
  PrefetchNext();
  Group* group = groups_.Find(key);
  if (group == nullptr) {
    std::string store_key = SpaceKey(id_, key.key);
    std::string stored;
    // Ids mostly rise, so most new groups need no look-up.
    if (store_key <= highest_ && !ledger_.store.writer_view().Get(store_key, stored).OrThrow()) stored.clear();
    group = &Add(std::move(store_key), stored);
  }
  group->used_ = true;
  last_ = group;
  last_tag_ = key.tag;
  return *group;
}

Group& GroupSpace::Add(std::string store_key, std::string_view stored) {
  auto owned = std::make_unique<Group>(ledger_, std::move(store_key), stored);
  Group& group = *owned;
  ring_.Add(std::move(owned));
  groups_.Insert(TaggedKey(group.key()), group);
  ledger_.memory_bytes += group.HeadBytes();
  return group;
}

Group* GroupSpace::ExpectCopy(std::string_view key, bool leads_further) {
  Group* group = groups_.Find(TaggedKey(key));
  if (group != nullptr) return group;
  Expect(copied_keys_.emplace_back(key));
  ledger_.expects_more |= leads_further;
  return nullptr;
}

size_t GroupSpace::AskForExpected(Missing& missing, auto&& on_found) {
  std::vector<std::string>& store_keys = missing.store_keys;
  missing.values.reset();
  store_keys.clear();
  for (const TaggedKey& key : expected_) {
    if (const Group* group = groups_.Find(key)) {
      on_found(group);
    } else if (store_keys.size() < keys_together_max_ &&
               CompareKeys(key.key, std::string_view(highest_).substr(kSpacePrefixBytes)) <= 0) {
      store_keys.push_back(SpaceKey(id_, key.key));
    }
  }
  expected_.clear();
  copied_keys_.clear();
  if (store_keys.size() <= 1) return store_keys.size();
  std::vector<std::string_view>& sorted = missing.sorted_keys;
  sorted.clear();
  for (const uint32_t i : KeyOrder(store_keys.size(), [&](size_t i) -> std::string_view { return store_keys[i]; })) {
    if (sorted.empty() || sorted.back() != store_keys[i]) sorted.push_back(store_keys[i]);
  }
  missing.values = ledger_.store.writer_view().GetMany(sorted);
  return store_keys.size();
}

void GroupSpace::Take(Missing& missing) {
  if (!missing.values) return;
  const int64_t memory_before = ledger_.memory_bytes;
  int64_t visited = 0;
  const auto tagged = [&](size_t i) { return TaggedKey(missing.sorted_keys[i].substr(kSpacePrefixBytes)); };
  const auto add = [&](size_t i, std::optional<std::string_view> stored) {
    if (i + kGroupsAhead < missing.sorted_keys.size()) groups_.Prefetch(tagged(i + kGroupsAhead));
    if (groups_.Find(tagged(i)) == nullptr) Add(std::string(missing.sorted_keys[i]), stored.value_or("")).used_ = true;
    ++visited;
    return ledger_.memory_bytes - memory_before < ledger_.bytes_read_together_max;
  };
  std::exchange(missing.values, nullptr)->Visit(add).OrThrow();
  // What a second thread has read beyond the limit is lost.
  const int64_t bytes_each = (ledger_.memory_bytes - memory_before) / visited + 1;
  keys_together_max_ =
      std::max(kGroupsAhead, static_cast<size_t>(ledger_.bytes_read_together_max / 8 * 7 / bytes_each));
}

size_t GroupSpace::Gather() {
  found_.clear();
  const size_t missed = AskForExpected(now_, [&](const Group* group) {
    if (found_.empty() || found_.back() != group) PrefetchLine(found_.emplace_back(group));
  });
  Take(now_);
  std::ranges::reverse(found_);
  for (size_t i = 0; i < kGroupsAhead; ++i) PrefetchNext();
  return missed;
}

size_t GroupSpace::ReadAhead() {
  return AskForExpected(ahead_, [](const Group* /*group*/) {});
}

// One at each look-up, so that the loads overlap with the work.
void GroupSpace::PrefetchNext() {
  if (found_.empty()) return;
  found_.back()->whole_.Prefetch();
  found_.pop_back();
}

void GroupSpace::NoteChange(Group& group) {
  if (group.is_dirty()) return;
  dirty_.push_back(&group);
  ++ledger_.dirty_groups;
}

void GroupSpace::Put(Group& group, std::string_view key, std::string_view value) {
  NoteChange(group);
  group.Put(ledger_, key, value);
}

void GroupSpace::Erase(Group& group, std::string_view key) {
  if (!group.Find(key)) return;
  NoteChange(group);
  group.Erase(ledger_, key);
}

std::vector<Group*> GroupSpace::Page(std::string_view from, size_t limit) {
  std::vector<Group*> page;
  const std::unique_ptr<Cursor> cursor =
      ledger_.store.writer_view().Scan({SpaceKey(id_, from), SpaceRange(id_).end}, Direction::kForward);
  while (page.size() < limit && cursor->Next().OrThrow()) {
    if (TagOf(cursor->value()) == ValueTag::kPart) continue;
    Group* found = groups_.Find(TaggedKey(cursor->key().substr(kSpacePrefixBytes)));
    page.push_back(found != nullptr ? found : &Add(std::string(cursor->key()), cursor->value()));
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
  const std::vector<uint32_t> order = KeyOrder(dirty_.size(), [&](size_t i) { return dirty_[i]->key(); });
  for (size_t i = 0; i < order.size(); ++i) {
    if (i + kGroupsAhead < order.size()) PrefetchLine(dirty_[order[i + kGroupsAhead]]);
    dirty_[order[i]]->WriteOut(ledger_.store);
  }
  dirty_.clear();
}

void GroupSpace::Sweep() {
  last_tag_ = kNoTag;
  found_.clear();
  const auto prepare = [&](const Group& group) {
    if (!group.used_ && !group.is_dirty()) groups_.Prefetch(TaggedKey(group.key()));
  };
  ring_.Sweep(prepare, [&](Group& group) {
    if (std::exchange(group.used_, false) || group.is_dirty()) return true;
    if (group.in_store_ && group.store_key_ > highest_) highest_ = group.store_key_;
    groups_.Erase(TaggedKey(group.key()));
    ledger_.memory_bytes -= group.HeadBytes();
    return false;
  });
}

}  // namespace viewkeeper
