#pragma once

#include <string>
#include <vector>

#include "views/maintain/large_values.h"
#include "views/table/database.h"

namespace viewkeeper {

// Applies each change to its row once, so that the row ends the same in whatever order its events come.
class RowApplier {
 public:
  RowApplier(Database& database, SourceLedger& ledger, Retainer& retention);

  // Says whether the event was news. One that must wait for a value counts as news.
  bool Apply(const RowEvent& event);

  // Tries every parked event again, after a truncate or a snapshot that may have made it needless.
  void RetryParked();

  // Deletes the row if a truncate or a finished snapshot has since removed it.
  void Recheck(uint32_t table, std::string_view key, std::string_view group);

  // Whether a finished snapshot that has been acted on already holds the event's effect.
  bool IsBelowFloor(uint32_t table, const Stamp& stamp) const;

  WaitingRoom& waiting_room() { return waiting_; }

 private:
  enum class Result : uint8_t { kApplied, kRepeat, kParked };

  Result TryApply(RowEvent event);
  Result ApplyLate(RowEvent& event, bool is_remembered);
  void Load(uint32_t table, uint32_t table_part, std::string_view key, std::string_view group);
  bool IsTruncated(const RowEvent& event) const;
  void NoteUnknownPart(uint32_t table);
  void Store(const RowEvent& event, bool has_row, std::string_view group, std::string_view row);
  void StoreAgain(const RowEvent& event, std::string_view row);
  void RunFollowUps();

  Database& database_;
  SourceLedger& ledger_;
  Retainer& retention_;
  EventOrder order_;
  WaitingRoom waiting_;
  LargeValues large_values_;

  // The row in hand.
  TableRows::Found found_;
  History history_;
  Version previous_;  // Set only where large values may need it.
  bool truncated_ = false;
  std::string history_bytes_;
};

}  // namespace viewkeeper
