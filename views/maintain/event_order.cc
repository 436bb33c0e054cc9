#include "views/maintain/event_order.h"

#include <algorithm>

namespace viewkeeper {
namespace {

// A commit takes its time before it becomes visible, and may wait for a standby in between. Beyond this, the time
// decides, because 32-bit transaction ids wrap around.
constexpr int64_t kCommitDelayUsMax = int64_t{24} * 3600 * 1'000'000;
// Between a connector's clock and its source's, where nothing better shows that an event came before a snapshot.
constexpr int64_t kClockSkewUsMax = 60'000'000;

template <typename Number>
int Sign(Number left, Number right) {
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

}  // namespace

EventOrder::Outcome EventOrder::Advance(Version& version, const Stamp& event) const {
  if (event.is_snapshot()) {
    if (version.shown() && !WasSentAfter(event, *version.shown())) return Outcome::kRepeat;
    version.snapshot = event;
    return Outcome::kWins;
  }
  if (version.change && !IsNewerChange(event, *version.change)) return Outcome::kRepeat;
  version.change = event;
  if (version.snapshot && !WasSentAfter(event, *version.snapshot)) return Outcome::kOutdated;
  version.snapshot.reset();
  return Outcome::kWins;
}

bool EventOrder::IsAfter(const Stamp& event, const Stamp& other) const {
  return event.is_snapshot() || other.is_snapshot() ? WasSentAfter(event, other) : IsNewerChange(event, other);
}

bool EventOrder::IsNewerChange(const Stamp& event, const Stamp& other) const {
  const SourceLedger::Feed mine = ledger_.origins[event.origin];
  const SourceLedger::Feed theirs = ledger_.origins.at(other.origin);
  if (mine.run != theirs.run && ledger_.runs[mine.run].connector != ledger_.runs[theirs.run].connector)
    return WasSentAfter(event, other);
  if (mine.log != theirs.log) return !PrecedesFailover(event, mine.log, theirs.log) && WasSentAfter(event, other);
  if (mine.log == kOutboxLog) return false;
  if (mine.log == kUnorderedLog) return WasSentAfter(event, other);
  // An insert that waited for a delete to free its key has the lower LSN, and no time may tell them apart.
  if (mine.log == kLsnOnlyLog && event.kind != other.kind && event.position.time_us == other.position.time_us &&
      event.position.transaction != other.position.transaction &&
      (event.position.time_us != 0 || (mine.run == theirs.run && !ledger_.runs[mine.run].id.empty())))
    return WasSentAfter(event, other);
  return IsNewerInLog(event, other, mine.log);
}

// Whether the event is from an earlier server's binlog, and older than all that its successor has sent.
bool EventOrder::PrecedesFailover(const Stamp& event, uint32_t log, uint32_t new_log) const {
  const auto earlier = std::ranges::find(ledger_.binlogs, log, &SourceLedger::Binlog::log);
  const auto later = std::ranges::find(ledger_.binlogs, new_log, &SourceLedger::Binlog::log);
  return earlier != ledger_.binlogs.end() && later != ledger_.binlogs.end() &&
         earlier->first_sent_us < later->first_sent_us && event.position.time_us < later->first_time_us;
}

bool EventOrder::IsNewerInLog(const Stamp& event, const Stamp& other, uint32_t log) const {
  const SourcePosition& mine = event.position;
  const SourcePosition& theirs = other.position;
  if (mine.transaction == theirs.transaction && mine.time_us == theirs.time_us) {
    // A compressed transaction's changes share one place. Two files hold a transaction only on two servers.
    if (IsBinlog(log) && (mine.change_order == theirs.change_order ||
                          mine.change_order >> kBinlogPlaceBits != theirs.change_order >> kBinlogPlaceBits))
      return WasSentAfter(event, other);
    if (mine.change_order != theirs.change_order) return mine.change_order > theirs.change_order;
    return other.kind == Stamp::Kind::kDelete && event.kind != Stamp::Kind::kDelete;
  }
  // They disagree after a restore, or when the source's clock was set back.
  const int agreed = Sign(mine.time_us, theirs.time_us) + Sign(mine.commit_order, theirs.commit_order);
  return agreed != 0 ? agreed > 0 : WasSentAfter(event, other);
}

bool EventOrder::IsHeldBy(const SourceSnapshot& snapshot, const Stamp& event) const {
  const uint32_t log = ledger_.origins.at(event.origin).log;
  if (log == kOutboxLog) return false;
  if (log != kPostgresLog) return event.sent_us != 0 && event.sent_us < snapshot.time_us - kClockSkewUsMax;
  if (event.position.time_us > snapshot.time_us) return false;
  if (event.is_snapshot() || event.position.time_us < snapshot.time_us - kCommitDelayUsMax) return true;
  const auto distance = [&](uint64_t id) {
    return static_cast<int32_t>(static_cast<uint32_t>(event.position.transaction - id));
  };
  return distance(snapshot.xmax) < 0 &&
         std::ranges::none_of(snapshot.in_progress, [&](uint64_t id) { return distance(id) == 0; });
}

const SourceSnapshot* EventOrder::DirectSnapshotOf(const Stamp& stamp) const {
  if (stamp.snapshot == 0 || !ledger_.snapshot(stamp.snapshot).direct) return nullptr;
  return &*ledger_.snapshot(stamp.snapshot).direct;
}

bool EventOrder::WasSentAfter(const Stamp& event, const Stamp& other) const {
  if (DirectSnapshotOf(event) != nullptr) return true;  // Nothing else is applied while it is read.
  if (const SourceSnapshot* direct = DirectSnapshotOf(other)) return !IsHeldBy(*direct, event);
  const SourceLedger::Feed mine = ledger_.origins[event.origin];
  const SourceLedger::Feed theirs = ledger_.origins.at(other.origin);
  if (mine.run == theirs.run && !ledger_.runs[mine.run].id.empty() && event.snapshot != other.snapshot) {
    if (ledger_.IsStartUp(other.snapshot)) return true;
    if (ledger_.IsStartUp(event.snapshot)) return false;
  }
  if (mine.partition == theirs.partition && event.offset != kNoOffset && other.offset != kNoOffset)
    return event.offset > other.offset;
  if (event.sent_us != other.sent_us) return event.sent_us > other.sent_us;
  return !event.is_snapshot();
}

bool EventOrder::PrecedesSnapshot(const Stamp& event, uint32_t id) const {
  if (event.snapshot == id) return false;
  const SourceLedger::Snapshot& snapshot = ledger_.snapshot(id);
  if (DirectSnapshotOf(event) != nullptr) return IsLaterSnapshot(id, event.snapshot);
  if (snapshot.direct) return IsHeldBy(*snapshot.direct, event);
  const SourceLedger::Feed feed = ledger_.origins.at(event.origin);
  if (feed.run == snapshot.run && !ledger_.runs[feed.run].id.empty()) return false;
  const auto first = snapshot.first_offsets.find(feed.partition);
  if (first != snapshot.first_offsets.end() && event.offset != kNoOffset) return event.offset < first->second;
  return event.sent_us < snapshot.first_sent_us;
}

bool EventOrder::IsLaterSnapshot(uint32_t id, uint32_t other_id) const {
  const SourceLedger::Snapshot& snapshot = ledger_.snapshot(id);
  const SourceLedger::Snapshot& other = ledger_.snapshot(other_id);
  if (snapshot.direct && id > other_id) return true;
  if (other.direct && other_id >= id) return false;
  if (snapshot.direct || other.direct) return snapshot.position.time_us > other.position.time_us;
  for (const auto& [partition, offset] : snapshot.first_offsets) {
    if (other.first_offsets.contains(partition)) return offset > other.first_offsets.at(partition);
  }
  return snapshot.first_sent_us > other.first_sent_us;
}

}  // namespace viewkeeper
