#pragma once

#include <optional>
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
  std::string row;      // Empty until the delete has come. Values not yet known are placeholders.
  std::string history;  // Says where each came from.
  std::string waiter;   // The new key, once the insert is parked.
};

// Holds what a TOAST placeholder makes wait, because the value that it stands for lies in a partition not yet read.
//
//   parked:     table | primary key                              -> an entry for each event, by position
//   handovers:  table | commit time | transaction | change order -> one entry
class WaitingRoom {
 public:
  struct Parked {
    RowEvent event;
    std::string row;
  };

  WaitingRoom(GroupCache& cache, SourceLedger& ledger);

  bool HasParked(uint32_t table, std::string_view key) {
    return ledger_.tables[table].parked > 0 && AnyParked(table, key);
  }
  // Whether the event needs, or would destroy, a value that an earlier parked one is about.
  bool MustQueue(const RowEvent& event);
  void Park(const RowEvent& event);
  // Removes a row's parked events, and gives them oldest first, without their `key` and `row` set.
  std::vector<Parked> Release(uint32_t table, std::string_view key);
  // The table and key of each row that has any.
  std::vector<std::pair<uint32_t, std::string>> ParkedRows();

  // `stamp` is that of the delete or the insert.
  std::optional<Handover> FindHandover(uint32_t table, const Stamp& stamp);
  void PutHandover(uint32_t table, const Stamp& stamp, Handover handover);
  void EraseHandover(uint32_t table, const Stamp& stamp);
  // Drops those that no insert has asked for.
  void ForgetHandoversBefore(int64_t time_us);

 private:
  bool AnyParked(uint32_t table, std::string_view key);
  Group& ParkedGroup(uint32_t table, std::string_view key);
  Group& HandoverGroup(uint32_t table, const Stamp& stamp);

  GroupCache& cache_;
  SourceLedger& ledger_;
  GroupSpace& parked_;
  GroupSpace& handovers_;
};

}  // namespace viewkeeper
