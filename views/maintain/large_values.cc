#include "views/maintain/large_values.h"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "views/maintain/row_values.h"

namespace viewkeeper {
namespace {

using Outcome = EventOrder::Outcome;

// Keeps the history of a key that is given up again and again from growing.
constexpr size_t kHandoversOfAKeyMax = 16;

bool CanBeToasted(const Type& type) {
  using enum TypeId;
  constexpr std::array kTypes = {kText, kVarchar, kBpchar, kCitext, kBytea, kJson, kJsonb};
  return type.is_array || std::ranges::count(kTypes, type.id) > 0;
}

std::string Encoded(RowView values) {
  std::string row;
  AppendRow(values, row);
  return row;
}

Value DroppedValue(Arena& arena) {
  return Value::Failed(MakeError(sqlstate::kWrongState, "a large value was dropped by retention and not sent again"),
                       arena);
}

Version OriginOf(uint32_t column, const std::vector<Inherited>& inherited, const Version& others) {
  const auto found = std::ranges::find(inherited, column, &Inherited::column);
  return found == inherited.end() ? others : found->from;
}

// The halves of a key change differ only in their kind.
Stamp AsKind(Stamp stamp, Stamp::Kind kind) {
  stamp.kind = kind;
  return stamp;
}

bool ShowsChange(const Version& version, const Stamp& change) {
  if (version.snapshot || !version.change) return false;
  const SourcePosition& at = version.change->position;
  return version.change->kind == change.kind && at.transaction == change.position.transaction &&
         at.time_us == change.position.time_us && at.change_order == change.position.change_order;
}

// A snapshot may be newer than the changes that are streamed after it. Its row under a key that one of them gave up is
// then another row.
bool MayBeNewer(const Stamp& event, const Stamp& key_change) {
  return event.is_snapshot() && event.position.time_us >= key_change.position.time_us;
}

}  // namespace

LargeValues::LargeValues(const Plan& plan, const SourceLedger& ledger, Retainer& retention, WaitingRoom& waiting)
    : plan_(plan), ledger_(ledger), retention_(retention), order_(ledger), waiting_(waiting) {
  for (const TableLayout& table : plan.tables) {
    std::vector<uint32_t>& columns = columns_.emplace_back();
    for (uint32_t i = 0; i < table.columns.size(); ++i) {
      if (CanBeToasted(table.columns[i].type) && std::ranges::count(table.key, i) == 0) columns.push_back(i);
    }
  }
}

// Empty if the row has not been seen.
std::vector<Value> LargeValues::StoredValues(uint32_t table, const Row& row, Arena& arena) const {
  const std::optional<Stamp>& shown = row.previous.shown();
  if (row.stored.has_row() || !retention_.Covers(table) || !shown || shown->kind == Stamp::Kind::kDelete)
    return ValuesOf(row.stored.row);
  return {plan_.tables[table].columns.size(), DroppedValue(arena)};
}

std::vector<Inherited> LargeValues::Origins(uint32_t table, const std::vector<Inherited>& inherited,
                                            const Version& others) const {
  std::vector<Inherited> origins;
  for (const uint32_t column : columns_[table]) origins.push_back({column, OriginOf(column, inherited, others)});
  return origins;
}

bool LargeValues::Lead(RowEvent& event, bool leaves_row, const Row& row) {
  const bool needs_values = event.has_placeholder && leaves_row;
  if (needs_values && !event.is_insert) return Inherit(event, row);
  if (columns_[event.table].empty()) return true;
  // An insert over a row has overtaken that row's delete, which may turn out to be a key change.
  const bool overtakes = event.is_insert && row.stored.has_row() && !row.previous.snapshot;
  std::vector<Inherited> inherited;
  if (needs_values && !Take(event, &inherited)) return false;
  if (!needs_values && event.is_insert && event.changes_key) Decline(event);
  if (overtakes || (event.is_delete() && event.changes_key)) HandOver(event, row);
  row.history.inherited = std::move(inherited);
  return true;
}

bool LargeValues::Trail(RowEvent& event, bool is_void, const Row& row, std::optional<std::string>& corrected) {
  if (columns_[event.table].empty()) return true;
  std::string bytes(row.stored.row);
  const bool is_needed =
      event.is_insert && event.has_placeholder && !is_void &&
      (OfferTo(row.history.inherited, bytes, event, Offer::kAsk) || OfferToHandovers(row.history, event, Offer::kAsk));
  if (is_needed && !Take(event, nullptr)) return false;
  if (!is_needed && event.is_insert && event.changes_key) Decline(event);
  if (is_void) return true;
  if (!event.is_delete()) OfferToHandovers(row.history, event, Offer::kCorrect);
  if (event.is_delete() ? event.changes_key && HandOverLate(event, row)
                        : OfferTo(row.history.inherited, bytes, event, Offer::kCorrect))
    corrected = std::move(bytes);
  return true;
}

std::optional<std::string> LargeValues::Replace(const RowEvent& event, const Row& row) {
  OfferToHandovers(row.history, event, Offer::kReplace);
  std::string bytes(row.stored.row);
  std::vector<Inherited> origins = Origins(event.table, row.history.inherited, row.history.version);
  return row.stored.has_row() && OfferTo(origins, bytes, event, Offer::kReplace) ? std::optional(bytes) : std::nullopt;
}

// Fills an update's placeholders from the stored row, if there is one.
bool LargeValues::Inherit(RowEvent& event, const Row& row) {
  Arena arena;
  const std::vector<Value> stored = StoredValues(event.table, row, arena);
  if (stored.empty() && !retention_.Covers(event.table)) return false;
  std::vector<Value> values = ValuesOf(event.row);
  std::vector<Inherited> inherited;
  for (uint32_t i = 0; i < values.size(); ++i) {
    if (!IsPlaceholder(values[i])) continue;
    values[i] = stored.empty() ? DroppedValue(arena) : stored[i];
    inherited.push_back({i, OriginOf(i, row.history.inherited, row.previous)});
  }
  // Retention may have dropped the row so long ago that its key is forgotten. One that nobody will see need not wait.
  if (stored.empty() && !retention_.WouldHide(event.table, event.key, values)) return false;
  row.history.inherited = std::move(inherited);
  event.row = filled_row_ = Encoded(values);
  return true;
}

void LargeValues::HandOver(const RowEvent& event, const Row& row) {
  Arena arena;
  std::vector<Value> stored = StoredValues(event.table, row, arena);
  std::vector<Inherited> origins = row.history.inherited;
  // The insert between two deletes is still to come. If it is that of a move, it brings no values of its own.
  const std::optional<Stamp>& shown = row.previous.shown();
  const bool follows_delete = shown && shown->kind == Stamp::Kind::kDelete;
  const Handover earlier = follows_delete ? waiting_.FindHandover(event.table, *shown) : Handover();
  if (follows_delete && !earlier.taken) {
    stored = ValuesOf(earlier.row);
    origins = earlier.origins;
  }
  std::vector<Value> values(plan_.tables[event.table].columns.size(), Value::Unchanged());
  for (const uint32_t column : columns_[event.table]) {
    if (!stored.empty() && (!follows_delete || std::ranges::count(origins, column, &Inherited::column) > 0))
      values[column] = stored[column];
  }
  Hold(event, values, Origins(event.table, origins, row.previous), row.history);
}

// What a later holder has from before the delete is also the newest that is known before the delete. A value that none
// has was overwritten, and no older one that still arrives may stand in for it.
bool LargeValues::HandOverLate(const RowEvent& event, const Row& row) {
  if (row.history.inherited.empty() && row.history.handovers.empty()) return false;
  if (!waiting_.FindHandover(event.table, event.stamp).old_key.empty()) return false;
  Arena arena;
  std::vector<Value> values(plan_.tables[event.table].columns.size(), Value::Unchanged());
  std::vector<Inherited> origins;
  const auto borrow = [&](const std::vector<Inherited>& held, std::string_view bytes) {
    for (const Inherited& value : held) {
      Version from = value.from;
      if (order_.Advance(from, event.stamp) != Outcome::kWins) continue;
      if (std::ranges::count(origins, value.column, &Inherited::column) > 0) continue;
      origins.push_back(value);
      values[value.column] = ValuesOf(bytes)[value.column].CopyTo(arena);
    }
  };
  borrow(row.history.inherited, row.stored.row);
  for (const Stamp& stamp : HandoversAfter(row.history, event)) {
    const Handover handover = waiting_.FindHandover(event.table, stamp);
    borrow(handover.origins, handover.row);
  }
  if (origins.empty()) return false;
  Hold(event, values, std::move(origins), row.history);
  return true;
}

void LargeValues::Hold(const RowEvent& event, RowView values, std::vector<Inherited> origins, History& history) {
  std::erase_if(history.handovers, [&](const Stamp& stamp) {
    const Handover handover = waiting_.FindHandover(event.table, stamp);
    return handover.origins.empty() && handover.earlier.empty();
  });
  if (history.handovers.size() == kHandoversOfAKeyMax) Fold(event.table, history);
  history.handovers.push_back(event.stamp);
  Handover handover = waiting_.FindHandover(event.table, event.stamp);
  handover.old_key = event.key;
  handover.row = Encoded(values);
  handover.origins = std::move(origins);
  if (!handover.new_key.empty()) follow_ups_.push_back({{.table = event.table}, handover.new_key});
  waiting_.PutHandover(event.table, event.stamp, std::move(handover));
}

// Leaves only the latest handover in the history, which then names the others.
void LargeValues::Fold(uint32_t table, History& history) {
  std::vector<Stamp>& stamps = history.handovers;
  for (Stamp& stamp : stamps) {
    if (order_.IsAfter(stamp, stamps.front())) std::swap(stamp, stamps.front());
  }
  Handover latest = waiting_.FindHandover(table, stamps.front());
  latest.earlier.insert(latest.earlier.end(), stamps.begin() + 1, stamps.end());
  waiting_.PutHandover(table, stamps.front(), std::move(latest));
  stamps.resize(1);
}

std::vector<Stamp> LargeValues::HandoversAfter(const History& history, const RowEvent& event) {
  std::vector<Stamp> found;
  const auto add = [&](const std::vector<Stamp>& stamps) {
    for (const Stamp& stamp : stamps) {
      if (order_.IsAfter(stamp, event.stamp)) found.push_back(stamp);
    }
  };
  add(history.handovers);
  // A repeat may have made a handover anew, so two can name each other.
  std::set<std::tuple<int64_t, uint64_t, uint64_t, Stamp::Kind>> opened;
  for (size_t i = 0; i < found.size(); ++i) {
    const auto [time_us, transaction, commit_order, change_order] = found[i].position;
    if (opened.emplace(time_us, transaction, change_order, found[i].kind).second)
      add(waiting_.FindHandover(event.table, found[i]).earlier);
  }
  return found;
}

// Whether the value is sure to be that of the row whose key changed, as far as its events have been read.
bool LargeValues::CanLeaveKey(uint32_t table, const Version& origin, const Stamp& key_change) const {
  if (!origin.shown()) return false;
  const Stamp& shown = *origin.shown();
  if (MayBeNewer(shown, key_change) && !order_.IsDirect(shown)) return false;
  // Changes before a start-up snapshot may never have been sent, so what it has of the row must be awaited.
  for (uint32_t id = 1; id <= ledger_.snapshots.size(); ++id) {
    const SourceLedger::Snapshot& snapshot = ledger_.snapshot(id);
    if (snapshot.direct || (snapshot.finished && !snapshot.tables.contains(table))) continue;
    if (ledger_.IsStartUp(id) && order_.PrecedesSnapshot(shown, id) && !order_.PrecedesSnapshot(key_change, id))
      return false;
  }
  return true;
}

// Fills an insert's placeholders from the row's old key, or else asks to be woken when that may be possible.
// `inherited` is null for an insert that trails.
bool LargeValues::Take(RowEvent& event, std::vector<Inherited>* inherited) {
  const bool leads = inherited != nullptr;
  const Stamp stamp = AsKind(event.stamp, Stamp::Kind::kDelete);
  Handover handover = waiting_.FindHandover(event.table, stamp);
  handover.new_key = event.key;
  // Only the message key changed, so the insert is an update, and one that trails has nothing to tell.
  const bool same_key = handover.old_key == event.key;
  std::vector<Value> values = ValuesOf(event.row);
  const std::vector<Value> left = ValuesOf(handover.row);
  std::erase_if(handover.origins, [&](const Inherited& value) { return !IsPlaceholder(values[value.column]); });
  for (const auto& [column, origin] : handover.origins) {
    if (same_key ? leads : CanLeaveKey(event.table, origin, stamp)) values[column] = left[column];
  }
  handover.taken = (same_key && !leads) || std::ranges::none_of(values, IsPlaceholder);
  if (handover.taken) event.row = filled_row_ = Encoded(values);
  if (handover.taken && same_key) {
    if (leads) *inherited = handover.origins;
    handover.origins.clear();
    handover.row.clear();
  }
  const bool taken = handover.taken;
  waiting_.PutHandover(event.table, stamp, std::move(handover));
  return taken;
}

void LargeValues::Decline(const RowEvent& insert) {
  const Stamp stamp = AsKind(insert.stamp, Stamp::Kind::kDelete);
  Handover handover = waiting_.FindHandover(insert.table, stamp);
  if (handover.taken) return;
  if (handover.earlier.empty()) return waiting_.EraseHandover(insert.table, stamp);
  waiting_.PutHandover(insert.table, stamp, {.earlier = std::move(handover.earlier)});
}

// Says whether the holder changed or, for kAsk, whether it would if the event's placeholders were filled.
bool LargeValues::OfferTo(std::vector<Inherited>& origins, std::string& values, const RowEvent& event,
                          Offer offer) const {
  if (origins.empty()) return false;
  const std::vector<Value> offered = ValuesOf(event.row);
  std::vector<Value> held = ValuesOf(values);
  bool changed = false;
  for (auto& [column, origin] : origins) {
    Version from = origin;
    const Outcome outcome = offer != Offer::kReplace         ? order_.Advance(from, event.stamp)
                            : ShowsChange(from, event.stamp) ? Outcome::kWins
                                                             : Outcome::kRepeat;
    const bool lacks_value = outcome == Outcome::kWins && IsPlaceholder(offered[column]);
    if (offer == Offer::kAsk && lacks_value) return true;
    if (offer == Offer::kAsk || outcome == Outcome::kRepeat || lacks_value) continue;
    if (outcome == Outcome::kWins) held[column] = offered[column];
    origin = from;
    changed = true;
  }
  if (changed) values = Encoded(held);
  return changed;
}

bool LargeValues::OfferToHandovers(const History& history, const RowEvent& event, Offer offer) {
  for (const Stamp& stamp : HandoversAfter(history, event)) {
    Handover handover = waiting_.FindHandover(event.table, stamp);
    if (handover.taken && MayBeNewer(event.stamp, stamp)) continue;
    if (!OfferTo(handover.origins, handover.row, event, offer)) continue;
    if (offer == Offer::kAsk) return true;
    if (!handover.new_key.empty()) {
      const std::vector<Value> held = ValuesOf(handover.row);
      std::vector<Value> values(held.size(), Value::Unchanged());
      for (const Inherited& value : handover.origins) values[value.column] = held[value.column];
      follow_ups_.push_back({{.table = event.table, .stamp = AsKind(stamp, Stamp::Kind::kChange)},
                             handover.new_key,
                             handover.taken ? Encoded(values) : ""});
    }
    waiting_.PutHandover(event.table, stamp, std::move(handover));
  }
  return false;
}

}  // namespace viewkeeper
