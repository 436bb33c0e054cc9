// Sorts each lane's records into pieces. transaction_turns.cc lets them through.

#include "service/ingest/transaction_gate.h"

#include <algorithm>
#include <cstring>

#include "service/ingest/commit_order.h"

namespace viewkeeper {
namespace {

using Kind = TransactionNote::Kind;

// No record waits longer in the connector's queue.
constexpr int64_t kQueuedNsMax = 600'000'000'000;
constexpr size_t kRecentSlots = 4096;
constexpr size_t kResentMax = 32768;     // Further repeats are then not counted.
constexpr size_t kStoredBeginsMax = 32;  // The oldest is then forgotten.
constexpr size_t kHeartbeatsMax = 16;    // A newer one then replaces the last.

}  // namespace

bool TransactionGate::Piece::IsContinuedBy(const Piece& event) const {
  return event.mark.id == mark.id && event.origin == origin && event.first_order > last_order &&
         event.first_sent_ns - last_sent_ns < kRestartNsMin;
}

void TransactionGate::Piece::Extend(const Piece& event) {
  ++events;
  end = event.end;
  last_order = event.last_order;
  last_sent_ns = event.last_sent_ns;
}

// A copy of a topic may have been stamped anew.
bool TransactionGate::Piece::HasSendersStamp() const {
  return arrival.stamp_ns > 0 && first_sent_ns / 1'000'000 <= arrival.stamp_ns / 1'000'000 &&
         arrival.stamp_ns - kQueuedNsMax < first_sent_ns;
}

void TransactionGate::Pieces::Push(const Piece& piece) {
  if (size_ >= 2) between_.Push({reinterpret_cast<const char*>(&back_), sizeof back_});
  ++size_;
  back() = piece;
}

void TransactionGate::Pieces::Pop() {
  if (--size_ == 1) front_ = back_;
  if (size_ <= 1) return;
  std::memcpy(&front_, between_.front().data(), sizeof front_);
  between_.Pop();
}

TransactionGate::TransactionGate(Spool& spool, TransactionState state)
    : spool_(spool), state_(std::move(state)), logs_(state_.logs.size()), connectors_(state_.connectors.size()) {
  has_changed_ = std::exchange(state_.is_off, false);
  for (uint32_t log = 0; log < logs_.size(); ++log) {
    connectors_.at(state_.logs[log].connector).log = log;
    for (const TransactionState::Begin& begin : state_.logs[log].begins) NoteBegin(log, begin);
  }
  for (uint32_t id = 0; id < connectors_.size(); ++id)
    connectors_[id].has_events = state_.connectors[id].events.id != 0;
}

uint32_t TransactionGate::AddLane(std::string_view topic) {
  lanes_.emplace_back(spool_, topic);
  return static_cast<uint32_t>(lanes_.size() - 1);
}

void TransactionGate::SetPartitionCounts(std::map<std::string, uint32_t, std::less<>> counts) {
  partition_counts_ = std::move(counts);
  for (uint32_t log = 0; log < logs_.size(); ++log) {
    const auto found = partition_counts_.find(state_.logs[log].topic);
    logs_[log].partitions = found == partition_counts_.end() ? 0 : found->second;
  }
}

void TransactionGate::Loosen(int64_t time_us) { Loosen(time_us, state_.loose_us); }

void TransactionGate::Loosen(int64_t time_us, int64_t& loose_us) {
  has_changed_ |= time_us > loose_us;
  loose_us = std::max(loose_us, time_us);
}

void TransactionGate::NoteLostRecord(int64_t now_us) {
  state_.skipped_us = now_us;
  has_changed_ = true;
}

bool TransactionGate::Excuse(const Awaited& awaited) {
  if (state_.skipped_us == 0 || awaited.time_us > state_.skipped_us) return false;
  Loosen(awaited.time_us);
  return true;
}

// To the millisecond, since an END has no finer time.
bool TransactionGate::IsLoose(uint32_t connector, int64_t time_us) const {
  const int64_t loose_us = std::max(state_.loose_us, state_.connectors[connector].loose_us);
  return loose_us != 0 && time_us / 1000 <= loose_us / 1000;
}

uint64_t TransactionGate::free(uint32_t id) const {
  const Lane& lane = lanes_[id];
  const auto head = [&](const Pieces& pieces) { return pieces.empty() ? lane.records : pieces.front().first; };
  return std::min({lane.taken_from, head(lane.events), head(lane.ends)});
}

bool TransactionGate::IsReadPast(uint32_t id, const Arrival& record) const {
  const Lane& lane = lanes_[id];
  // A BEGIN may come again behind a later transaction's END.
  return !lane.events.empty() || (!lane.ends.empty() && lane.stamp_ns >= record.stamp_ns);
}

bool TransactionGate::HasPassed(const TransactionState::Log& log, const TransactionState::Begin& begin) const {
  return begin.id == log.ends.id || begin.time_us < log.ends.time_us - kCommitSkewUsMax ||
         log.applied.Contains(begin.id) || IsLoose(log.connector, begin.time_us);
}

void TransactionGate::NoteReleased(uint32_t lane, const TransactionState::Begin& begin) {
  TransactionState::Log& log = state_.logs[LogOf(lane)];
  if (HasPassed(log, begin)) return;
  if (log.begins.size() >= kStoredBeginsMax) log.begins.erase(log.begins.begin());
  log.begins.push_back(begin);
  has_changed_ = true;
}

std::optional<std::string> TransactionGate::TakeState() {
  for (TransactionState::Log& log : state_.logs) {
    std::erase_if(log.begins, [&](const TransactionState::Begin& begin) { return HasPassed(log, begin); });
    // All that a heartbeat saw finished committed before it, and so has passed once it has.
    auto& heartbeats = connectors_[log.connector].heartbeats;
    const auto last = std::find_if(heartbeats.rbegin(), heartbeats.rend(),
                                   [&](const auto& heartbeat) { return log.applied.Contains(heartbeat.first); });
    if (last == heartbeats.rend()) continue;
    log.applied.AddFinished(last->second);
    heartbeats.erase(heartbeats.begin(), last.base());
    has_changed_ = true;
  }
  return std::exchange(has_changed_, false) ? std::optional(state_.Packed()) : std::nullopt;
}

uint32_t TransactionGate::ConnectorNamed(std::string_view name) {
  const auto found = std::ranges::find(state_.connectors, name, &TransactionState::Connector::name);
  const auto id = static_cast<uint32_t>(found - state_.connectors.begin());
  if (id == connectors_.size()) {
    state_.connectors.push_back({std::string(name)});
    connectors_.emplace_back();
  }
  return id;
}

uint32_t TransactionGate::ConnectorOf(uint32_t origin, const ChangeBatch& changes) {
  while (origins_.size() <= origin) origins_.push_back(ConnectorNamed(changes.origins()[origins_.size()].connector));
  return origins_[origin];
}

uint32_t TransactionGate::LogOf(uint32_t id) {
  Lane& lane = lanes_[id];
  if (lane.log) return *lane.log;
  const auto found = std::ranges::find(state_.logs, lane.topic, &TransactionState::Log::topic);
  const auto log = static_cast<uint32_t>(found - state_.logs.begin());
  if (log == logs_.size()) {
    // An END does not name its connector. If the topic's name does not either, FindConnector() mends this.
    uint32_t connector = ConnectorNamed(std::string_view(lane.topic).substr(0, lane.topic.rfind('.')));
    if (connectors_[connector].log) connector = ConnectorNamed(lane.topic);
    connectors_[connector].log = log;
    state_.logs.push_back({lane.topic, connector});
    logs_.emplace_back();
    SetPartitionCounts(std::move(partition_counts_));
  }
  logs_[log].lanes.push_back(id);
  return lane.log.emplace(log);
}

TransactionGate::Resent* TransactionGate::ResentOf(uint32_t connector, const CommitMark& mark) {
  if (resent_.size() >= kResentMax) {
    unnoted_us_ = std::max(unnoted_us_, mark.time_us);
    return nullptr;
  }
  return &resent_.try_emplace({connector, mark.id}, Resent{mark.time_us}).first->second;
}

void TransactionGate::Note(uint32_t lane, const Arrival& arrival, const Decoded& decoded, const ChangeBatch& changes) {
  const TransactionNote& note = decoded.transaction;
  const uint64_t first = lanes_[lane].records++;
  Piece piece{.first = first, .end = first + 1, .events = 1, .arrival = arrival, .lane = lane};
  lanes_[lane].stamp_ns = arrival.stamp_ns;
  if (note.kind == Kind::kBegin || note.kind == Kind::kEnd) return NoteBoundary(lane, piece, note);
  if (changes.changes().empty()) return;

  const ChangeHeader& header = changes.changes().front().header;
  piece.connector = ConnectorOf(header.origin, changes);
  Connector& connector = connectors_[piece.connector];
  const bool is_snapshot = header.op == ChangeHeader::Op::kSnapshot;
  if (header.op == ChangeHeader::Op::kIncrementalSnapshot) return;
  if (is_snapshot || note.kind == Kind::kNone) {
    // After a start-up snapshot, or without metadata, the connector will not finish what it was sending before.
    if (connector.has_events && (!is_snapshot || header.follows_no_commit))
      Loosen(header.position.time_us - (is_snapshot ? 1000 : 0), state_.connectors[piece.connector].loose_us);
    return;
  }
  connector.has_events = true;
  piece.mark = {note.id, header.position.commit_order, header.position.time_us};
  if (!decoded.heartbeat_snapshot.empty()) NoteHeartbeat(piece.connector, note.id, decoded.heartbeat_snapshot);
  if (decoded.kind != Decoded::Kind::kChange) {
    connector.passed_over.resize(kRecentSlots);
    if (!header.follows_no_commit) connector.passed_over[note.id % kRecentSlots] = piece.mark;
    return;
  }
  piece.origin = header.origin;
  piece.follows_no_commit = header.follows_no_commit;
  piece.first_order = piece.last_order = note.order;
  piece.first_sent_ns = piece.last_sent_ns = header.sent_ns;
  NoteEvent(lane, piece, header.position.change_order);
}

void TransactionGate::NoteHeartbeat(uint32_t connector, uint64_t id, std::string_view snapshot) {
  auto& heartbeats = connectors_[connector].heartbeats;
  if (heartbeats.size() == kHeartbeatsMax) heartbeats.pop_back();
  heartbeats.emplace_back(id, snapshot);
}

void TransactionGate::NoteBoundary(uint32_t id, Piece end, const TransactionNote& note) {
  const uint32_t log_id = LogOf(id);
  Lane& lane = lanes_[id];
  Log& log = logs_[log_id];
  const TransactionState::Log& stored = state_.logs[log_id];
  end.mark = {note.id, note.order, note.time_us};
  end.events = note.events;
  if (note.kind == Kind::kBegin) return NoteBegin(log_id, {note.id, note.time_us, end.arrival.stamp_ns});
  if (stored.ends.Covers(end.mark)) return;
  if (lane.newest_end.Covers(end.mark)) {
    if (Resent* resent = ResentOf(stored.connector, end.mark)) resent->end = end;
    return;
  }
  lane.newest_end.MoveTo(end.mark);
  log.latest_us = std::max(log.latest_us, note.time_us);
  log.latest_end = end;
  lane.ends.Push(end);
}

void TransactionGate::NoteBegin(uint32_t log, const TransactionState::Begin& begin) {
  logs_[log].begun.resize(kRecentSlots);
  TransactionState::Begin& slot = logs_[log].begun[begin.id % kRecentSlots];
  if (slot.id != begin.id || slot.time_us != begin.time_us) {
    if (begin.time_us >= slot.time_us) slot = begin;
  } else if (Resent* resent = ResentOf(state_.logs[log].connector, {.id = begin.id, .time_us = begin.time_us})) {
    resent->begins_ns.push_back(begin.stamp_ns);
  }
}

void TransactionGate::NoteRepeat(const Piece& event) {
  Resent* resent = ResentOf(event.connector, event.mark);
  if (resent == nullptr) return;
  Repeat added{event};
  bool is_last = true;
  for (size_t i = resent->repeats.size(); i-- > 0;) {
    Repeat& earlier = resent->repeats[i];
    if (earlier.piece.lane != event.lane) continue;
    if (std::exchange(is_last, false) && earlier.piece.IsContinuedBy(event) && event.first_order <= earlier.order_max)
      return earlier.piece.Extend(event);
    if (earlier.piece.last_order >= event.first_order)
      added.order_max = std::min(added.order_max, earlier.piece.last_order);
  }
  resent->repeats.push_back(added);
}

void TransactionGate::NoteEvent(uint32_t id, const Piece& event, uint64_t change_order) {
  Lane& lane = lanes_[id];
  Connector& connector = connectors_[event.connector];
  if (std::exchange(lane.connector, event.connector) != event.connector) {
    lane.newest = {};
    if (std::ranges::find(connector.lanes, id) == connector.lanes.end()) connector.lanes.push_back(id);
  }
  if (state_.connectors[event.connector].events.Covers(event.mark)) return;
  if (connector.log) {
    const TransactionState::Log& log = state_.logs[*connector.log];
    // Its END has passed without it, having counted none of its events.
    if (event.mark.time_us < log.ends.time_us + 1000 && log.applied.Contains(event.mark.id)) return;
  }
  // The log's position comes first, because a restart may number a transaction's events anew.
  const std::pair place(change_order, event.first_order);
  const bool is_newest = event.mark.id == lane.newest.id && event.mark.time_us <= lane.newest.time_us;
  if (is_newest ? place <= lane.newest_place : lane.newest.Covers(event.mark)) return NoteRepeat(event);
  if (!is_newest) lane.newest.MoveTo(event.mark);
  lane.newest_place = place;
  if (is_newest && !lane.events.empty() && lane.events.back().IsContinuedBy(event)) {
    lane.events.back().Extend(event);
  } else {
    lane.events.Push(event);
  }
}

}  // namespace viewkeeper
