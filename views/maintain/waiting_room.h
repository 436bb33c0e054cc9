#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/maintain/event_order.h"
#include "views/table/group_cache.h"

namespace viewkeeper {

// A change to one row, stamped. It owns nothing.
struct RowEvent {
  uint32_t table = 0;
  uint32_t table_part = 0;
  Stamp stamp;
  bool is_insert = false;
  bool changes_key = false;
  bool has_placeholder = false;
  std::string_view key;
  std::string_view group;
  std::string_view row;

  bool is_delete() const { return stamp.kind == Stamp::Kind::kDelete; }
};

// The large values that the delete of a key change leaves for its insert, which has only placeholders for them.
struct Handover {
  int64_t time_us = 0;
  std::string old_key;             // Empty until the delete has come.
  std::string row;                 // Values not yet known are placeholders.
  std::vector<Inherited> origins;  // Where each came from.
  std::string new_key;             // Empty until the insert has come.
  bool taken = false;              // The insert waits no more. The rest is kept for corrections.
  std::vector<Stamp> earlier;      // Handovers of the same old key for which its history had no room.
};

// Holds what a TOAST placeholder makes wait, because the value that it stands for lies in a partition not yet read.
//
//   parked:     table id | primary key                                     -> an entry for each event, by position
//   handovers:  table id | commit time | transaction | change order | kind -> one entry
class WaitingRoom {
 public:
  struct Parked {
    RowEvent event;
    std::string row;
  };

  WaitingRoom(const Plan& plan, GroupCache& cache, SourceLedger& ledger);

  bool HasParked(uint32_t table, std::string_view key) {
    return ledger_.tables[table].parked > 0 && AnyParked(table, key);
  }
  bool HasParkedBefore(const RowEvent& event);
  void Park(const RowEvent& event);
  // Removes a row's parked events, and gives them oldest first, without their `key` and `row` set.
  std::vector<Parked> Release(uint32_t table, std::string_view key);
  // The table and key of each row that has any.
  std::vector<std::pair<uint32_t, std::string>> ParkedRows();

  // `stamp` is that of the event which ended the row under its old key. One that is not found is empty.
  Handover FindHandover(uint32_t table, const Stamp& stamp);
  void PutHandover(uint32_t table, const Stamp& stamp, Handover handover);
  void EraseHandover(uint32_t table, const Stamp& stamp);
  // Drops those that no insert waits for.
  void ForgetHandoversBefore(int64_t time_us);

  // For a table whose position or columns have changed.
  void EditParked(uint32_t table, absl::FunctionRef<void(Parked&)> edit);
  void EditHandovers(uint32_t table, absl::FunctionRef<void(Handover&)> edit);

 private:
  bool AnyParked(uint32_t table, std::string_view key);
  Group& ParkedGroup(uint32_t table, std::string_view key);
  Group& HandoverGroup(uint32_t table, const Stamp& stamp);
  uint32_t IdOf(uint32_t table) const { return plan_.relations[table].id; }

  const Plan& plan_;
  GroupCache& cache_;
  SourceLedger& ledger_;
  GroupSpace& parked_;
  GroupSpace& handovers_;
};

}  // namespace viewkeeper
