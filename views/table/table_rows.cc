#include "views/table/table_rows.h"

#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

// A page is searched from its start, so it holds 64 ids rather than a byte's 256.
constexpr char kPageMask = static_cast<char>(0xc0);
// For rows whose grouping column was never sent. No value's key starts with this byte.
constexpr std::string_view kUnknownGroup = "\xff";

}  // namespace

std::string_view KeyPager::PageOf(std::string_view key) {
  if (!packs_) return key;
  if (page_.size() != key.size()) page_.resize(key.size());
  key.copy(page_.data(), key.size());
  page_.back() &= kPageMask;
  return page_;
}

std::string KeyPager::KeyOf(std::string_view page, std::string_view entry) const {
  return std::string(page.substr(0, page.size() - entry.size())).append(entry);
}

TableRows::TableRows(GroupCache& cache, const RelationPlan& plan)
    : Relation(cache, plan), locator_(plan.locator != 0 ? &cache.Space(plan.locator) : nullptr), pager_(plan) {}

std::string_view TableRows::EntryKey(std::string_view key) {
  if (locator_ == nullptr) return member();
  // This is asked twice for each change, and assigning would cost two calls more.
  if (entry_key_.size() != 1 + key.size()) entry_key_.resize(1 + key.size(), member()[0]);
  key.copy(entry_key_.data() + 1, key.size());
  return entry_key_;
}

std::optional<std::string_view> TableRows::Locate(std::string_view key) {
  return locator_->At(pager_.PageOf(key)).Find(pager_.EntryOf(key));
}

void TableRows::Expect(std::string_view key, std::string_view likely_group) {
  if (locator_ == nullptr) return space().Expect(key);
  if (!likely_group.empty()) return space().Expect(likely_group);
  // The page is brought in first, and the group when this is asked again.
  Group* page = locator_->ExpectCopy(pager_.PageOf(key), /*leads_further=*/true);
  if (page == nullptr || page->is_large()) return;
  const std::optional<std::string_view> located = page->Find(pager_.EntryOf(key));
  if (located && TableEntry::Read(*located).state == RowState::kElsewhere)
    space().ExpectCopy(TableEntry::Read(*located).row);
}

void TableRows::ExpectWrite(std::string_view key, std::string_view likely_group, bool is_new) {
  Expect(key, likely_group);
  // A page of new ids is mostly the one that was used last.
  if (is_new && locator_ != nullptr && !pager_.packs()) locator_->Expect(key);
  ExpectChange(locator_ == nullptr ? key : likely_group);
}

void TableRows::Find(std::string_view key, std::string_view likely_group, Found& found) {
  const auto find_in = [&](std::string_view group) {
    const std::optional<std::string_view> value = space().At(group).Find(EntryKey(key));
    if (value) {
      found.group = group;
      found.value = *value;
    }
    return value.has_value();
  };
  found.value.clear();
  if (locator_ == nullptr) likely_group = key;
  if ((!likely_group.empty() && find_in(likely_group)) || locator_ == nullptr) return;
  const std::optional<std::string_view> located = Locate(key);
  if (!located) return;
  const TableEntry entry = TableEntry::Read(*located);
  if (entry.state != RowState::kElsewhere) {
    found.value = *located;
  } else if (!find_in(entry.row)) {
    Throw(sqlstate::kCorruption, "a row of {} is not where its locator says", plan().name);
  }
}

std::optional<RowRef> TableRows::Peek(std::string_view key, std::string_view group, bool with_expired) {
  if (locator_ == nullptr) group = key;
  if (group.empty()) {
    const std::optional<std::string_view> located = Locate(key);
    if (!located || TableEntry::Read(*located).state != RowState::kElsewhere) return std::nullopt;
    group = TableEntry::Read(*located).row;
  }
  const std::optional<std::string_view> value = space().At(group).Find(EntryKey(key));
  const TableEntry entry = value ? TableEntry::Read(*value) : TableEntry();
  if (entry.state != RowState::kLive && !(with_expired && entry.has_row())) return std::nullopt;
  return RowRef{group, key, entry.row};
}

std::string_view TableRows::GroupOf(std::string_view row) {
  DecodeRow(row, values_);
  group_.clear();
  for (const uint32_t column : *plan().group) {
    if (values_[column].is_error()) return kUnknownGroup;
    AppendKey(plan().columns[column].type, values_[column], group_);
  }
  return group_;
}

void TableRows::Write(std::string_view key, const Found& old, std::string_view group, const TableEntry& entry) {
  const TableEntry old_entry = old.entry();
  if (locator_ == nullptr) group = key;
  if (group.empty() && entry.has_row()) group = GroupOf(entry.row);
  const bool stays = locator_ == nullptr || (old_entry.has_row() && entry.has_row() && old.group == group);
  const RowRef old_row{old.group, key, old_entry.row};
  const RowRef new_row{group, key, entry.row};
  const RowRef* before = old_entry.state == RowState::kLive ? &old_row : nullptr;
  const RowRef* after = entry.state == RowState::kLive ? &new_row : nullptr;

  if (!stays && old_entry.has_row()) {
    Group& left = space().At(old.group);
    if (left.is_large()) Announce(Audience::kLargeGroups, before, nullptr);
    space().Erase(left, EntryKey(key));
  }
  if (stays || entry.has_row()) {
    Group& home = space().At(group);
    const bool was_large = home.is_large();
    entry.Write(value_);
    space().Put(home, EntryKey(key), value_);
    if (was_large) {
      Announce(Audience::kLargeGroups, stays ? before : nullptr, after);
    } else if (home.is_large()) {
      for (TableRows* table : family_) table->AnnounceLargeGroup(home);
    }
  }
  if (!stays) {
    (entry.has_row() ? TableEntry{.state = RowState::kElsewhere, .row = group} : entry).Write(value_);
    locator_->Put(locator_->At(pager_.PageOf(key)), pager_.EntryOf(key), value_);
  }
  Announce(Audience::kVisibleRows, before, after);
  if (IsHeard(Audience::kStoredRows)) {
    Announce(Audience::kStoredRows, old_entry.has_row() ? &old_row : nullptr, entry.has_row() ? &new_row : nullptr);
  }
  if (watcher_) watcher_(key, group, entry);
}

void TableRows::AnnounceLargeGroup(Group& group) {
  ScanGroup(group, {}, false, [&](const RowRef& row, std::string_view /*entry_key*/) {
    Announce(Audience::kLargeGroups, nullptr, &row);
    return true;
  });
}

void TableRows::Forget(std::string_view key) {
  if (locator_ == nullptr) return space().Erase(space().At(key), member());
  locator_->Erase(locator_->At(pager_.PageOf(key)), pager_.EntryOf(key));
}

std::optional<std::string> TableRows::ScanDeleted(
    std::string_view from, size_t limit, absl::FunctionRef<void(std::string key, std::string_view history)> visit) {
  const std::vector<Group*> page = (locator_ != nullptr ? *locator_ : space()).Page(from, limit);
  for (Group* group : page) {
    const std::string_view start = locator_ != nullptr ? "" : member();
    group->Scan(start, start.size(), [&](const Entry& stored) {
      const TableEntry entry = TableEntry::Read(stored.value);
      if (entry.state != RowState::kDeleted) return true;
      visit(locator_ != nullptr ? pager_.KeyOf(group->key(), stored.key) : std::string(group->key()), entry.history);
      return true;
    });
  }
  return page.size() < limit ? std::nullopt : std::optional(GroupAfter(page.back()->key()));
}

}  // namespace viewkeeper
