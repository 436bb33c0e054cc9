#include "views/engine/engine.h"

#include <algorithm>
#include <utility>

#include "views/engine/engine_impl.h"
#include "views/engine/status_mirror.h"
#include "views/maintain/completeness.h"
#include "views/maintain/meta.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

// Enough to read the rows that another plan stored.
Plan TablesOnly(const StoredCatalog& catalog) {
  return {.catalog = {.conventions = catalog.conventions}, .tables = catalog.layouts, .relations = catalog.tables};
}

Error AwaitsLoad() {
  return MakeError(sqlstate::kWrongState, "the schema needs columns or rows that no finished bootstrap has loaded")
      .WithHint("run `viewkeeper bootstrap --source URL`");
}

}  // namespace

Engine::Impl::Live::Live(Impl& engine, Plan planned)
    : plan(std::move(planned)),
      database(plan, *engine.store, engine.options.budget),
      recorder(plan, *engine.store, engine.options.budget, engine.options.feed, engine.exchange),
      views(database, engine.timers, engine.options.budget, engine.state.counts, engine.state.clock, recorder),
      tables(database, views) {
  if (!plan.retention.predicates.empty() || engine.state.change.erases) engine.store->PrepareToScrub().OrThrow();
}

Engine::Impl::Impl(const Schema& schema, std::unique_ptr<Store> opened, const EngineOptions& options)
    : store(std::move(opened)), options(options), timers(*store) {
  if (std::optional<StoredCatalog> stored = StoredCatalog::Read(store->writer_view())) {
    Reopen(std::move(*stored), schema);
  } else {
    Create(schema);
  }
  Commit();
}

void Engine::Impl::Create(const Schema& schema) {
  const Plan& plan = schema.plan();
  editions.push_back({schema, std::make_shared<const StoredCatalog>(StoredCatalog::Of(plan))});
  stored_schema = schema;
  catalog().Write(*store);
  WriteSchemaText(*store, schema.text());
  state.counts.resize(plan.views.size());
  for (const RelationPlan& table : catalog().tables)
    state.change.next_id = std::max(state.change.next_id, table.id + 1);
  for (const StagePlan& stage : plan.stages) state.change.next_id = std::max(state.change.next_id, stage.id + 1);
  live = std::make_unique<Live>(*this, plan);
  DeclareMirror();
  PinCollations(*store, plan, false);
  live->views.SetClock(options.clock_us - kMicros1970To2000);
  live->views.TouchEverything();
}

void Engine::Impl::Reopen(StoredCatalog stored, const Schema& wanted) {
  state = StoredStatus::Read(store->writer_view());
  const bool is_stored = PackedText(ReadSchemaText(store->writer_view())) == PackedText(wanted.text());
  stored_schema = is_stored ? wanted : CompileStoredText(store->writer_view());
  const std::optional<Schema> placed = stored_schema ? stored.Place(*stored_schema) : std::nullopt;
  is_replanned = !placed;
  editions.push_back({placed.value_or(wanted), std::make_shared<const StoredCatalog>(std::move(stored))});
  status.Set(std::make_shared<const StoreStatus>(state.Describe(catalog())));
  live = std::make_unique<Live>(*this, placed ? placed->plan() : TablesOnly(catalog()));
  DeclareMirror();
  PinCollations(*store, live->plan, false);
  BeginChange(PlanChange(wanted, true));
  if (is_replanned) editions.back().schema = rebuild->schema();
  // With nothing to build, the first commit can swap.
  const bool is_trivial = rebuild && std::ranges::count(rebuild->change().built, 1) == 0;
  if (is_trivial && !options.will_load) rebuild->Step();
}

void Engine::Impl::DeclareMirror() {
  if (ViewMirror* mirror = store->mirror()) mirror->Declare(MirrorTablesOf(catalog()), catalog().conventions).OrThrow();
}

Status Engine::Impl::Guarded(absl::FunctionRef<void()> write) {
  if (failure.ok()) failure = Catch(write);
  return failure;
}

Status Engine::Impl::Write(absl::FunctionRef<void()> write) {
  return Guarded([&] {
    while (must_rebuild_first) {
      rebuild->Step();
      if (rebuild->is_complete() || rebuild->ShouldCommit()) Commit();
    }
    write();
  });
}

void Engine::Impl::NoteProgress(const PartitionProgress& progress) {
  const auto known = std::ranges::find_if(state.partitions, [&](const PartitionProgress& other) {
    return other.partition == progress.partition && other.topic == progress.topic;
  });
  if (known != state.partitions.end()) {
    *known = progress;
    return;
  }
  state.partitions.push_back(progress);
  SourceLedger& ledger = live->tables.ledger();
  if (progress.trimmed_before_us != 0) {
    ledger.partitions[ledger.PartitionId(progress.topic, progress.partition)].lost_before_us =
        progress.trimmed_before_us;
    ledger.dirty = true;
  }
}

