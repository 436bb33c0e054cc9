// Lets transactions through the gate in their turn, and says what holds one up.

#include <algorithm>

#include "service/ingest/commit_order.h"
#include "service/ingest/transaction_gate.h"

namespace viewkeeper {
namespace {

// Once this much later a commit has been sent, the END of an earlier one is no longer on its way.
constexpr int64_t kMovedOnUs = 5'000'000;
constexpr uint64_t kPruneEvery = 1024;

constexpr std::string_view kWayOut = "to go on without it, run with --partial-transactions or `viewkeeper bootstrap`";

}  // namespace

void TransactionGate::Advance(size_t records_max, int64_t before_us, HasArrived has_arrived) {
  DropPassed();
  size_t records = 0;
  // In rounds, from the one that is furthest behind, so that no connector's backlog holds up another's.
  const auto time_of = [](const TransactionState::Log& log) { return log.ends.time_us; };
  const auto first = static_cast<size_t>(std::ranges::min_element(state_.logs, {}, time_of) - state_.logs.begin());
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (size_t i = 0; i < logs_.size(); ++i) {
      if (records >= records_max) return;
      const auto log = static_cast<uint32_t>((first + i) % logs_.size());
      if (logs_[log].open.reach.empty() && !Begin(log, before_us, has_arrived)) continue;
      const bool is_loose = IsLoose(state_.logs[log].connector, logs_[log].open.end.mark.time_us);
      if (!is_loose && !IsWhole(log, has_arrived)) continue;
      records += Close(log, !is_loose);
      has_moved = true;
    }
  }
}

void TransactionGate::DropPassed() {
  for (Lane& lane : lanes_) DropPassed(lane);
}

void TransactionGate::DropPassed(Lane& lane) {
  for (; !lane.events.empty(); lane.events.Pop()) {
    const Piece& piece = lane.events.front();
    if (!IsLoose(piece.connector, piece.mark.time_us) && !state_.connectors[piece.connector].events.Covers(piece.mark))
      break;
  }
  for (; !lane.ends.empty(); lane.ends.Pop()) {
    TransactionState::Log& log = state_.logs[*lane.log];
    const CommitMark& end = lane.ends.front().mark;
    if (log.ends.Covers(end)) continue;
    if (!IsLoose(log.connector, end.time_us)) break;
    if (end.order > log.ends.order || end.time_us > log.ends.time_us + kCommitSkewUsMax) log.ends.MoveTo(end);
    has_changed_ = true;
  }
}

bool TransactionGate::Begin(uint32_t log, int64_t before_us, HasArrived has_arrived) {
  std::optional<uint32_t> first;
  for (const uint32_t id : logs_[log].lanes) {
    DropPassed(lanes_[id]);
    if (lanes_[id].ends.empty()) continue;
    if (!first || lanes_[id].ends.front().mark.order < lanes_[*first].ends.front().mark.order) first = id;
  }
  if (!first) return false;
  Lane& lane = lanes_[*first];
  const Piece& end = lane.ends.front();
  if (!connectors_[state_.logs[log].connector].has_events) FindConnector(log, end);
  if (end.mark.time_us >= before_us || (logs_[log].partitions != 1 && !IsNext(log, *first, has_arrived))) return false;
  Open& open = logs_[log].open;
  open.end = end;
  open.reach.emplace_back(*first, end.end);
  lane.taken_from = std::min(lane.taken_from, end.first);
  lane.taken_by = log;
  lane.ends.Pop();
  return true;
}

// A renamed transaction topic belongs to the connector whose events its END counts.
void TransactionGate::FindConnector(uint32_t log, const Piece& end) {
  for (const Lane& lane : lanes_) {
    if (lane.events.empty()) continue;
    const Piece& piece = lane.events.front();
    if (piece.mark.id != end.mark.id || connectors_[piece.connector].log) continue;
    // Two connectors of one server have the same ids.
    const std::string& topic = state_.logs[log].topic;
    if (topic.ends_with(kTransactionTopicSuffix) && topic != TransactionTopicOf(lane.topic)) continue;
    connectors_[std::exchange(state_.logs[log].connector, piece.connector)].log.reset();
    connectors_[piece.connector].log = log;
    return;
  }
}

