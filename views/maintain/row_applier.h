#pragma once

#include <string>
#include <vector>

#include "views/maintain/retainer.h"
#include "views/maintain/waiting_room.h"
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

  WaitingRoom& waiting_room() { return waiting_; }

 private:
  enum class Result : uint8_t { kApplied, kRepeat, kParked };

  Result TryApply(RowEvent event);
  void Load(uint32_t table, uint32_t table_part, std::string_view key, std::string_view group);
  bool IsBelowFloor(uint32_t table, const Stamp& stamp) const;
  void NoteUnknownPart(uint32_t table);
  bool TakeHandover(RowEvent& event);
  bool Inherit(RowEvent& event, const Version& previous);
  void HandOver(const RowEvent& event, const Version& previous);
  bool CorrectInherited(const RowEvent& event, std::vector<Inherited>& inherited, std::string& row, bool only_asking);
  bool CorrectEarlierValues(const RowEvent& event, bool only_asking);
  void Store(const RowEvent& event, bool has_row, std::string_view group, std::string_view row);
  void RunRetries();

  Database& database_;
  SourceLedger& ledger_;
  Retainer& retention_;
  EventOrder order_;
  WaitingRoom waiting_;
  std::vector<std::vector<uint32_t>> large_columns_;  // For each table, those that a placeholder can stand in.
  std::vector<std::pair<uint32_t, std::string>> retries_;

  // The row in hand.
  TableRows::Found found_;
  History history_;
  bool truncated_ = false;
  std::string history_bytes_;
  std::string filled_row_;
  std::string corrected_row_;
};

}  // namespace viewkeeper
