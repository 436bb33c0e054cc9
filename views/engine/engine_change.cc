// How an engine goes from one schema to the next.

#include <algorithm>
#include <numeric>

#include "views/base/crash_point.h"
#include "views/engine/engine_impl.h"
#include "views/engine/garbage.h"
#include "views/engine/status_mirror.h"
#include "views/maintain/meta.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

std::vector<MirrorTable> NextTablesOf(const StoredCatalog& next, const std::vector<uint8_t>& built) {
  const std::vector<MirrorTable> all = MirrorTablesOf(next);
  std::vector<MirrorTable> tables;
  for (size_t view = 0; view < next.views.size(); ++view) {
    if (built[view] != 0) tables.emplace_back(all[view]).is_next = true;
  }
  return tables;
}

bool DropsColumns(const StoredCatalog& old, const SchemaChange& change) {
  ptrdiff_t dropped = 0;
  for (const TableLayout& table : old.layouts) dropped += std::ssize(table.columns);
  for (const SchemaChange::Table& table : change.tables) {
    if (table.mapping) dropped -= std::ranges::count_if(table.mapping->columns, [](auto it) { return it.has_value(); });
  }
  return dropped > 0;
}

void SwapMirror(ViewMirror& mirror, const StoredCatalog& old, const StoredCatalog& next, const SchemaChange& change) {
  for (uint32_t view = 0; view < old.views.size(); ++view) {
    const auto stays = [&](const SchemaChange::View& it) { return it.source == view && !it.is_built; };
    if (std::ranges::none_of(change.views, stays)) mirror.Retire(old.views[view].name, false).OrThrow();
  }
  for (size_t view = 0; view < next.views.size(); ++view) {
    if (change.views[view].is_built) mirror.Promote(next.views[view].name).OrThrow();
  }
}

// A follower of a view whose rows may have changed unrecorded finds another stream, and so is told to start again.
void CarryFeeds(Store& store, const SchemaChange& change, const std::vector<uint8_t>& may_differ, uint64_t seed,
                ChangeState& state) {
  FeedState feed = FeedState::Read(store.writer_view()).value();
  const std::vector<FeedState::View> old = std::exchange(feed.views, {});
  const bool has_begun = std::ranges::any_of(old, [](const FeedState::View& it) { return !it.runs.empty(); });
  for (size_t i = 0; i < change.views.size(); ++i) {
    const SchemaChange::View& view = change.views[i];
    const FeedState::View fresh = FeedState::NewView(state.next_id++, seed);
    FeedState::View& carried = feed.views.emplace_back(view.means_the_same ? old[view.source.value()] : fresh);
    if (may_differ[i] == 0) continue;
    carried.stream = fresh.stream;
    if (has_begun) carried.runs = {{static_cast<uint32_t>(seed), carried.changes.next}};
  }
  for (const FeedState::View& view : old) {
    if (std::ranges::count(feed.views, view.log, &FeedState::View::log) == 0) DiscardFeed(view.log, state);
  }
  feed.Write(store);
}

void CarryLedger(Store& store, const SchemaChange& change, SourceLedger ledger) {
  const auto moved = [&](const std::set<uint32_t>& tables) {
    std::set<uint32_t> positions;
    for (uint32_t table = 0; table < change.tables.size(); ++table) {
      const std::optional<TableMapping>& mapping = change.tables[table].mapping;
      if (mapping && tables.contains(mapping->source)) positions.insert(table);
    }
    return positions;
  };
  for (SourceLedger::Snapshot& snapshot : ledger.snapshots) snapshot.tables = moved(snapshot.tables);
  const std::vector<SourceLedger::Table> old = std::exchange(ledger.tables, {});
  for (const SchemaChange::Table& table : change.tables)
    ledger.tables.push_back(table.mapping ? old[table.mapping->source] : SourceLedger::Table());
  if (ledger.load) ledger.load->bookmark.clear();  // It names a place in the old layout.
  ledger.dirty = true;
  ledger.WriteIfDirty(store);
}

void CarryWaitingChanges(RowApplier& rows, const SchemaChange& change) {
  std::string row;
  for (uint32_t table = 0; table < change.tables.size(); ++table) {
    if (!change.tables[table].mapping) continue;
    const TableMapping& mapping = change.tables[table].mapping.value();
    rows.waiting_room().EditParked(table, [&](WaitingRoom::Parked& parked) {
      parked.event.table = table;
      if (parked.row.empty()) return;
      parked.event.has_placeholder = mapping.MapRow(parked.row, UnknownValue(), row);
      parked.row = row;
    });
    if (mapping.keeps_columns) continue;
    rows.waiting_room().EditHandovers(table, [&](Handover& handover) {
      mapping.MapOrigins(handover.origins);
      if (handover.row.empty()) return;
      mapping.MapRow(handover.row, Value::Unchanged(), row);
      handover.row = row;
    });
  }
  // One may have been waiting for a column that is stored no more.
  rows.RetryParked();
}

}  // namespace

