#include "views/maintain/table_maintainer.h"

#include <algorithm>
#include <utility>

#include "views/maintain/completeness.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

// In source time. A connector repeats only what it sent since it last stored its position.
constexpr int64_t kRepeatHorizonUs = 7 * kMicrosPerDay;
constexpr int64_t kTidyEveryUs = kMicrosPerDay;
constexpr size_t kTidyPagesAtOnce = 32;

VersionCause CauseOf(const SourcePosition& position, bool is_snapshot) {
  return {is_snapshot ? VersionCause::Kind::kSnapshot : VersionCause::Kind::kTransaction, position.time_us,
          position.transaction};
}

}  // namespace

TableMaintainer::TableMaintainer(Database& database, ViewMaintainer& views)
    : database_(database),
      views_(views),
      ledger_(SourceLedger::Read(database.cache().store().writer_view(), database.plan().tables.size())),
      order_(ledger_),
      rows_(database, ledger_, views.retainer()) {}

void TableMaintainer::Expect(const ChangeBatch::Change& change) {
  using enum ChangeHeader::Op;
  if (change.table != ChangeBatch::kNoTable && change.header.op != kTruncate)
    database_.table(change.table).ExpectWrite(change.key, change.group, change.header.op != kUpdate);
}

ApplyCounts TableMaintainer::Apply(const ChangeBatch& batch) {
  ApplyCounts counts;
  origins_.clear();
  for (const Origin& origin : batch.origins()) origins_.push_back(ledger_.OriginId(origin));
  if (ledger_.load && !loading_ && !batch.changes().empty() && !ledger_.load->bookmark.empty()) {
    // Kafka has been read past the offsets that the unfinished load would hand over to.
    ledger_.load->bookmark.clear();
    ledger_.dirty = true;
  }
  const auto expect = [&](const ChangeBatch::Change& change) { Expect(change); };
  database_.cache().WorkThrough(batch.changes(), expect, [&](const ChangeBatch::Change& change) {
    const ChangeHeader& header = change.header;
    const Stamp stamp = loading_ ? ledger_.AdmitLoaded(change) : ledger_.Admit(change, origins_[header.origin]);
    if (change.table == ChangeBatch::kNoTable) return;
    views_.Attribute(CauseOf(header.position, stamp.is_snapshot()));
    const bool applied =
        header.op == ChangeHeader::Op::kTruncate
            ? Truncate(change.table, header.table_part, stamp)
            : rows_.Apply({change.table, header.table_part, stamp, header.op == ChangeHeader::Op::kInsert,
                           header.changes_key, change.has_placeholder, change.key, change.group, change.row});
    ++(applied ? counts.applied : counts.repeats);
    views_.Relieve();
  });
  return counts;
}

bool TableMaintainer::Truncate(uint32_t table, uint32_t table_part, const Stamp& stamp) {
  SourceLedger::Table& known = ledger_.tables[table];
  if (rows_.IsBelowFloor(table, stamp)) return false;
  if (known.truncates.contains(table_part) && !order_.IsAfter(stamp, known.truncates[table_part])) return false;
  known.truncates[table_part] = stamp;
  ledger_.dirty = true;
  RecheckRows(table);
  if (known.doubtful) known.doubtful = HoldsRowsBefore(table, known.checked);
  return true;
}

void TableMaintainer::RecheckRows(uint32_t table) {
  ledger_.tables[table].may_hold_truncated = false;
  std::vector<std::pair<std::string, std::string>> rows;
  database_.ScanInPages(
      table, {}, {}, true, [&](const RowRef& row) { rows.emplace_back(row.key, row.group); },
      [&] {
        for (const auto& [key, group] : std::exchange(rows, {})) rows_.Recheck(table, key, group);
        views_.Relieve();
      });
  rows_.RetryParked();
}

void TableMaintainer::Settle() {
  if (!std::exchange(ledger_.unsettled, false)) return;
  ledger_.dirty = true;
  std::vector<uint32_t> snapshots;
  for (uint32_t id = 1; id <= ledger_.snapshots.size(); ++id) {
    SourceLedger::Snapshot& snapshot = ledger_.snapshots[id - 1];
    snapshot.settled = snapshot.finished && ledger_.IsStartUp(id);
    if (snapshot.settled) snapshots.push_back(id);
  }
  if (!snapshots.empty()) views_.Attribute(CauseOf(ledger_.snapshot(snapshots.back()).position, true));
  for (uint32_t table = 0; table < ledger_.tables.size(); ++table) SettleTable(table, snapshots);
}

