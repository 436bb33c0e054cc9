#include "views/engine/engine.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "views/engine/status_mirror.h"
#include "views/engine/stored_catalog.h"
#include "views/maintain/completeness.h"
#include "views/maintain/meta.h"
#include "views/maintain/table_maintainer.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

// Checks the catalog of a store that has one, and writes that of a new one.
StoredStatus Adopt(Store& store, const StoredCatalog& catalog, const SchemaOptions& options, bool& is_new) {
  const std::optional<StoredCatalog> stored = StoredCatalog::Read(store.writer_view());
  is_new = !stored;
  if (is_new) {
    catalog.Write(store);
    return {.counts = std::vector<ViewCounts>(catalog.views.size())};
  }
  const SchemaOptions before = ReadSchemaText(store.writer_view()).options;
  stored->RequireSameAs(catalog, before.keep_columns != options.keep_columns || before.retain != options.retain);
  return StoredStatus::Read(store.writer_view());
}

}  // namespace

class Engine::Impl {
 public:
  Impl(Schema schema, std::unique_ptr<Store> store, const EngineOptions& options)
      : schema(std::move(schema)),
        store(std::move(store)),
        options(options),
        catalog(std::make_shared<const StoredCatalog>(StoredCatalog::Of(this->schema.plan()))),
        state(Adopt(*this->store, *catalog, this->schema.text().options, is_new)),
        database(this->schema.plan(), *this->store, options.budget),
        recorder(this->schema.plan(), *this->store, options.budget, options.feed, exchange),
        timers(*this->store),
        views(database, timers, options.budget, state.counts, state.clock, recorder),
        tables(database, views) {
    const Plan& plan = this->schema.plan();
    if (ViewMirror* mirror = this->store->mirror())
      mirror->Declare(MirrorTablesOf(plan), plan.catalog.conventions).OrThrow();
    PinCollations(*this->store, plan);
    if (!plan.retention.predicates.empty()) this->store->PrepareToScrub().OrThrow();
    if (is_new) {
      WriteSchemaText(*this->store, this->schema.text());
      views.SetClock(options.clock_us - kMicros1970To2000);
      views.TouchEverything();
    } else {
      status = std::make_shared<const StoreStatus>(state.Describe(*catalog));
    }
    Commit();
  }

  // Runs a write, unless an earlier one has failed.
  Status Guarded(absl::FunctionRef<void()> write) {
    if (failure.ok()) failure = Catch(write);
    return failure;
  }

  void NoteProgress(const PartitionProgress& progress) {
    const auto known = std::ranges::find_if(state.partitions, [&](const PartitionProgress& other) {
      return other.partition == progress.partition && other.topic == progress.topic;
    });
    if (known != state.partitions.end()) {
      *known = progress;
      return;
    }
    state.partitions.push_back(progress);
    SourceLedger& ledger = tables.ledger();
    if (progress.trimmed_before_us != 0) {
      ledger.partitions[ledger.PartitionId(progress.topic, progress.partition)].lost_before_us =
          progress.trimmed_before_us;
      ledger.dirty = true;
    }
  }

  void Commit() {
    tables.Tidy(state.frontier_us);
    views.CatchUp();
    SourceLedger& ledger = tables.ledger();
    if (ledger.dirty || committed_state.empty()) {
      state.incomplete =
          options.assume_complete && !ledger.load ? std::nullopt : WhyIncomplete(ledger, schema.tables());
      state.changes_waiting = 0;
      for (const SourceLedger::Table& table : ledger.tables) state.changes_waiting += table.parked;
    }
    state.skips.Mark(schema.plan());
    if (recorder.Trim()) ++state.purges;
    const bool has_writes =
        recorder.Finish(state.has_caught_up) || ledger.dirty || database.cache().has_writes() || timers.has_writes();
    if (!has_writes && state.Packed() == committed_state) return;
    state.clock = views.now();
    committed_state = state.Packed();
    ledger.WriteIfDirty(*store);
    store->Put(MetaKey(Meta::kStatus), committed_state).OrThrow();
    auto described = std::make_shared<const StoreStatus>(state.Describe(*catalog));
    if (ViewMirror* mirror = store->mirror()) MirrorStatus(status.get(), *described, *mirror);
    database.cache().Commit();
    timers.NoteCommit();
    recorder.NoteCommit();
    const std::lock_guard lock(status_mutex);
    status = std::move(described);
  }

  void Scrub(bool wait) {
    Commit();
    // One that is under way covers only the purges before it began.
    do {
      if (!purges_in_scrub) purges_in_scrub = state.purges;
      if (!store->Scrub(wait).OrThrow()) return;
      state.purges_scrubbed = *std::exchange(purges_in_scrub, std::nullopt);
    } while (wait && state.purges_scrubbed < state.purges);
    Commit();
  }