// With several partitions, an earlier END may still be on its way to another.
bool TransactionGate::IsNext(uint32_t log_id, uint32_t lane, HasArrived has_arrived) const {
  const Log& log = logs_[log_id];
  const TransactionState::Log& stored = state_.logs[log_id];
  const auto heads = std::ranges::count_if(log.lanes, [&](uint32_t id) { return !lanes_[id].ends.empty(); });
  if (heads == log.partitions) return true;
  // PostgreSQL's events give the place of the commit before theirs.
  const Piece& end = lanes_[lane].ends.front();
  const Connector& connector = connectors_[stored.connector];
  std::optional<uint64_t> previous;
  if (const Piece* piece = EarliestEvents(stored.connector); piece != nullptr && piece->mark.id == end.mark.id) {
    if (piece->follows_no_commit && stored.ends.order == 0) return true;
    if (!piece->follows_no_commit) previous = piece->mark.order;
  } else if (end.events > 0) {
    return false;
  } else if (const std::vector<CommitMark>& recent = connector.passed_over; !recent.empty()) {
    if (const CommitMark& seen = recent[end.mark.id % recent.size()]; seen.id == end.mark.id) previous = seen.order;
  }
  if (previous == stored.ends.order) return true;
  // A logical message takes such a place too, and has no END.
  const bool lacks_one = previous > stored.ends.order && stored.ends.order != 0 && previous < end.mark.order &&
                         log.latest_us - end.mark.time_us < kMovedOnUs;
  return !lacks_one && has_arrived(lane, end.arrival);
}

const TransactionGate::Piece* TransactionGate::EarliestEvents(uint32_t connector) const {
  const Piece* earliest = nullptr;
  for (const uint32_t id : connectors_[connector].lanes) {
    if (lanes_[id].events.empty()) continue;
    const Piece& piece = lanes_[id].events.front();
    if (piece.connector != connector) continue;
    // The first transaction after a snapshot has only its changes' places, and those may be low.
    if (earliest == nullptr ||
        (piece.follows_no_commit || earliest->follows_no_commit ? piece.mark.time_us < earliest->mark.time_us
                                                                : piece.mark.order < earliest->mark.order))
      earliest = &piece;
  }
  return earliest;
}

bool TransactionGate::IsWhole(uint32_t log, HasArrived has_arrived) {
  Open& open = logs_[log].open;
  if (!connectors_[state_.logs[log].connector].has_events) FindConnector(log, open.end);
  const uint32_t connector = state_.logs[log].connector;
  for (const uint32_t id : connectors_[connector].lanes) {
    Lane& lane = lanes_[id];
    if (lane.taken_from != UINT64_MAX && lane.taken_by != log) continue;
    for (; !lane.events.empty(); lane.events.Pop()) {
      const Piece& piece = lane.events.front();
      if (piece.mark.id != open.end.mark.id || piece.connector != connector) break;
      open.events += piece.events;
      open.pieces.push_back(piece);
      open.reach.emplace_back(id, piece.end);
      lane.taken_from = std::min(lane.taken_from, piece.first);
      lane.taken_by = log;
    }
  }
  const auto resent = resent_.empty() ? resent_.end() : resent_.find(std::pair(connector, open.end.mark.id));
  const bool is_resent = resent != resent_.end();
  const bool has_all_repeats = is_resent && open.end.mark.time_us > unnoted_us_;
  if (!has_all_repeats && open.events < open.end.events) return false;
  // Events of an earlier transaction, whose END is missing.
  const Piece* other = open.pieces.empty() ? nullptr : EarliestEvents(connector);
  if (other != nullptr && open.pieces.front().mark.Covers(other->mark)) return false;
  if (has_all_repeats) return IsWholeAgain(logs_[log], resent->second, has_arrived);
  return !(is_resent || MayHaveRestarted(log)) || has_arrived(open.end.lane, open.end.arrival);
}