void Engine::Impl::NoteUnplacedErrors() {
  if (std::ranges::any_of(state.counts, &ViewCounts::unplaced_errors)) has_had_unplaced_errors = true;
}

void Engine::Impl::ReadAhead(Batches upcoming) {
  GroupCache& cache = live->database.cache();
  const std::optional<BatchAdapter>& adapter = live->adapter;
  for (const ChangeBatch* batch : upcoming) {
    if (!cache.misses_often() || !adapter || !adapter->Takes(*batch) || !adapter->is_needless()) break;
    for (const ChangeBatch::Change& change : batch->changes()) live->tables.Expect(change);
  }
  cache.ReadAhead();
}

void Engine::Impl::Commit(Batches upcoming) {
  CommitWrites(upcoming);
  if (rebuild && rebuild->is_complete()) Swap();
}

void Engine::Impl::CommitWrites(Batches upcoming) {
  live->tables.Tidy(state.frontier_us);
  live->views.CatchUp();
  if (rebuild) rebuild->views().CatchUp();
  NoteUnplacedErrors();
  SourceLedger& ledger = live->tables.ledger();
  if (ledger.dirty || committed_state.empty()) {
    state.incomplete =
        options.assume_complete && !ledger.load ? std::nullopt : WhyIncomplete(ledger, live->plan.tables);
    if (state.change.awaits_load && !ledger.load) state.incomplete = AwaitsLoad();
    state.changes_waiting = 0;
    for (const SourceLedger::Table& table : ledger.tables) state.changes_waiting += table.parked;
  }
  state.skips.Mark(editions.back().schema.plan());
  if (live->recorder.Trim()) ++state.purges;
  const bool has_writes = live->recorder.Finish(state.has_caught_up) || ledger.dirty ||
                          live->database.cache().has_writes() || timers.has_writes() ||
                          (rebuild && rebuild->has_writes());
  if (!has_writes && state.Packed() == committed_state) return;
  state.clock = live->views.now();
  committed_state = state.Packed();
  ledger.WriteIfDirty(*store);
  store->Put(MetaKey(Meta::kStatus), committed_state).OrThrow();
  auto described = std::make_shared<const StoreStatus>(state.Describe(catalog()));
  if (ViewMirror* mirror = store->mirror()) MirrorStatus(status.Get().get(), *described, *mirror);
  ReadAhead(upcoming);
  rebuild ? rebuild->Commit() : live->database.cache().Commit();
  timers.NoteCommit();
  live->recorder.NoteCommit();
  if (settled != &editions.back()) settled = served = &editions.back();
  status.Set(std::move(described));
}

void Engine::Impl::Scrub(bool wait) {
  Commit();
  // One that is under way covers only the purges before it began.
  do {
    if (!purges_in_scrub) purges_in_scrub = state.purges;
    if (!store->Scrub(wait).OrThrow()) return;
    state.purges_scrubbed = *std::exchange(purges_in_scrub, std::nullopt);
  } while (wait && state.purges_scrubbed < state.purges);
  Commit();
}

const Engine::Impl::Edition& Engine::Impl::EditionOf(int64_t version) {
  const std::lock_guard lock(mutex);
  return editions.at(static_cast<size_t>(version - editions.front().catalog->version));
}

Result<std::unique_ptr<Engine>> Engine::Open(const Schema& schema, std::unique_ptr<Store> store,
                                             const EngineOptions& options) {
  return Catch(
      [&] { return std::unique_ptr<Engine>(new Engine(std::make_unique<Impl>(schema, std::move(store), options))); });
}