void TableMaintainer::SettleTable(uint32_t table, const std::vector<uint32_t>& snapshots) {
  SourceLedger::Table& known = ledger_.tables[table];
  uint32_t floor = 0;
  uint32_t latest = 0;
  for (const uint32_t id : snapshots) {
    if (ledger_.snapshot(id).tables.contains(table) && (floor == 0 || order_.IsLaterSnapshot(id, floor))) floor = id;
    if (SpeaksFor(ledger_, id, table) && (latest == 0 || order_.IsLaterSnapshot(id, latest))) latest = id;
  }
  if (std::exchange(known.floor, floor) != floor && floor != 0 && MayHoldRowsBefore(table, floor)) RecheckRows(table);
  // A table that was emptied before a snapshot looks just like one that was left out of it.
  if (std::exchange(known.checked, latest) != latest || latest == floor)
    known.doubtful = latest != floor && HoldsRowsBefore(table, latest);
}

// Spares a first snapshot the reading of all that it has just written.
bool TableMaintainer::MayHoldRowsBefore(uint32_t table, uint32_t snapshot) const {
  const uint32_t run = ledger_.snapshot(snapshot).run;
  return std::ranges::any_of(ledger_.tables[table].runs,
                             [&](uint32_t other) { return other != run || ledger_.runs[run].id.empty(); });
}

bool TableMaintainer::HoldsRowsBefore(uint32_t table, uint32_t snapshot) {
  if (!MayHoldRowsBefore(table, snapshot)) return false;
  bool found = false;
  TableRows::Found stored;
  History history;
  const auto check = [&](const RowRef& row) {
    if (found) return;
    database_.table(table).Find(row.key, row.group, stored);
    history.Read(stored.entry().history);
    found = order_.PrecedesSnapshot(*history.version.shown(), snapshot);
  };
  database_.ScanInPages(table, {}, {}, true, check, [] {});
  return found;
}

void TableMaintainer::BeginLoad(const SourceSnapshot& snapshot, bool resume) {
  resume = resume && ledger_.load;
  if (!resume) views_.retainer().ForgetPurgedKeys();
  ledger_.BeginLoad(snapshot, resume);
  loading_ = true;
}

void TableMaintainer::FinishLoad() {
  ledger_.FinishLoad();
  loading_ = false;
  Settle();
}

void TableMaintainer::Tidy(int64_t frontier_us) {
  if (tidied_at_us_ == 0) tidied_at_us_ = frontier_us - frontier_us % kTidyEveryUs;
  if (!tidying_ && frontier_us - tidied_at_us_ >= kTidyEveryUs && !ledger_.tables.empty()) {
    tidied_at_us_ = frontier_us;
    tidying_.emplace(0, "");
    rows_.waiting_room().ForgetHandoversBefore(frontier_us - kTidyEveryUs);
  }
  if (!tidying_) return;
  const uint32_t table = tidying_->first;
  // A connector that is down will repeat from where it stood, however far the others have come.
  int64_t reached_us = 0;
  for (const SourceLedger::Run& run : ledger_.runs) {
    if (ledger_.Feeds(run.connector, table)) reached_us = std::max(reached_us, std::min(run.latest_us, frontier_us));
  }
  std::vector<std::string> keys;
  History history;
  const auto next = database_.table(table).ScanDeleted(
      tidying_->second, kTidyPagesAtOnce, [&](std::string key, std::string_view bytes) {
        history.Read(bytes);
        if (history.version.shown()->position.time_us < reached_us - kRepeatHorizonUs) keys.push_back(std::move(key));
      });
  for (const std::string& key : keys) database_.table(table).Forget(key);
  tidying_.emplace(next ? table : table + 1, next.value_or(""));
  if (tidying_->first == ledger_.tables.size()) tidying_.reset();
}

}  // namespace viewkeeper