bool TransactionGate::MayHaveRestarted(uint32_t log_id) const {
  const Log& log = logs_[log_id];
  const Open& open = log.open;
  if (open.events > open.end.events) return true;
  if (partition_counts_.empty()) return false;
  // Its first BEGIN may not have been noted.
  if (!log.passed_ns || std::ranges::any_of(open.pieces, &Piece::follows_no_commit)) return true;
  if (log.partitions == 1) return false;
  // Its second may lag in another partition, unless there was no time for a restart.
  const auto is_just_before = [&](int64_t stamp_ns) {
    return std::abs(open.end.arrival.stamp_ns - stamp_ns) < kRestartNsMin;
  };
  if (is_just_before(*log.passed_ns)) return false;
  const TransactionState::Begin* begin = log.begun.empty() ? nullptr : &log.begun[open.end.mark.id % log.begun.size()];
  return begin == nullptr || begin->id != open.end.mark.id || !is_just_before(begin->stamp_ns);
}

// An END may count only what was sent since a restart, but all before that was in Kafka by then.
bool TransactionGate::IsWholeAgain(Log& log, const Resent& resent, HasArrived has_arrived) {
  Open& open = log.open;
  const Piece& last = resent.end ? *resent.end : open.end;
  if (HasAllCountedBy(last, open, resent) || (resent.end && HasAllCountedBy(open.end, open, resent)))
    return has_arrived(last.lane, last.arrival);
  // The stamps may be a broker's, or the clock was set back. A connector that has gone on for long has sent it all.
  const auto is_much_later = [&](const Piece& end) {
    return (end.arrival.stamp_ns - last.arrival.stamp_ns) / 1000 >= kMovedOnUs;
  };
  if (!open.later_end || !is_much_later(*open.later_end)) open.later_end = log.latest_end;
  return open.events >= last.events && is_much_later(*open.later_end) &&
         has_arrived(open.later_end->lane, open.later_end->arrival);
}

// Whether all has come that was sent from when the events' numbers last began at 1 until this END.
bool TransactionGate::HasAllCountedBy(const Piece& end, const Open& open, const Resent& resent) {
  const auto is_not_later = [&](int64_t stamp_ns) { return stamp_ns - kRestartNsMin < end.arrival.stamp_ns; };
  int64_t begin_ns = 0;
  for (const int64_t stamp_ns : resent.begins_ns) {
    if (is_not_later(stamp_ns)) begin_ns = std::max(begin_ns, stamp_ns);
  }
  std::vector<Piece> pieces = open.pieces;
  for (const Repeat& repeat : resent.repeats) pieces.push_back(repeat.piece);
  const bool has_stamps = end.arrival.stamp_ns > 0 && std::ranges::all_of(pieces, &Piece::HasSendersStamp);
  std::erase_if(pieces, [&](const Piece& piece) {
    return has_stamps && (piece.arrival.stamp_ns <= begin_ns - kRestartNsMin || !is_not_later(piece.arrival.stamp_ns));
  });
  int64_t since_ns = INT64_MIN;
  for (const Piece& piece : pieces) {
    if (piece.first_order == 1) since_ns = std::max(since_ns, piece.first_sent_ns);
  }
  std::erase_if(pieces, [&](const Piece& piece) { return piece.last_sent_ns < since_ns; });
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return std::pair(piece.lane, piece.first); });
  uint64_t events = 0;
  const Piece* counted = nullptr;
  for (const Piece& piece : pieces) {
    // A restart that kept the numbers repeats some.
    if (has_stamps && counted != nullptr && counted->lane == piece.lane && piece.first_order <= counted->last_order)
      continue;
    events += piece.events;
    counted = &piece;
  }
  // Without stamps, repeats cannot be told from the events that they repeat.
  return events >= end.events && (has_stamps || open.events >= end.events);
}

