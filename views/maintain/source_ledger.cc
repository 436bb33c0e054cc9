#include "views/maintain/source_ledger.h"

#include <algorithm>
#include <utility>

#include "views/maintain/meta.h"

namespace viewkeeper {

void Fields(auto& archive, Stamp& stamp) { AsBytes(archive, stamp, AppendStamp, ReadStamp); }
void Fields(auto& archive, SourcePosition& at) {
  archive(at.time_us, at.transaction, at.commit_order, at.change_order);
}
void Fields(auto& archive, SourceSnapshot& direct) { archive(direct.time_us, direct.xmax, direct.in_progress); }
void Fields(auto& archive, SourceLedger::Partition& it) { archive(it.topic, it.number, it.lost_before_us); }
void Fields(auto& archive, SourceLedger::Run& run) {
  archive(run.connector, run.id, run.first_transactions, run.first_change_sent_us);
}
void Fields(auto& archive, SourceLedger::Feed& feed) { archive(feed.partition, feed.run, feed.log); }
void Fields(auto& archive, SourceLedger::Binlog& it) { archive(it.log, it.first_time_us, it.first_sent_us); }
void Fields(auto& archive, SourceLedger::Load& load) {
  archive(load.first_snapshot, load.snapshot, load.origin, load.bookmark);
}
void Fields(auto& archive, SourceLedger::Snapshot& it) {
  archive(it.run, it.position, it.first_sent_us, it.first_offsets, it.tables, it.finished, it.hides_end, it.settled,
          it.direct);
}
void Fields(auto& archive, SourceLedger::Table& it) {
  archive(it.runs, it.floor, it.checked, it.doubtful, it.truncates, it.parked, it.may_hold_truncated);
}
void Fields(auto& archive, SourceLedger& it) {
  archive(it.partitions, it.runs, it.origins, it.binlogs, it.snapshots, it.tables, it.load, it.unsettled);
}

namespace {

// A connector sends one such transaction in a run. The limit only keeps odd input from growing the ledger.
constexpr size_t kFirstTransactionsMax = 1000;

template <typename Entry, typename Matches>
uint32_t Intern(std::vector<Entry>& entries, bool& dirty, Matches matches, Entry entry) {
  for (size_t i = entries.size(); i-- > 0;) {
    if (matches(entries[i])) return static_cast<uint32_t>(i);
  }
  entries.push_back(std::move(entry));
  dirty = true;
  return static_cast<uint32_t>(entries.size() - 1);
}

}  // namespace

SourceLedger SourceLedger::Read(StoreReader& store, size_t table_count) {
  SourceLedger ledger = ReadMeta<SourceLedger>(store, Meta::kSources).value_or(SourceLedger());
  ledger.tables.resize(table_count);
  return ledger;
}

void SourceLedger::WriteIfDirty(Store& store) {
  if (std::exchange(dirty, false)) WriteMeta(store, Meta::kSources, *this);
}

uint32_t SourceLedger::PartitionId(const std::string& topic, int32_t number) {
  return Intern(partitions, dirty,
                [&](const Partition& known) { return known.number == number && known.topic == topic; },
                {topic, number});
}

uint32_t SourceLedger::RunId(const std::string& connector, const std::string& id) {
  return Intern(runs, dirty, [&](const Run& known) { return known.id == id && known.connector == connector; },
                {connector, id});
}

uint32_t SourceLedger::OriginId(const Origin& origin) {
  return FeedId({PartitionId(origin.topic, origin.partition), RunId(origin.connector, origin.run)});
}

uint32_t SourceLedger::FeedId(Feed feed) {
  const auto is_it = [&](const Feed& known) {
    return known.partition == feed.partition && known.run == feed.run && known.log == feed.log;
  };
  return Intern(origins, dirty, is_it, feed);
}

Stamp SourceLedger::Admit(const ChangeBatch::Change& change, uint32_t origin) {
  using enum ChangeHeader::Op;
  const ChangeHeader& header = change.header;
  if (header.log != kPostgresLog) origin = FeedId({origins[origin].partition, origins[origin].run, header.log});
  const bool is_read = header.op == kSnapshot || header.op == kIncrementalSnapshot;
  const bool removes = header.op == kDelete || header.op == kTruncate;
  Stamp stamp{.kind = is_read   ? Stamp::Kind::kSnapshot
                      : removes ? Stamp::Kind::kDelete
                                : Stamp::Kind::kChange,
              .origin = origin,
              .offset = header.offset,
              .sent_us = header.sent_ns / 1000,
              .position = header.position};
  const Feed feed = origins[origin];
  Run& run = runs[feed.run];
  if (change.table != ChangeBatch::kNoTable && !tables[change.table].runs.contains(feed.run)) {
    tables[change.table].runs.insert(feed.run);
    dirty = true;
  }
  if (int64_t& lost = partitions[feed.partition].lost_before_us; stamp.sent_us > 0 && stamp.sent_us < lost) {
    lost = stamp.sent_us;
    dirty = true;
  }
  if (!is_read) run.latest_us = std::max(run.latest_us, header.position.time_us);
  if (!is_read && header.log != kPostgresLog) AdmitOtherLogsChange(stamp);
  if (!is_read) EndSnapshotsBefore(stamp);
  if (!header.follows_no_commit || header.op == kIncrementalSnapshot) return stamp;
  if (is_read) {
    stamp.snapshot = AdmitSnapshotRow(change, stamp);
  } else if (run.first_transactions.size() < kFirstTransactionsMax) {
    dirty |= run.first_transactions.insert(header.position.transaction).second;
  }
  return stamp;
}

void SourceLedger::AdmitOtherLogsChange(const Stamp& stamp) {
  const auto lower = [&](int64_t& known, int64_t seen) { dirty |= std::exchange(known, std::min(known, seen)) > seen; };
  const Feed feed = origins[stamp.origin];
  if (stamp.sent_us > 0) lower(runs[feed.run].first_change_sent_us, stamp.sent_us);
  if (!IsBinlog(feed.log)) return;
  const auto is_it = [&](const Binlog& known) { return known.log == feed.log; };
  Binlog& binlog = binlogs[Intern(binlogs, dirty, is_it, {feed.log, INT64_MAX, INT64_MAX})];
  lower(binlog.first_time_us, stamp.position.time_us);
  lower(binlog.first_sent_us, stamp.sent_us);
}

// A connector streams only after a whole snapshot. A killed one may be ended here too, but a later one then outdoes it.
void SourceLedger::EndSnapshotsBefore(const Stamp& change) {
  const Feed feed = origins[change.origin];
  for (Snapshot& it : snapshots) {
    if (!it.hides_end || it.finished || it.run != feed.run || it.first_sent_us > change.sent_us) continue;
    it.finished = unsettled = dirty = true;
  }
}

uint32_t SourceLedger::AdmitSnapshotRow(const ChangeBatch::Change& change, const Stamp& stamp) {
  const Feed feed = origins[stamp.origin];
  const auto is_it = [&](const Snapshot& known) {
    return known.run == feed.run && known.position.transaction == stamp.position.transaction &&
           known.position.change_order == stamp.position.change_order;
  };
  const uint32_t index = Intern(snapshots, dirty, is_it, {feed.run, stamp.position, stamp.sent_us});
  Snapshot& found = snapshots[index];
  bool news = stamp.sent_us < found.first_sent_us || (change.header.ends_snapshot && !found.finished);
  found.first_sent_us = std::min(found.first_sent_us, stamp.sent_us);
  found.finished |= change.header.ends_snapshot;
  found.hides_end |= change.header.hides_snapshot_end;
  if (stamp.offset != kNoOffset) news |= found.first_offsets.try_emplace(feed.partition, stamp.offset).second;
  if (change.table != ChangeBatch::kNoTable) news |= found.tables.insert(change.table).second;
  dirty |= news;
  unsettled |= news && found.finished;
  return index + 1;
}

void SourceLedger::BeginLoad(const SourceSnapshot& direct, bool resume) {
  const auto id = static_cast<uint32_t>(snapshots.size() + 1);
  if (!resume) load = Load{.first_snapshot = id, .origin = OriginId({.run = fmt::format("bootstrap {}", id)})};
  load->snapshot = id;
  snapshots.push_back({.run = origins[load->origin].run,
                       .position = {.time_us = direct.time_us},
                       .first_sent_us = direct.time_us,
                       .direct = direct});
  dirty = true;
}

Stamp SourceLedger::AdmitLoaded(const ChangeBatch::Change& change) {
  dirty |= tables[change.table].runs.insert(origins[load->origin].run).second;
  const SourcePosition& position = snapshot(load->snapshot).position;
  return {Stamp::Kind::kSnapshot, load->origin, load->snapshot, kNoOffset, position.time_us, position};
}

// Only the first snapshot bars events for rows that were not loaded: a later one holds some tables, but not all.
void SourceLedger::FinishLoad() {
  Snapshot& first = snapshots[load->first_snapshot - 1];
  first.finished = true;
  for (uint32_t table = 0; table < tables.size(); ++table) first.tables.insert(table);
  for (Partition& partition : partitions) partition.lost_before_us = 0;
  load.reset();
  unsettled = true;
  dirty = true;
}

bool SourceLedger::Feeds(const std::string& connector, uint32_t table) const {
  return std::ranges::any_of(tables[table].runs, [&](uint32_t run) { return runs[run].connector == connector; });
}

bool SourceLedger::IsOutbox(uint32_t table) const {
  return std::ranges::any_of(
      origins, [&](const Feed& feed) { return feed.log == kOutboxLog && tables[table].runs.contains(feed.run); });
}

bool SourceLedger::IsStartUp(uint32_t id) const {
  if (id == 0) return false;
  const Snapshot& candidate = snapshot(id);
  const Run& run = runs[candidate.run];
  if (candidate.direct) return true;
  if (!run.id.empty() && run.first_change_sent_us < candidate.first_sent_us) return false;
  // A blocking snapshot carries the position of the change that was streamed last.
  const auto is_blocking = [&](const Snapshot& it) { return run.first_transactions.contains(it.position.transaction); };
  // That LSN may be below the start-up snapshot's, and either clock may be set back, so two of the three decide.
  const auto comes_first = [&](const Snapshot& other) {
    return other.run == candidate.run && !is_blocking(other) &&
           static_cast<int>(other.position.change_order < candidate.position.change_order) +
                   static_cast<int>(other.position.time_us < candidate.position.time_us) +
                   static_cast<int>(other.first_sent_us < candidate.first_sent_us) >=
               2;
  };
  return !is_blocking(candidate) && (run.id.empty() || std::ranges::none_of(snapshots, comes_first));
}

}  // namespace viewkeeper
