#include "views/engine/rebuild.h"

#include <algorithm>

#include "views/base/crash_point.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

// Rows come in order, so a small cache serves well.
MemoryBudget ShareOf(const MemoryBudget& budget) { return {.total_bytes = budget.total_bytes / 4}; }

// What is not built then gets no rows, and so writes nothing to the spaces that it shares with the version in use.
Plan BuiltPartOf(const SchemaChange& change, Plan plan) {
  std::erase_if(plan.stages, [&](const StagePlan& stage) { return !change.views[stage.view].is_built; });
  plan.retention = {};
  return plan;
}

// Tables that views only look things up in come first, so that each key is computed once.
std::vector<uint32_t> SourcesInOrder(const SchemaChange& change, const Plan& plan) {
  std::set<uint32_t> anchors;
  for (const StagePlan& stage : plan.stages) {
    if (!stage.key.empty()) anchors.insert(change.units.of_relation[stage.triggers[stage.anchor].relation]);
  }
  std::vector<uint32_t> sources;
  for (const bool is_anchor : {false, true}) {
    for (size_t id = 0; id < change.tables.size(); ++id) {
      const SchemaChange::Table& table = change.tables[id];
      if (table.is_copied && table.mapping && anchors.contains(change.units.of_relation[id]) == is_anchor)
        sources.push_back(table.mapping->source);
    }
  }
  return sources;
}

}  // namespace

// The store as this version sees it: its views have other tables in the mirror, and a commit takes the changed groups
// of the version in use along.
class Rebuild::SharedStore final : public Store, ViewMirror {
 public:
  SharedStore(GroupCache& in_use, const SchemaChange& change, size_t next_table)
      : in_use_(in_use), store_(in_use.store()) {
    for (const SchemaChange::View& view : change.views) tables_.push_back(view.is_built ? next_table++ : SIZE_MAX);
  }

  Status Put(std::string_view key, std::string_view value) override { return store_.Put(key, value); }
  Status Delete(std::string_view key) override { return store_.Delete(key); }
  Status Flush() override { return store_.Flush(); }
  Status Commit() override {
    return holds_commits ? store_.Flush() : Catch([&] { in_use_.Commit(); });
  }
  StoreReader& writer_view() override { return store_.writer_view(); }
  Result<std::unique_ptr<StoreReader>> Snapshot() override { return store_.Snapshot(); }
  ViewMirror* mirror() override { return store_.mirror() != nullptr ? this : nullptr; }
  uint64_t SizeOnDisk() const override { return store_.SizeOnDisk(); }

  bool holds_commits = false;

 private:
  Status Declare(const std::vector<MirrorTable>& tables, const Conventions& conventions) override {
    return store_.mirror()->Declare(tables, conventions);
  }
  Status Replace(size_t view, RowView before, RowView after) override {
    return store_.mirror()->Replace(tables_[view], before, after);
  }

  GroupCache& in_use_;
  Store& store_;
  std::vector<size_t> tables_;
};

Rebuild::Rebuild(SchemaChange change, Schema placed, Database& in_use, Timers& timers, int64_t now,
                 const MemoryBudget& budget, ChangeState::Build& state, size_t first_mirror_table)
    : change_(std::move(change)),
      schema_(std::move(placed)),
      plan_(BuiltPartOf(change_, schema_.plan())),
      in_use_(in_use),
      state_(state),
      store_(std::make_unique<SharedStore>(in_use.cache(), change_, first_mirror_table)),
      database_(plan_, *store_, ShareOf(budget)),
      no_store_(MakeMemoryStore()),
      recorder_(plan_, *no_store_, ShareOf(budget), {.keep_us = 0}, no_followers_),
      views_(database_, timers, ShareOf(budget), state.counts, now, recorder_),
      walk_(in_use, SourcesInOrder(change_, plan_), true, budget) {
  for (uint32_t id = 0; id < change_.tables.size(); ++id) {
    const SchemaChange::Table& table = change_.tables[id];
    if (!table.is_copied || !table.mapping) continue;
    targets_[table.mapping->source] = id;
    in_use.table(table.mapping->source)
        .Watch([this, id](std::string_view key, std::string_view group, const TableEntry& entry) {
          Copy(id, key, group, entry);
        });
  }
  state.status.passes = walk_.legs();
}

Rebuild::~Rebuild() {
  for (const auto& [source, target] : targets_) in_use_.table(source).Watch({});
}

void Rebuild::Step() {
  if (state_.place.leg < walk_.legs()) {
    for (const TableWalk::Key& row : walk_.Step(state_.place)) {
      in_use_.table(row.table).Find(row.key, row.group, original_);
      Copy(targets_.at(row.table), row.key, row.group, original_.entry());
      ++state_.status.rows_copied;
    }
    // Left to the commit, a slow view's work would make one long pause.
    views_.CatchUp();
    in_use_.cache().Relieve();
    CrashPoint("rebuild.copied_rows");
  }
  state_.status.passes_done = state_.place.leg;
  is_complete_ = state_.place.leg == walk_.legs();
}

void Rebuild::Suspend() {
  views_.CatchUp();
  store_->holds_commits = true;
  Commit();
}

void Rebuild::Copy(uint32_t table, std::string_view key, std::string_view group, TableEntry entry) {
  const TableMapping& mapping = change_.tables[table].mapping.value();
  if (!mapping.keeps_group) group = {};
  if (!mapping.keeps_columns) {
    history_.Read(entry.history);
    mapping.MapOrigins(history_.inherited);
    history_.Write(history_bytes_);
    entry.history = history_bytes_;
    if (entry.has_row()) {
      mapping.MapRow(entry.row, UnknownValue(), row_);
      entry.row = row_;
    }
  }
  TableRows& rows = database_.table(table);
  rows.Find(key, group, copy_);
  rows.Write(key, copy_, group, entry);
  views_.Relieve();
}

}  // namespace viewkeeper