size_t TransactionGate::Close(uint32_t log_id, bool is_whole) {
  Log& log = logs_[log_id];
  Open& open = log.open;
  TransactionState::Log& stored = state_.logs[log_id];
  const bool is_resent = !resent_.empty() && resent_.erase(std::pair(stored.connector, open.end.mark.id)) > 0;
  if (!open.pieces.empty()) state_.connectors[stored.connector].events.MoveTo(open.pieces.front().mark);
  // A restored source gives out its ids again.
  if (open.end.mark.order < stored.ends.order) stored.applied = {};
  stored.ends.MoveTo(open.end.mark);
  if (is_whole && open.end.mark.id <= UINT32_MAX) stored.applied.Add(static_cast<uint32_t>(open.end.mark.id));
  for (const auto& [id, end] : open.reach) lanes_[id].taken_from = UINT64_MAX;
  for (const auto& [id, end] : open.reach) {
    DropPassed(lanes_[id]);
    // With new numbers, an event that shares its place in the log may have passed for a repeat.
    lanes_[id].due = std::max(lanes_[id].due, is_resent ? free(id) : end);
  }
  if (++closed_ % kPruneEvery == 0) {
    absl::erase_if(resent_, [&](const auto& entry) {
      return entry.first.first == stored.connector && entry.second.time_us + kCommitSkewUsMax < stored.ends.time_us;
    });
  }
  has_changed_ = true;
  log.passed_ns = open.end.arrival.stamp_ns;
  open.later_end.reset();
  open.pieces.clear();
  open.reach.clear();
  return std::exchange(open.events, 0) + 1;
}

std::optional<TransactionGate::Awaited> TransactionGate::awaited() const {
  std::optional<Awaited> oldest;
  const auto offer = [&](const Piece& piece, const std::string& lack, const std::string& hint) {
    if (oldest && oldest->time_us / 1000 <= piece.mark.time_us / 1000) return;
    oldest = {piece.mark.id, piece.mark.time_us,
              MakeError(sqlstate::kWrongState, "source transaction {} is held back: {}", piece.mark.id, lack)
                  .WithHint(fmt::format("{}; {}", hint, kWayOut))};
  };
  const std::string check_connector = "check that the connector runs, since it sends the rest when it restarts";
  const std::string check_topics =
      check_connector +
      ", that --topics has every table's topic, and that no transform drops events or mixes two "
      "connectors' in one topic";
  for (uint32_t id = 0; id < logs_.size(); ++id) {
    const Open& open = logs_[id].open;
    if (!open.reach.empty() && open.events < open.end.events) {
      offer(open.end, fmt::format("only {} of its {} events have come", open.events, open.end.events), check_topics);
    } else if (!open.reach.empty() && resent_.contains(std::pair(state_.logs[id].connector, open.end.mark.id))) {
      offer(open.end, "the connector has begun to send it again, and has not finished", check_connector);
    }
    for (const uint32_t lane : logs_[id].lanes) {
      if (lanes_[lane].ends.empty()) continue;
      offer(lanes_[lane].ends.front(), "its events, or the END record of the one before it, have not come",
            check_topics);
    }
  }
  for (uint32_t id = 0; id < connectors_.size(); ++id) {
    const Piece* piece = EarliestEvents(id);
    if (piece == nullptr) continue;
    const std::optional<uint32_t> log = connectors_[id].log;
    const std::string topic =
        log ? state_.logs[*log].topic : state_.connectors[id].name + std::string(kTransactionTopicSuffix);
    if (log ? partition_counts_.empty() || logs_[*log].partitions > 0 : partition_counts_.contains(topic)) {
      offer(*piece, fmt::format("its END record has not come in topic {}", topic), check_connector);
    } else {
      offer(*piece, fmt::format("its END record is in the transaction topic {}, which is not being read", topic),
            "add that topic to --topics or to the capture, under its new name if it was renamed, and check that it "
            "exists and that this user may read it");
    }
  }
  return oldest;
}

}  // namespace viewkeeper
