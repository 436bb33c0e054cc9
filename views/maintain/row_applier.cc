#include "views/maintain/row_applier.h"

#include <algorithm>
#include <array>
#include <utility>

#include "views/value/row_codec.h"

namespace viewkeeper {
namespace {

using Outcome = EventOrder::Outcome;

bool IsPlaceholder(Value value) { return value.kind() == Value::Kind::kUnchanged; }

bool CanBeToasted(const Type& type) {
  using enum TypeId;
  constexpr std::array kTypes = {kText, kVarchar, kBpchar, kCitext, kBytea, kJson, kJsonb};
  return type.is_array || std::ranges::count(kTypes, type.id) > 0;
}

std::vector<Value> ValuesOf(std::string_view row) {
  std::vector<Value> values;
  DecodeRow(row, values);
  return values;
}

std::string Encoded(RowView values) {
  std::string row;
  AppendRow(values, row);
  return row;
}

Version OriginOf(uint32_t column, const std::vector<Inherited>& inherited, const Version& row) {
  const auto found = std::ranges::find(inherited, column, &Inherited::column);
  return found == inherited.end() ? row : found->from;
}

}  // namespace

RowApplier::RowApplier(Database& database, SourceLedger& ledger, Retainer& retention)
    : database_(database), ledger_(ledger), retention_(retention), order_(ledger), waiting_(database.cache(), ledger) {
  for (const TableLayout& table : database.plan().tables) {
    std::vector<uint32_t>& columns = large_columns_.emplace_back();
    for (uint32_t i = 0; i < table.columns.size(); ++i) {
      if (CanBeToasted(table.columns[i].type) && std::ranges::count(table.key, i) == 0) columns.push_back(i);
    }
  }
}

bool RowApplier::Apply(const RowEvent& event) {
  const Result result = TryApply(event);
  if (result == Result::kApplied && waiting_.HasParked(event.table, event.key))
    retries_.emplace_back(event.table, event.key);
  if (!retries_.empty()) RunRetries();
  return result != Result::kRepeat;
}

void RowApplier::RetryParked() {
  if (std::ranges::none_of(ledger_.tables, [](const SourceLedger::Table& table) { return table.parked > 0; })) return;
  retries_ = waiting_.ParkedRows();
  RunRetries();
}

void RowApplier::RunRetries() {
  while (!retries_.empty()) {
    const auto [table, key] = std::move(retries_.back());
    retries_.pop_back();
    for (WaitingRoom::Parked& parked : waiting_.Release(table, key)) {
      parked.event.key = key;
      parked.event.row = parked.row;
      TryApply(parked.event);
    }
    database_.cache().Relieve();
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
  if (truncated_) {
    history_.inherited.clear();
    history_.handed_over = false;
  }
}

bool RowApplier::IsBelowFloor(uint32_t table, const Stamp& stamp) const {
  const uint32_t floor = ledger_.tables[table].floor;
  return floor != 0 && order_.PrecedesSnapshot(stamp, floor);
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
  const bool may_need_values = event.has_placeholder || event.changes_key;
  const Version previous = may_need_values ? history_.version : Version();
  const Outcome outcome = order_.Advance(history_.version, event.stamp);
  const bool leaves_row = !event.is_delete() && !IsBelowFloor(event.table, event.stamp);
  const bool wins = outcome == Outcome::kWins;

  bool waits = wins && waiting_.MustQueue(event);
  if (!waits && event.is_insert && event.has_placeholder) {
    waits = leaves_row && (wins || CorrectEarlierValues(event, true)) && !TakeHandover(event);
  }
  if (!waits && wins && leaves_row && event.has_placeholder) {
    waits = !Inherit(event, previous);
  } else if (!waits && wins && event.is_delete() && event.changes_key) {
    HandOver(event, previous);
  } else if (wins) {
    history_.inherited.clear();
  }
  if (waits) {
    waiting_.Park(event);
    return Result::kParked;
  }
  if (event.is_insert && may_need_values && !large_columns_[event.table].empty())
    waiting_.EraseHandover(event.table, event.stamp);

  if (wins) {
    history_.handed_over = event.is_delete() && event.changes_key && !large_columns_[event.table].empty();
    if (event.is_delete()) retention_.NoteDelete(event.table, event.key);
    Store(event, leaves_row, event.group, event.row);
    return Result::kApplied;
  }
  const bool corrected = leaves_row && CorrectEarlierValues(event, false);
  if (corrected || outcome == Outcome::kOutdated) {
    const TableEntry kept = found_.entry();
    Store(event, kept.has_row(), corrected ? std::string_view() : found_.group, corrected ? corrected_row_ : kept.row);
  }
  return Result::kRepeat;
}

void RowApplier::Store(const RowEvent& event, bool has_row, std::string_view group, std::string_view row) {
  if (has_row) NoteUnknownPart(event.table);
  history_.Write(history_bytes_);
  const RowState state = has_row ? retention_.Judge(event.table, event.key, row) : RowState::kDeleted;
  database_.table(event.table)
      .Write(event.key, found_, group, {state, history_bytes_, has_row ? row : std::string_view()});
}

// Fills an insert's placeholders from the row's old key, or else asks to be woken when that can be done.
bool RowApplier::TakeHandover(RowEvent& event) {
  Handover handover = waiting_.FindHandover(event.table, event.stamp).value_or(Handover());
  std::vector<Value> values = ValuesOf(event.row);
  const std::vector<Value> left = ValuesOf(handover.row);
  for (size_t i = 0; i < left.size(); ++i) {
    if (IsPlaceholder(values[i])) values[i] = left[i];
  }
  if (std::ranges::any_of(values, IsPlaceholder)) {
    handover.waiter = event.key;
    waiting_.PutHandover(event.table, event.stamp, std::move(handover));
    return false;
  }
  event.row = filled_row_ = Encoded(values);
  event.has_placeholder = false;
  return true;
}

// Fills an update's placeholders from the stored row, if there is one.
bool RowApplier::Inherit(RowEvent& event, const Version& previous) {
  std::vector<Value> values = ValuesOf(event.row);
  const bool purged = !found_.entry().has_row() && retention_.Covers(event.table) && previous.shown() &&
                      previous.shown()->kind != Stamp::Kind::kDelete;
  if (!found_.entry().has_row() && !purged) return false;
  Arena arena;
  const Value lost = Value::Failed(
      MakeError(sqlstate::kWrongState, "a large value was dropped by retention and not sent again"), arena);
  const std::vector<Value> stored = purged ? std::vector(values.size(), lost) : ValuesOf(found_.entry().row);
  std::vector<Inherited> inherited;
  for (uint32_t i = 0; i < values.size(); ++i) {
    if (!IsPlaceholder(values[i])) continue;
    values[i] = stored[i];
    inherited.push_back({i, OriginOf(i, history_.inherited, previous)});
  }
  history_.inherited = std::move(inherited);
  event.row = filled_row_ = Encoded(values);
  return true;
}

void RowApplier::HandOver(const RowEvent& event, const Version& previous) {
  const std::vector<Inherited> inherited = std::exchange(history_.inherited, {});
  if (large_columns_[event.table].empty()) return;
  const std::vector<Value> stored = ValuesOf(found_.entry().row);
  std::vector<Value> values(database_.plan().tables[event.table].columns.size());
  History origins;
  for (const uint32_t column : large_columns_[event.table]) {
    values[column] = stored.empty() ? Value::Unchanged() : stored[column];
    origins.inherited.push_back({column, OriginOf(column, inherited, previous)});
  }
  Handover handover = waiting_.FindHandover(event.table, event.stamp).value_or(Handover());
  handover.row = Encoded(values);
  origins.Write(handover.history);
  if (!handover.waiter.empty()) retries_.emplace_back(event.table, handover.waiter);
  waiting_.PutHandover(event.table, event.stamp, std::move(handover));
}

// A change that arrives after its successor may still be the source of a value that the successor left as it was.
// When `only_asking`, says whether the event's placeholders would be such a source once filled, and changes nothing.
bool RowApplier::CorrectEarlierValues(const RowEvent& event, bool only_asking) {
  if (!history_.inherited.empty()) {
    corrected_row_ = found_.entry().row;
    return CorrectInherited(event, history_.inherited, corrected_row_, only_asking);
  }
  if (!history_.handed_over) return false;
  std::optional<Handover> handover = waiting_.FindHandover(event.table, *history_.version.change);
  if (!handover) return false;
  History origins;
  origins.Read(handover->history);
  if (!CorrectInherited(event, origins.inherited, handover->row, only_asking)) return false;
  if (only_asking) return true;
  origins.Write(handover->history);
  if (!handover->waiter.empty()) retries_.emplace_back(event.table, handover->waiter);
  waiting_.PutHandover(event.table, *history_.version.change, std::move(*handover));
  return false;
}

bool RowApplier::CorrectInherited(const RowEvent& event, std::vector<Inherited>& inherited, std::string& row,
                                  bool only_asking) {
  const std::vector<Value> offered = ValuesOf(event.row);
  std::vector<Value> values = ValuesOf(row);
  bool changed = false;
  for (Inherited& value : inherited) {
    if (IsPlaceholder(offered[value.column]) != only_asking) continue;
    Version from = value.from;
    const Outcome outcome = order_.Advance(from, event.stamp);
    if (only_asking) {
      changed |= outcome == Outcome::kWins;
      continue;
    }
    if (outcome == Outcome::kWins) values[value.column] = offered[value.column];
    changed |= outcome != Outcome::kRepeat;
    value.from = from;
  }
  if (changed && !only_asking) row = Encoded(values);
  return changed;
}

}  // namespace viewkeeper
