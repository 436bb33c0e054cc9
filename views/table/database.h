#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "views/table/row_index.h"
#include "views/table/stage_rows.h"
#include "views/table/summary.h"
#include "views/table/table_rows.h"

namespace viewkeeper {

// Everything that a plan stores, as the open transaction sees it. Writer thread only. Storage faults are thrown.
class Database {
 public:
  using RowVisitor = absl::FunctionRef<bool(const RowRef&)>;  // Returns false to stop.

  Database(const Plan& plan, Store& store, const MemoryBudget& budget);

  const Plan& plan() const { return plan_; }
  GroupCache& cache() { return cache_; }
  Relation& relation(RelationId id) { return *relations_[id]; }
  TableRows& table(RelationId id) { return static_cast<TableRows&>(*relations_[id]); }
  StageRows& stage_rows(RelationId id) { return static_cast<StageRows&>(*relations_[id]); }
  Summary& summary(uint32_t id) { return *summaries_[id]; }
  // How many groups of source rows are in the cache. 0 until it has had to drop any.
  size_t TableGroupsCached() const;

  // Reports the rows that Scan() visits, and the summaries that are read. May be null.
  void Observe(ReadObserver* observer);

  // Visits the visible rows that `key` finds by `path`, and says whether it got to the end. The rows stay valid until
  // the relation changes or the cache is relieved.
  bool Scan(RelationId relation, Path path, std::string_view key, RowVisitor visit);

  // The same in bounded memory. `visit` must change nothing; `between` runs after each page of rows, and may change
  // anything. A row that is there throughout is visited at least once.
  void ScanInPages(RelationId relation, Path path, std::string_view key, bool with_expired,
                   absl::FunctionRef<void(const RowRef&)> visit, absl::FunctionRef<void()> between);

 private:
  struct Place {
    std::string group;  // Only for a scan of all rows.
    std::string entry;
  };
  using PlacedVisitor = absl::FunctionRef<bool(const RowRef&, std::string_view entry_key)>;

  bool ScanFrom(RelationId relation, Path path, std::string_view key, const Place& from, bool with_expired,
                PlacedVisitor visit);

  const Plan& plan_;
  GroupCache cache_;
  ReadObserver* observer_ = nullptr;
  std::vector<const GroupSpace*> table_spaces_;
  std::vector<std::unique_ptr<Relation>> relations_;
  std::vector<std::unique_ptr<RowIndex>> indexes_;
  std::vector<std::unique_ptr<Summary>> summaries_;
};

}  // namespace viewkeeper