  const Schema schema;
  const std::unique_ptr<Store> store;
  const EngineOptions options;
  const std::shared_ptr<const StoredCatalog> catalog;
  bool is_new = false;
  StoredStatus state;
  std::string committed_state;
  Database database;
  FeedExchange exchange;
  ChangeRecorder recorder;
  Timers timers;
  ViewMaintainer views;
  TableMaintainer tables;
  std::optional<int64_t> purges_in_scrub;
  Status failure;
  std::mutex status_mutex;
  std::shared_ptr<const StoreStatus> status;
};

Result<std::unique_ptr<Engine>> Engine::Open(Schema schema, std::unique_ptr<Store> store,
                                             const EngineOptions& options) {
  return Catch([&] {
    return std::unique_ptr<Engine>(new Engine(std::make_unique<Impl>(std::move(schema), std::move(store), options)));
  });
}

Engine::Engine(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Engine::~Engine() = default;

Result<ApplyCounts> Engine::Apply(const ChangeBatch& batch) {
  ApplyCounts counts;
  RETURN_IF_ERROR(impl_->Guarded([&] {
    for (const PartitionProgress& progress : batch.progress()) impl_->NoteProgress(progress);
    counts = impl_->tables.Apply(batch);
  }));
  return counts;
}

bool Engine::ShouldCommit() const {
  return impl_->database.cache().IsFull() || impl_->views.workshop().IsNearlyCrowded() ||
         impl_->recorder.ShouldCommit();
}

Status Engine::Settle() {
  RETURN_IF_ERROR(impl_->Guarded([&] { impl_->tables.Settle(); }));
  impl_->state.has_caught_up = true;
  impl_->state.is_restored = false;
  return Purge();
}

bool Engine::AwaitsPurging() const { return impl_->views.retainer().has_rows_to_purge(); }

Status Engine::Purge() {
  return impl_->Guarded([&] {
    impl_->views.CatchUp();
    if (!impl_->views.retainer().Purge()) return;
    ++impl_->state.purges;
    impl_->recorder.NotePurge();
  });
}

Status Engine::NoteSkipped(const SkippedRecord& record) {
  return impl_->Guarded([&] { impl_->state.skips.Add(record, *impl_->store); });
}

void Engine::NoteVerified(uint64_t doubt) { impl_->state.skips.verified.insert(doubt); }

void Engine::NoteHeartbeats() { impl_->state.has_heartbeats = true; }

void Engine::AdvanceFrontier(int64_t source_time_us, const FrontierTrail& trail) {
  if (source_time_us <= impl_->state.frontier_us) return;
  impl_->state.frontier_us = source_time_us;
  impl_->state.trail = trail;
}

Status Engine::SetClock(int64_t time_us) {
  return impl_->Guarded([&] { impl_->views.SetClock(time_us - kMicros1970To2000); });
}

int64_t Engine::clock_us() const { return impl_->views.now() + kMicros1970To2000; }

std::optional<int64_t> Engine::next_timer_us() const {
  const int64_t due = impl_->timers.next_due();
  return due == kNever ? std::nullopt : std::optional(due + kMicros1970To2000);
}

bool Engine::SetWallClock(int64_t time_us) { return impl_->recorder.SetWallClock(time_us); }

bool Engine::keeps_history() const { return impl_->recorder.keeps_history(); }

FeedExchange& Engine::feed_exchange() const { return impl_->exchange; }

Status Engine::Commit() {
  return impl_->Guarded([&] { impl_->Commit(); });
}

bool Engine::AwaitsScrubbing() const { return impl_->state.purges_scrubbed < impl_->state.purges; }

bool Engine::IsScrubbing() const { return impl_->purges_in_scrub.has_value(); }

Status Engine::Scrub(bool wait) {
  return impl_->Guarded([&] { impl_->Scrub(wait); });
}

Status Engine::BeginLoad(const SourceSnapshot& snapshot, bool resume) {
  if (!resume) impl_->state.skips.NoteLoadBegun();
  return impl_->Guarded([&] { impl_->tables.BeginLoad(snapshot, resume); });
}

Status Engine::FinishLoad() {
  impl_->state.skips.NoteLoadFinished();
  return impl_->Guarded([&] { impl_->tables.FinishLoad(); });
}

void Engine::SetLoadBookmark(std::string bookmark) {
  SourceLedger& ledger = impl_->tables.ledger();
  ledger.load.value().bookmark = std::move(bookmark);
  ledger.dirty = true;
}

std::optional<std::string> Engine::load_bookmark() const {
  const std::optional<SourceLedger::Load>& load = impl_->tables.ledger().load;
  return load && !load->bookmark.empty() ? std::optional(load->bookmark) : std::nullopt;
}

uint64_t Engine::keys_recomputed() const { return impl_->views.workshop().keys_recomputed; }

Result<ViewReader> Engine::Read() const {
  return Catch([&] { return ViewReader(impl_->store->Snapshot().OrThrow(), impl_->catalog); });
}

std::shared_ptr<const StoreStatus> Engine::status() const {
  const std::lock_guard lock(impl_->status_mutex);
  return impl_->status;
}

uint64_t Engine::SizeOnDisk() const { return impl_->store->SizeOnDisk(); }

const Schema& Engine::schema() const { return impl_->schema; }

}  // namespace viewkeeper
