#pragma once

#include <deque>
#include <string>
#include <vector>

#include "views/maintain/key_set.h"
#include "views/maintain/timers.h"
#include "views/table/database.h"

namespace viewkeeper {

// Keeps only the rows for which their table's predicate holds, and whose parents are kept.
//
// A row that fails is first only hidden, because a partition that lags may yet show that it belongs. Purge() drops it
// for good. The key of a purged row stays, so that late children are dropped too, and so that a row which has lost
// children never comes back without them.
//
//   hidden:  table id | page of keys -> key's last byte -> when it was hidden
//   purged:  table id | page of keys -> key's last byte -> whether it has lost children
class Retainer {
 public:
  // Timers are set with the table's id as their owner.
  Retainer(Database& database, Timers& timers, const int64_t& now, size_t& pending_bytes);

  bool Covers(uint32_t table) const { return tables_[table].covered; }

  // kLive or kExpired, for a row that is about to be stored.
  RowState Judge(uint32_t table, std::string_view key, std::string_view row) {
    return Covers(table) ? JudgeCovered(table, key, row) : RowState::kLive;
  }
  // The same question, with no effect.
  bool WouldHide(uint32_t table, std::string_view key, RowView row);
  // The key may now be used for a new row.
  void NoteDelete(uint32_t table, std::string_view key) {
    if (Covers(table)) Erase(purged_, table, key);
  }

  void Rejudge(uint32_t table, std::string_view key);
  void RejudgeAll();
  // Hides and shows the children of the rows that have been hidden and shown.
  void Propagate();

  bool has_rows_to_purge() const { return has_rows_to_purge_; }
  // Requires: every partition has been read to its end since the rows were hidden. Says whether it dropped any.
  bool Purge();
  // For when every table has been loaded afresh.
  void ForgetPurgedKeys();

 private:
  struct TableState : RowListener {
    TableState(const RelationPlan& table, size_t& pending_bytes) : pager(table), changed(pending_bytes) {}
    void OnChange(const RowImage* before, const RowImage* after) override;

    bool covered = false;
    ExprPtr predicate;
    std::vector<const Reference*> parents;
    KeyPager pager;
    KeySet changed;  // Rows that appeared or went, whose children have not followed yet.
  };

  enum class Fate : uint8_t { kKept, kOrphan, kExpired };

  RowState JudgeCovered(uint32_t table, std::string_view key, std::string_view row);
  bool Hides(uint32_t table, std::string_view key, RowView row, int64_t& wake_at);
  bool PredicateFails(uint32_t table, RowView row, int64_t& wake_at);
  std::optional<std::string> ParentKey(const Reference& reference, RowView row) const;
  void RejudgeFound(uint32_t table, Path path, std::string_view key);
  Fate FateOf(uint32_t table, std::string_view key);
  void Drop(uint32_t table, std::string_view key);
  void MarkAncestors(uint32_t table, std::string_view row);
  bool PurgeTable(uint32_t table);

  Group& PageOf(GroupSpace& space, uint32_t table, std::string_view key);
  std::optional<int64_t> Get(GroupSpace& space, uint32_t table, std::string_view key);
  void Put(GroupSpace& space, uint32_t table, std::string_view key, int64_t number);
  void Erase(GroupSpace& space, uint32_t table, std::string_view key);

  Database& database_;
  Timers& timers_;
  const int64_t& now_;
  GroupSpace& hidden_;
  GroupSpace& purged_;
  std::deque<TableState> tables_;
  std::vector<uint32_t> parents_first_;
  bool has_rows_to_purge_;
  Arena arena_;
};

}  // namespace viewkeeper
