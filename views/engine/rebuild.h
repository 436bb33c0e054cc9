#pragma once

#include <memory>
#include <string>
#include <vector>

#include "views/engine/schema_change.h"
#include "views/engine/table_walk.h"
#include "views/maintain/view_maintainer.h"

namespace viewkeeper {

// The version of a store that is being built beside the one in use, in spaces of its own. Storage faults are thrown.
//
// It starts with empty tables, and keeps its views up to date in the ordinary way as rows are copied into them: by a
// walk over the tables in use, and at once whenever one of those is written. Copying a row twice does no harm, so the
// two need not know of each other. Retention stays with the version in use, whose verdicts are copied with the rows.
class Rebuild {
 public:
  // `placed` is the change's schema, with its numbers. In the store's mirror, its views are declared from
  // `first_mirror_table` on. All references outlive it.
  Rebuild(SchemaChange change, Schema placed, Database& in_use, Timers& timers, int64_t now, const MemoryBudget& budget,
          ChangeState::Build& state, size_t first_mirror_table);
  ~Rebuild();

  const SchemaChange& change() const { return change_; }
  const Schema& schema() const { return schema_; }
  ViewMaintainer& views() { return views_; }

  // Copies a few more rows.
  void Step();
  bool is_complete() const { return is_complete_; }

  bool has_writes() { return database_.cache().has_writes(); }
  bool ShouldCommit() { return database_.cache().IsFull() || views_.workshop().IsNearlyCrowded(); }
  // Commits both versions' changed groups together.
  void Commit() { database_.cache().Commit(); }
  // Instead leaves all that it has done in the open transaction. Nothing may follow.
  void Suspend();

 private:
  class SharedStore;

  void Copy(uint32_t table, std::string_view key, std::string_view group, TableEntry entry);

  const SchemaChange change_;
  const Schema schema_;
  const Plan plan_;
  Database& in_use_;
  ChangeState::Build& state_;
  const std::unique_ptr<SharedStore> store_;
  Database database_;
  // Nobody follows this version yet, so its changes go to a recorder that is off.
  const std::unique_ptr<Store> no_store_;
  FeedExchange no_followers_;
  ChangeRecorder recorder_;
  ViewMaintainer views_;
  std::map<uint32_t, uint32_t> targets_;  // The tables in use that are copied, and where to.
  TableWalk walk_;
  bool is_complete_ = false;
  TableRows::Found original_;
  TableRows::Found copy_;
  History history_;
  std::string history_bytes_;
  std::string row_;
};

}  // namespace viewkeeper