Engine::Engine(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Engine::~Engine() = default;

Result<ApplyCounts> Engine::Apply(const ChangeBatch& batch) {
  ApplyCounts counts;
  RETURN_IF_ERROR(impl_->Write([&] {
    for (const PartitionProgress& progress : batch.progress()) impl_->NoteProgress(progress);
    std::optional<BatchAdapter>& adapter = impl_->live->adapter;
    if (!adapter || !adapter->Takes(batch)) adapter.emplace(batch.tables(), impl_->live->plan.tables);
    counts = impl_->live->tables.Apply(adapter->Adapt(batch));
  }));
  return counts;
}

Status Engine::ReadAhead(Batches upcoming) {
  return impl_->Guarded(
      [&] { impl_->ReadAhead(impl_->live->database.cache().WillSoonBeFull() ? Batches() : upcoming); });
}

bool Engine::ShouldCommit() const {
  return impl_->live->database.cache().IsFull() || impl_->live->views.workshop().IsNearlyCrowded() ||
         impl_->live->recorder.ShouldCommit() || (impl_->rebuild && impl_->rebuild->ShouldCommit());
}

Status Engine::Settle() {
  RETURN_IF_ERROR(impl_->Write([&] { impl_->live->tables.Settle(); }));
  impl_->state.has_caught_up = true;
  impl_->state.is_restored = false;
  return Purge();
}

// The next version may keep rows that this one would drop.
bool Engine::AwaitsPurging() const {
  return impl_->live->views.retainer().has_rows_to_purge() &&
         !(impl_->rebuild && impl_->rebuild->change().changes_retention);
}

Status Engine::Purge() {
  return impl_->Write([&] {
    impl_->live->views.CatchUp();
    if (!AwaitsPurging() || !impl_->live->views.retainer().Purge()) return;
    ++impl_->state.purges;
    impl_->state.change.has_dropped_rows = true;
    impl_->live->recorder.NotePurge();
  });
}

Status Engine::NoteSkipped(const SkippedRecord& record) {
  return impl_->Guarded([&] { impl_->state.skips.Add(record, *impl_->store); });
}

void Engine::NoteVerified(uint64_t doubt) { impl_->state.skips.verified.insert(doubt); }

void Engine::NoteTransactions(std::string state) { impl_->state.transactions = std::move(state); }

void Engine::Abandon(const Error& cause) {
  if (impl_->failure.ok()) impl_->failure = cause;
}

void Engine::NoteHeartbeats() { impl_->state.has_heartbeats = true; }

void Engine::AdvanceFrontier(int64_t source_time_us, const FrontierTrail& trail) {
  if (source_time_us <= impl_->state.frontier_us) return;
  impl_->state.frontier_us = source_time_us;
  impl_->state.trail = trail;
}

Status Engine::SetClock(int64_t time_us) {
  return impl_->Write([&] {
    impl_->live->views.SetClock(time_us - kMicros1970To2000, impl_->rebuild ? &impl_->rebuild->views() : nullptr);
  });
}

int64_t Engine::clock_us() const { return impl_->live->views.now() + kMicros1970To2000; }

std::optional<int64_t> Engine::next_timer_us() const {
  const int64_t due = impl_->timers.next_due();
  return due == kNever ? std::nullopt : std::optional(due + kMicros1970To2000);
}

bool Engine::SetWallClock(int64_t time_us) {
  impl_->options.feed.now_us = time_us;
  return impl_->live->recorder.SetWallClock(time_us);
}

bool Engine::keeps_history() const {
  return impl_->live->recorder.keeps_history() || (impl_->rebuild && !impl_->options.feed.history_us.empty());
}

FeedExchange& Engine::feed_exchange() const { return impl_->exchange; }

Status Engine::Commit(Batches upcoming) {
  return impl_->Guarded([&] { impl_->Commit(upcoming); });
}

bool Engine::AwaitsScrubbing() const { return impl_->state.purges_scrubbed < impl_->state.purges; }

bool Engine::IsScrubbing() const { return impl_->purges_in_scrub.has_value(); }

Status Engine::Scrub(bool wait) {
  return impl_->Guarded([&] { impl_->Scrub(wait); });
}

Status Engine::BeginLoad(const SourceSnapshot& snapshot, bool resume) {
  if (!resume) impl_->state.skips.NoteLoadBegun();
  return impl_->Write([&] { impl_->live->tables.BeginLoad(snapshot, resume); });
}

Status Engine::FinishLoad() {
  impl_->state.skips.NoteLoadFinished();
  impl_->state.change.awaits_load = false;
  return impl_->Guarded([&] { impl_->live->tables.FinishLoad(); });
}

void Engine::SetLoadBookmark(std::string bookmark) {
  SourceLedger& ledger = impl_->live->tables.ledger();
  ledger.load.value().bookmark = std::move(bookmark);
  ledger.dirty = true;
}

std::optional<std::string> Engine::load_bookmark() const {
  const std::optional<SourceLedger::Load>& load = impl_->live->tables.ledger().load;
  return load && !load->bookmark.empty() && !impl_->rebuild ? std::optional(load->bookmark) : std::nullopt;
}

uint64_t Engine::keys_recomputed() const { return impl_->live->views.workshop().keys_recomputed; }

size_t Engine::groups_cached() const { return impl_->live->database.TableGroupsCached(); }

Result<ViewReader> Engine::Read() const {
  return Catch([&] {
    const Impl::Edition* edition = impl_->settled;
    std::unique_ptr<StoreReader> snapshot = impl_->store->Snapshot().OrThrow();
    // Around a swap, only the snapshot itself knows which side it is on.
    if (edition == nullptr || edition != impl_->settled)
      edition = &impl_->EditionOf(StoredCatalog::Read(*snapshot).value().version);
    // Editions outlast readers, and counting references to one would be contended.
    return ViewReader(std::move(snapshot), {std::shared_ptr<void>(), edition->catalog.get()},
                      impl_->has_had_unplaced_errors);
  });
}

std::shared_ptr<const StoreStatus> Engine::status() const { return impl_->status.Get(); }

uint64_t Engine::SizeOnDisk() const { return impl_->store->SizeOnDisk(); }

int64_t Engine::schema_version() const { return impl_->served.load()->catalog->version; }

const Schema& Engine::schema() const { return impl_->served.load()->schema; }

const Schema& Engine::SchemaOf(const ViewReader& reader) const {
  return impl_->EditionOf(reader.schema_version()).schema;
}

}  // namespace viewkeeper