std::optional<SchemaChange> Engine::Impl::PlanChange(const Schema& wanted, bool is_opening) {
  const auto is_served = [&](const Schema& schema) {
    return !is_replanned && PackedText(schema.text()) == PackedText(editions.back().schema.text());
  };
  if (is_served(wanted)) return std::nullopt;
  SchemaChange change =
      SchemaChange::Between(catalog(), stored_schema, state.change.has_dropped_rows, wanted, options.forgets_columns);
  if (is_served(change.schema)) return std::nullopt;
  if (std::optional<Error> why = change.WhyNotLocal(catalog()); why && !options.will_load) Throw(std::move(*why));
  if (!is_opening && !change.ReadsEventsAlike()) {
    Throw(MakeError(sqlstate::kWrongState, "the new schema has wider types or other partitions, which takes a restart")
              .WithHint("restart the service; the views are then rebuilt locally"));
  }
  if (ViewMirror* mirror = store->mirror())
    mirror->Check(MirrorTablesOf(StoredCatalog::Of(change.schema.plan()))).OrThrow();
  return change;
}

void Engine::Impl::BeginChange(std::optional<SchemaChange> change) {
  state.change.refusal.reset();
  if (!change && !state.change.build) return;
  committed_state.clear();
  // What an earlier rebuild has done is either gone on with or swept away, so the store must show all of it.
  if (rebuild) rebuild->Suspend();
  rebuild.reset();
  store->Flush().OrThrow();
  std::optional<Schema> placed = change ? Resume(*change) : std::nullopt;
  const bool resumes = placed.has_value();
  if (!resumes) AbandonRebuild();
  must_rebuild_first = change && (is_replanned || options.will_load || !change->ReadsEventsAlike());
  DeclareMirror();
  if (!change) return;
  if (!resumes) {
    placed = change->Place(catalog(), state.change);
    state.change.build = {.units = change->built, .counts = std::vector<ViewCounts>(change->views.size())};
  }
  ChangeState::Build& build = state.change.build.value();
  const StoredCatalog next = StoredCatalog::Of(placed.value().plan());
  next.WriteAsNext(*store);
  PinCollations(*store, placed.value().plan(), false);
  const std::vector<MirrorTable> next_tables = NextTablesOf(next, change->built);
  build.status.views.clear();
  for (const MirrorTable& table : next_tables) build.status.views.push_back(table.name);
  if (ViewMirror* mirror = store->mirror()) mirror->Declare(next_tables, next.conventions).OrThrow();
  rebuild = std::make_unique<Rebuild>(std::move(*change), placed.value(), live->database, timers, live->views.now(),
                                      options.budget, build, MirrorTablesOf(catalog()).size());
  if (!resumes) rebuild->views().TouchEverything();
}

// The change's schema with the numbers of the rebuild that is under way, if that builds just the same.
std::optional<Schema> Engine::Impl::Resume(const SchemaChange& change) {
  if (!state.change.build || state.change.build->units != change.built) return std::nullopt;
  const StoredCatalog next = StoredCatalog::ReadNext(store->writer_view());
  // A restored backup has only the tables of the served views.
  for (const MirrorTable& table : NextTablesOf(next, change.built)) {
    if (store->mirror() != nullptr && !store->mirror()->HasNext(table.name).OrThrow()) return std::nullopt;
  }
  return next.Place(change.schema);
}

void Engine::Impl::AbandonRebuild() {
  if (!state.change.build) return;
  const StoredCatalog next = StoredCatalog::ReadNext(store->writer_view());
  Discard(next, catalog(), state.change);
  for (const ViewInfo& view : next.views) {
    if (ViewMirror* mirror = store->mirror()) mirror->Retire(view.name, true).OrThrow();
  }
  store->Delete(MetaKey(Meta::kNextCatalog)).OrThrow();
  state.change.build.reset();
}

void Engine::Impl::RebuildSome() {
  if (rebuild) return rebuild->Step();
  if (state.change.rejudging) return RejudgeSome(*state.change.rejudging);
  if (!state.change.is_sweeping) return;
  Sweep(*store, options.budget, state.change);
  committed_state.clear();  // So that the next commit is not passed over.
  // The store gives the space back, and erases dropped columns, only when it is scrubbed.
  if (!state.change.is_sweeping) ++state.purges;
  state.change.erases &= state.change.is_sweeping;
  CrashPoint("rebuild.swept_keys");
}

