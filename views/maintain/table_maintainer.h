#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/maintain/row_applier.h"
#include "views/maintain/view_maintainer.h"

namespace viewkeeper {

// Applies events to the tables: changes to rows, and the truncates and snapshots that remove rows wholesale. Storage
// faults are thrown.
class TableMaintainer {
 public:
  TableMaintainer(Database& database, ViewMaintainer& views);

  ApplyCounts Apply(const ChangeBatch& batch);
  // Names the groups that applying the change will read, as GroupSpace::Expect() does.
  void Expect(const ChangeBatch::Change& change);

  // Has each finished snapshot remove the rows that it lacks. Requires: every partition has been read past it.
  void Settle();

  // See Engine.
  void BeginLoad(const SourceSnapshot& snapshot, bool resume);
  void FinishLoad();

  // Forgets, a little at each call, the deleted rows of which no repeat can come any more.
  void Tidy(int64_t frontier_us);

  RowApplier& rows() { return rows_; }
  SourceLedger& ledger() { return ledger_; }
  const SourceLedger& ledger() const { return ledger_; }

 private:
  bool Truncate(uint32_t table, uint32_t table_part, const Stamp& stamp);
  void SettleTable(uint32_t table, const std::vector<uint32_t>& snapshots);
  bool MayHoldRowsBefore(uint32_t table, uint32_t snapshot) const;
  bool HoldsRowsBefore(uint32_t table, uint32_t snapshot);
  void RecheckRows(uint32_t table);

  Database& database_;
  ViewMaintainer& views_;
  SourceLedger ledger_;
  EventOrder order_;
  RowApplier rows_;
  std::vector<uint32_t> origins_;
  bool loading_ = false;

  // How far tidying has got.
  int64_t tidied_at_us_ = 0;
  std::optional<std::pair<uint32_t, std::string>> tidying_;
};

}  // namespace viewkeeper
