#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "views/base/published.h"
#include "views/engine/engine.h"
#include "views/engine/rebuild.h"
#include "views/engine/stored_catalog.h"
#include "views/maintain/table_maintainer.h"

namespace viewkeeper {

// The state behind an Engine, which catches what these methods throw.
class Engine::Impl {
 public:
  // A schema that is or was served. Readers may hold on to its parts, so none is freed before the engine.
  struct Edition {
    Schema schema;
    std::shared_ptr<const StoredCatalog> catalog;
  };

  // What keeps the version in use up to date.
  struct Live {
    Live(Impl& engine, Plan plan);

    const Plan plan;
    Database database;
    ChangeRecorder recorder;
    ViewMaintainer views;
    TableMaintainer tables;
    std::optional<BatchAdapter> adapter;
  };

  // engine.cc
  Impl(const Schema& schema, std::unique_ptr<Store> store, const EngineOptions& options);
  // Runs a write, unless an earlier one has failed.
  Status Guarded(absl::FunctionRef<void()> write);
  // The same, after any rebuild that must come first.
  Status Write(absl::FunctionRef<void()> write);
  void NoteProgress(const PartitionProgress& progress);
  void ReadAhead(Batches upcoming);
  void Commit(Batches upcoming = {});
  void Scrub(bool wait);
  const Edition& EditionOf(int64_t version);

  // engine_change.cc
  // Writes nothing, and throws a refusal. Absent if `wanted` is what is served.
  std::optional<SchemaChange> PlanChange(const Schema& wanted, bool is_opening);
  void BeginChange(std::optional<SchemaChange> change);
  void RebuildSome();

  const std::unique_ptr<Store> store;
  EngineOptions options;
  StoredStatus state;
  std::string committed_state;
  FeedExchange exchange;
  Timers timers;
  std::optional<Schema> stored_schema;  // Absent if this release cannot compile it.
  bool is_replanned = false;            // This release plans it otherwise, so `live` has only the tables.
  bool must_rebuild_first = false;
  std::unique_ptr<Live> live;
  std::unique_ptr<Rebuild> rebuild;
  std::optional<int64_t> purges_in_scrub;
  Status failure;

  Published<StoreStatus> status;
  std::mutex mutex;  // For changing what follows, and for reading it on other threads.
  std::deque<Edition> editions;

  std::atomic<const Edition*> served = nullptr;
  std::atomic<const Edition*> settled = nullptr;  // `served`, but null while a swap is being committed.
  // Set before the first commit that holds one, and never cleared. Until then, a read is spared a look-up.
  std::atomic<bool> has_had_unplaced_errors = false;

 private:
  const StoredCatalog& catalog() const { return *editions.back().catalog; }

  // engine.cc
  void Create(const Schema& schema);
  void Reopen(StoredCatalog stored, const Schema& wanted);
  void NoteUnplacedErrors();
  void CommitWrites(Batches upcoming = {});
  void DeclareMirror();

  // engine_change.cc
  std::optional<Schema> Resume(const SchemaChange& change);
  void AbandonRebuild();
  void RejudgeSome(WalkPlace& place);
  void Swap();
  void StartServing(const SchemaChange& change, const Schema& placed, StoredCatalog next);
};

}  // namespace viewkeeper
