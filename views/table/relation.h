#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/table/entry_format.h"
#include "views/table/group_cache.h"
#include "views/table/row_listener.h"

namespace viewkeeper {

// Stored rows, in groups, and those who follow their changes.
class Relation {
 public:
  enum class Audience : uint8_t {
    kVisibleRows,
    kLargeGroups,  // Visible rows of large groups. A group's rows are all announced when it turns large.
    kStoredRows,   // Expired rows too.
  };

  Relation(GroupCache& cache, const RelationPlan& plan) : plan_(plan), space_(cache.Space(plan.space)) {}
  virtual ~Relation() = default;

  const RelationPlan& plan() const { return plan_; }
  GroupSpace& space() const { return space_; }

  // An update that changes none of `columns` is not passed on.
  void Subscribe(Audience audience, RowListener& listener, std::vector<uint32_t> columns);

  // Visits the group's rows in key order, from the entry `from` on. The visitor takes a RowRef and its entry's key, and
  // returns false to stop; so does this.
  template <typename Visitor>
  bool ScanGroup(Group& group, std::string_view from, bool with_expired, Visitor&& visit) const {
    if (!plan_.is_table) {
      return group.Scan(from, 0, [&](const Entry& entry) {
        const BagEntry stored = BagEntry::Read(entry.value);
        return visit(RowRef{group.key(), {}, stored.row, stored.failed}, entry.key);
      });
    }
    return group.Scan(from.empty() ? member() : from, 1, [&](const Entry& entry) {
      const TableEntry stored = TableEntry::Read(entry.value);
      if (stored.state != RowState::kLive && !(with_expired && stored.has_row())) return true;
      return visit(RowRef{group.key(), plan_.locator == 0 ? group.key() : entry.key.substr(1), stored.row}, entry.key);
    });
  }

 protected:
  std::string_view member() const { return {reinterpret_cast<const char*>(&plan_.member), 1}; }
  bool IsHeard(Audience audience) const { return !audiences_[static_cast<size_t>(audience)].empty(); }
  void ExpectChange(std::string_view group) const;
  // Either row may be null.
  void Announce(Audience audience, const RowRef* before, const RowRef* after);

 private:
  struct Subscription {
    RowListener* listener;
    std::vector<uint32_t> columns;
  };

  const RelationPlan& plan_;
  GroupSpace& space_;
  std::vector<Subscription> audiences_[3];
  std::vector<Value> before_values_;
  std::vector<Value> after_values_;
};

// `values` holds what the image points to.
RowImage Decode(const RowRef& row, std::vector<Value>& values);

}  // namespace viewkeeper