// To the views this is as if time had passed, so their feeds show it.
void Engine::Impl::RejudgeSome(WalkPlace& place) {
  std::vector<uint32_t> tables(live->plan.tables.size());
  std::iota(tables.begin(), tables.end(), 0);
  TableWalk walk(live->database, tables, false, options.budget);
  if (place.leg == walk.legs()) return state.change.rejudging.reset();
  live->views.Attribute({VersionCause::Kind::kClock, live->views.now() + kMicros1970To2000});
  for (const TableWalk::Key& row : walk.Step(place)) {
    live->views.retainer().Rejudge(row.table, row.key);
    live->views.Relieve();
  }
  live->database.cache().Relieve();
}

// Requires: nothing has been written since the last commit.
void Engine::Impl::Swap() {
  CrashPoint("rebuild.before_swap");
  const SchemaChange change = rebuild->change();
  const Schema placed = rebuild->schema();
  rebuild.reset();
  StoredCatalog next = StoredCatalog::Of(placed.plan());
  next.version = catalog().version + 1;

  std::vector<ViewCounts> counts = std::exchange(state.change.build, std::nullopt).value().counts;
  std::vector<uint8_t> may_differ;
  for (size_t i = 0; i < counts.size(); ++i) {
    const SchemaChange::View& view = change.views[i];
    if (!view.is_built) counts[i] = state.counts[view.source.value()];
    // Which rows an error hides depends on the plan.
    const bool is_alike = view.means_the_same && !is_replanned && counts[i] == state.counts[view.source.value()];
    may_differ.push_back(view.is_built && !is_alike ? 1 : 0);
  }
  state.counts = std::move(counts);
  CarryFeeds(*store, change, may_differ, options.feed.seed, state.change);
  CarryLedger(*store, change, live->tables.ledger());
  if (ViewMirror* mirror = store->mirror()) SwapMirror(*mirror, catalog(), next, change);
  Discard(catalog(), next, state.change);
  state.change.erases |= DropsColumns(catalog(), change);
  state.change.awaits_load |= change.WhyNotLocal(catalog()).has_value();
  if (change.changes_retention || state.change.rejudging) state.change.rejudging = WalkPlace();
  StartServing(change, placed, std::move(next));
}

void Engine::Impl::StartServing(const SchemaChange& change, const Schema& placed, StoredCatalog next) {
  next.Write(*store);
  store->Delete(MetaKey(Meta::kNextCatalog)).OrThrow();
  WriteSchemaText(*store, placed.text());
  PinCollations(*store, placed.plan(), true);
  store->Flush().OrThrow();
  const size_t views_before = catalog().views.size();
  {
    const std::lock_guard lock(mutex);
    editions.push_back({placed, std::make_shared<const StoredCatalog>(std::move(next))});
  }
  stored_schema = placed;
  is_replanned = must_rebuild_first = false;
  state.clock = live->views.now();
  live = std::make_unique<Live>(*this, placed.plan());
  DeclareMirror();
  CarryWaitingChanges(live->tables.rows(), change);
  live->tables.ledger().dirty = true;
  CrashPoint("rebuild.swap_written");
  settled = nullptr;
  CommitWrites();
  CrashPoint("rebuild.swapped");
  for (size_t view = 0; view < views_before; ++view) exchange.Announce(view);
}

Status Engine::ChangeSchema(const Schema& schema) {
  RETURN_IF_ERROR(impl_->failure);
  Result<std::optional<SchemaChange>> change = Catch([&] { return impl_->PlanChange(schema, false); });
  RETURN_IF_ERROR(change);
  return impl_->Guarded([&] { impl_->BeginChange(std::move(*change)); });
}

void Engine::NoteRefusal(Error why) { impl_->state.change.refusal = std::move(why); }

bool Engine::AwaitsRebuilding() const {
  const ChangeState& change = impl_->state.change;
  return change.build || change.rejudging || change.is_sweeping;
}

bool Engine::CanRebuildMore() const {
  return AwaitsRebuilding() && !ShouldCommit() && !(impl_->rebuild && impl_->rebuild->is_complete());
}

bool Engine::MustRebuildFirst() const { return impl_->must_rebuild_first; }

Status Engine::RebuildSome() {
  return impl_->Guarded([&] { impl_->RebuildSome(); });
}

const Schema& Engine::next_schema() const { return impl_->rebuild ? impl_->rebuild->schema() : schema(); }

}  // namespace viewkeeper
