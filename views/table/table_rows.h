#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/table/relation.h"

namespace viewkeeper {

// Splits a primary key into a group key and an entry key, so that neighbouring integer ids share a stored value.
class KeyPager {
 public:
  explicit KeyPager(const RelationPlan& table) : packs_(table.columns[table.key->back()].type.IsInteger()) {}

  bool packs() const { return packs_; }
  std::string_view PageOf(std::string_view key);  // Valid until the next call.
  std::string_view EntryOf(std::string_view key) const { return key.substr(packs_ ? key.size() - 1 : key.size()); }
  std::string KeyOf(std::string_view page, std::string_view entry) const;

 private:
  bool packs_;
  std::string page_;
};

// A source table's rows. Where they are grouped by something other than their key, a locator gives each key's group,
// or holds the entry of a deleted row.
class TableRows : public Relation {
 public:
  // A copy of what is stored under one primary key.
  struct Found {
    std::string group;  // Of a row that is not deleted.
    std::string value;  // Empty if the key was never seen.

    bool exists() const { return !value.empty(); }
    TableEntry entry() const { return exists() ? TableEntry::Read(value) : TableEntry(); }
  };

  TableRows(GroupCache& cache, const RelationPlan& plan);

  // The tables that share this one's groups, itself included.
  void SetFamily(std::vector<TableRows*> family) { family_ = std::move(family); }

  // Names the groups that Find() will read, as GroupSpace::Expect() does.
  void Expect(std::string_view key, std::string_view likely_group);
  // The same for a Find() and a Write(). `is_new` says that the row is likely absent.
  void ExpectWrite(std::string_view key, std::string_view likely_group, bool is_new);

  // `likely_group` may be empty or wrong; if it is right, the locator is not read.
  void Find(std::string_view key, std::string_view likely_group, Found& found);

  // Replaces what Find() gave. An empty `group` is worked out from the row. Nothing may point into a group.
  void Write(std::string_view key, const Found& old, std::string_view group, const TableEntry& entry);

  // Is told of every Write(), whatever it changed. Empty for none.
  using Watcher = std::function<void(std::string_view key, std::string_view group, const TableEntry& entry)>;
  void Watch(Watcher watcher) { watcher_ = std::move(watcher); }

  // Drops all trace of a deleted row.
  void Forget(std::string_view key);

  // The row in place, if it is there. An empty `group` is looked up.
  std::optional<RowRef> Peek(std::string_view key, std::string_view group, bool with_expired);

  // Visits the deleted rows among `limit` pages from `from` on, and returns where to go on if there may be more.
  std::optional<std::string> ScanDeleted(std::string_view from, size_t limit,
                                         absl::FunctionRef<void(std::string key, std::string_view history)> visit);

 private:
  std::string_view EntryKey(std::string_view key);
  std::optional<std::string_view> Locate(std::string_view key);
  std::string_view GroupOf(std::string_view row);
  void AnnounceLargeGroup(Group& group);

  GroupSpace* locator_;
  KeyPager pager_;
  std::vector<TableRows*> family_;
  Watcher watcher_;
  std::string entry_key_;
  std::string value_;
  std::string group_;
  std::vector<Value> values_;
};

}  // namespace viewkeeper
