#include "views/maintain/row_applier.h"

#include <algorithm>
#include <utility>

namespace viewkeeper {

using Outcome = EventOrder::Outcome;

RowApplier::RowApplier(Database& database, SourceLedger& ledger, Retainer& retention)
    : database_(database),
      ledger_(ledger),
      retention_(retention),
      order_(ledger),
      waiting_(database.plan(), database.cache(), ledger),
      large_values_(database.plan(), ledger, retention, waiting_) {}

bool RowApplier::Apply(const RowEvent& event) {
  const Result result = TryApply(event);
  if (result != Result::kParked && waiting_.HasParked(event.table, event.key))
    large_values_.follow_ups().push_back({{.table = event.table}, std::string(event.key)});
  if (!large_values_.follow_ups().empty()) RunFollowUps();
  return result != Result::kRepeat;
}

void RowApplier::RetryParked() {
  if (std::ranges::none_of(ledger_.tables, [](const SourceLedger::Table& table) { return table.parked > 0; })) return;
  for (auto& [table, key] : waiting_.ParkedRows())
    large_values_.follow_ups().push_back({{.table = table}, std::move(key)});
  RunFollowUps();
}

// Oldest first, so that the last correction of a value stands.
void RowApplier::RunFollowUps() {
  while (!large_values_.follow_ups().empty()) {
    for (auto& [event, key, row] : std::exchange(large_values_.follow_ups(), {})) {
      if (row.empty()) {
        for (WaitingRoom::Parked& parked : waiting_.Release(event.table, key)) {
          parked.event.key = key;
          parked.event.row = parked.row;
          TryApply(parked.event);
        }
      } else {
        event.key = key;
        event.row = row;
        Load(event.table, 0, key, {});
        if (const auto replaced = large_values_.Replace(event, {history_, previous_, found_.entry()}))
          StoreAgain(event, *replaced);
      }
      database_.cache().Relieve();
    }
  }
}

// A truncate is a delete of every key, and is added to a row's history whenever the row is next looked at.
void RowApplier::Load(uint32_t table, uint32_t table_part, std::string_view key, std::string_view group) {
  database_.table(table).Find(key, group, found_);
  history_.Read(found_.entry().history);
  if (table_part != 0) history_.table_part = table_part;
  truncated_ = false;
  for (const auto& [part, truncate] : ledger_.tables[table].truncates) {
    if (part != 0 && part != history_.table_part) continue;
    truncated_ |= order_.Advance(history_.version, truncate) == Outcome::kWins;
  }
  if (truncated_) history_.inherited.clear();
}

bool RowApplier::IsBelowFloor(uint32_t table, const Stamp& stamp) const {
  const uint32_t floor = ledger_.tables[table].floor;
  return floor != 0 && order_.PrecedesSnapshot(stamp, floor);
}

bool RowApplier::IsTruncated(const RowEvent& event) const {
  return !event.stamp.is_snapshot() &&
         std::ranges::any_of(ledger_.tables[event.table].truncates, [&](const auto& entry) {
           return (entry.first == 0 || entry.first == event.table_part) && order_.IsAfter(entry.second, event.stamp);
         });
}

// A row that was loaded directly, or sent under its parent's name, may or may not have been in a truncated partition.
void RowApplier::NoteUnknownPart(uint32_t table) {
  SourceLedger::Table& known = ledger_.tables[table];
  for (const auto& [part, truncate] : known.truncates) {
    if (part == 0 || history_.table_part != 0 || !order_.IsAfter(truncate, *history_.version.shown())) continue;
    ledger_.dirty |= !std::exchange(known.may_hold_truncated, true);
  }
}

void RowApplier::Recheck(uint32_t table, std::string_view key, std::string_view group) {
  Load(table, 0, key, group);
  if (!found_.entry().has_row()) return;
  if (!truncated_ && !IsBelowFloor(table, *history_.version.shown())) return NoteUnknownPart(table);
  history_.inherited.clear();
  Store({.table = table, .key = key}, false, {}, {});
}

RowApplier::Result RowApplier::TryApply(RowEvent event) {
  Load(event.table, event.table_part, event.key, event.group);
  const TableEntry stored = found_.entry();
  const bool is_below_floor = IsBelowFloor(event.table, event.stamp);
  const bool meets_large_values = event.has_placeholder || event.changes_key || (event.is_insert && stored.has_row());
  if (meets_large_values || is_below_floor) previous_ = history_.version;
  const Outcome outcome = order_.Advance(history_.version, event.stamp);
  if (is_below_floor && outcome == Outcome::kWins && stored.has_row()) {
    // It was sent again after a row that is newer than the snapshot which holds it.
    history_.version.snapshot = previous_.snapshot;
    return ApplyLate(event, previous_.snapshot && !event.stamp.is_snapshot());
  }
  if (outcome != Outcome::kWins) return ApplyLate(event, outcome == Outcome::kOutdated);

  const bool leaves_row = !event.is_delete() && !is_below_floor;
  if ((event.has_placeholder && waiting_.HasParkedBefore(event)) ||
      (meets_large_values && !large_values_.Lead(event, leaves_row, {history_, previous_, stored}))) {
    waiting_.Park(event);
    return Result::kParked;
  }
  if (!meets_large_values) history_.inherited.clear();
  if (event.is_delete()) retention_.NoteDelete(event.table, event.key);
  Store(event, leaves_row, event.group, event.row);
  return Result::kApplied;
}

// The event is not the row's newest, but may carry a large value that is still needed.
RowApplier::Result RowApplier::ApplyLate(RowEvent& event, bool is_remembered) {
  std::optional<std::string> corrected;
  const bool may_tell =
      event.changes_key || event.has_placeholder || !history_.inherited.empty() || !history_.handovers.empty();
  if (may_tell && !large_values_.Trail(event, IsBelowFloor(event.table, event.stamp) || IsTruncated(event),
                                       {history_, previous_, found_.entry()}, corrected)) {
    waiting_.Park(event);
    return Result::kParked;
  }
  if (corrected || is_remembered) StoreAgain(event, corrected ? *corrected : found_.entry().row);
  return Result::kRepeat;
}

void RowApplier::StoreAgain(const RowEvent& event, std::string_view row) {
  Store(event, found_.entry().has_row(), {}, row);
}

void RowApplier::Store(const RowEvent& event, bool has_row, std::string_view group, std::string_view row) {
  if (has_row) NoteUnknownPart(event.table);
  history_.Write(history_bytes_);
  const RowState state = has_row ? retention_.Judge(event.table, event.key, row) : RowState::kDeleted;
  database_.table(event.table)
      .Write(event.key, found_, group, {state, history_bytes_, has_row ? row : std::string_view()});
}

}  // namespace viewkeeper
