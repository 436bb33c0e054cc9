#include "service/ingest/merger.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "service/cdc/position.h"
#include "service/ingest/commit_order.h"
#include "views/base/bytes.h"

namespace viewkeeper {
namespace {

// Releasing this many at once, partition by partition, is cheaper than following each transaction across them.
constexpr size_t kChosenRecordsMax = 2048;
constexpr std::chrono::milliseconds kWatchPeriod{100};

// A held record = HeldRecord | a BEGIN's Begin | for each change: HeldChange | sized key | sized group | sized row
struct HeldRecord {
  int64_t offset = 0;
  uint64_t hash = 0;
  int64_t source_time_us = 0;
  Decoded::Kind kind = Decoded::Kind::kControl;
  bool is_heartbeat = false;
  bool null_as_default = false;
  bool has_turn = false;
  bool is_begin = false;
};

struct HeldChange {
  ChangeHeader header;
  uint32_t table = 0;
  bool has_placeholder = false;
};

template <typename T>
void AppendPlain(const T& item, std::string& out) {
  static_assert(std::is_trivially_copyable_v<T>);
  out.append(reinterpret_cast<const char*>(&item), sizeof item);
}

template <typename T>
T ReadPlain(ByteReader& reader) {
  T item;
  std::memcpy(&item, reader.Take(sizeof item).data(), sizeof item);
  return item;
}

TransactionState StateOf(const StoreStatus& stored) {
  TransactionState state = TransactionState::Unpacked(stored.transactions);
  if (!state.is_off) return state;
  for (const PartitionProgress& partition : stored.partitions)
    state.loose_us = std::max(state.loose_us, partition.source_time_us);
  return state;
}

}  // namespace

Merger::Merger(Sequencer& sequencer, std::span<const TableLayout> tables, const StoreStatus& stored,
               const MergeOptions& options, bool keeps_order)
    : sequencer_(sequencer),
      options_(options),
      keeps_order_(keeps_order),
      waits_for_transactions_(!options.allows_partial_transactions),
      is_engaged_(keeps_order),
      spool_(options.spool_folder, options.memory_bytes_max),
      gate_(spool_, StateOf(stored)),
      incoming_(tables),
      owes_off_(options.allows_partial_transactions) {
  // A snapshot that comes first may end the wait for a transaction.
  is_engaged_ |= waits_for_transactions_ && gate_.has_passed_any();
}

bool Merger::HasRead(const Record& record) {
  return record.offset != kNoOffset && record.offset < LaneOf(record.topic, record.partition).read_to;
}

ChangeBatch& Merger::EmptiedBatch() {
  incoming_.KeepChanges(0);
  return incoming_;
}

void Merger::Hold(const Record& record, const Decoded& decoded) {
  Lane& lane = LaneOf(record.topic, record.partition);
  // A capture that starts in the middle of a partition may start in the middle of a transaction.
  if (lane.read_to < 0 && record.offset > 0 && sequencer_.Find(record.topic, record.partition) == nullptr)
    gate_.Loosen(decoded.source_time_us);
  const bool has_turn = !incoming_.changes().empty() && (decoded.kind == Decoded::Kind::kChange ||
                                                         decoded.transaction.kind == TransactionNote::Kind::kNone);
  const TransactionNote& note = decoded.transaction;
  const bool is_begin = waits_for_transactions_ && note.kind == TransactionNote::Kind::kBegin;
  const int64_t stamp_ns = SentTimeOf(record);
  bytes_.clear();
  AppendPlain(HeldRecord{record.offset, HashRecord(record), decoded.source_time_us, decoded.kind, decoded.is_heartbeat,
                         decoded.null_as_default, has_turn, is_begin},
              bytes_);
  if (is_begin) AppendPlain(TransactionState::Begin{note.id, note.time_us, stamp_ns}, bytes_);
  for (const ChangeBatch::Change& change : incoming_.changes()) {
    AppendPlain(HeldChange{change.header, change.table, change.has_placeholder}, bytes_);
    for (const std::string_view part : {change.key, change.group, change.row}) AppendSized(part, bytes_);
  }
  if (waits_for_transactions_) {
    gate_.Note(lane.id, {record.offset, stamp_ns}, decoded, incoming_);
  } else {
    gate_.NoteFree(lane.id);
  }
  lane.read_to = std::max(lane.read_to, record.offset + 1);
  const bool was_empty = lane.held.empty();
  lane.held.Push(bytes_);
  if (was_empty) NoteFirst(lane);
}

void Merger::NoteReached(const OffsetReached& reached) {
  Lane& lane = LaneOf(reached.topic, reached.partition);
  lane.read_to = std::max(lane.read_to, reached.offset);
  lane.owes_reached = true;
}

void Merger::NoteSurvey(const Survey& survey) {
  has_survey_ = true;
  for (Lane& lane : lanes_) lane.known_end = -1;
  std::map<std::string, uint32_t, std::less<>> partition_counts;
  for (const PartitionRange& range : survey.ranges) {
    const bool is_new = sequencer_.Find(range.topic, range.partition) == nullptr;
    // What Kafka has dropped may be part of any transaction so far.
    if (is_new && range.start > 0) gate_.Loosen(survey.time_us);
    Lane& lane = LaneOf(range.topic, range.partition);
    if (is_new) lane.read_to = std::max(lane.read_to, range.start);
    lane.known_end = range.end;
    ++partition_counts[range.topic];
  }
  gate_.SetPartitionCounts(std::move(partition_counts));
  const bool finishes = round_ && round_->ticket && survey.ticket >= *round_->ticket;
  for (Lane& lane : lanes_) {
    if (finishes) lane.fence = lane.next_fence;
    if (finishes || lane.known_end < 0) lane.round_end = lane.known_end;
  }
  if (finishes) round_.reset();
}

void Merger::Tend(Clock::time_point now) {
  if (input_ended_ || (has_survey_ && now >= next_watch_)) WatchForHoldup(now);
  if (!has_survey_) return;
  for (Lane& lane : lanes_) {
    wants_round_ |= lane.first && lane.released < gate_.free(lane.id) && lane.read_to > lane.fence;
    if (lane.held.empty() && std::exchange(lane.owes_reached, false))
      sequencer_.NoteReached({std::string(lane.place.topic), lane.place.partition, lane.read_to});
  }
  if (std::exchange(wants_round_, false) && !round_) {
    for (Lane& lane : lanes_) lane.next_fence = std::max(lane.read_to, lane.known_end);
    round_ = {.ask_at = now + options_.wait};
  }
  if (round_ && !round_->ticket && now >= round_->ask_at) round_->ticket = sequencer_.RequestSurvey();
}

void Merger::WatchForHoldup(Clock::time_point now) {
  next_watch_ = now + kWatchPeriod;
  std::optional<TransactionGate::Awaited> awaited = gate_.awaited();
  if (const auto id = awaited ? std::optional(awaited->id) : std::nullopt; std::exchange(awaited_, id) != id) {
    awaited_since_ = now;
    holdup_.reset();
  }
  if (!awaited || has_chosen()) return;
  const auto is_read = [](const Lane& lane) { return lane.read_to >= lane.known_end; };
  if (!input_ended_ && !holdup_ &&
      (now - awaited_since_ < options_.holdup_delay || !std::ranges::all_of(lanes_, is_read)))
    return;
  holdup_ = awaited->cause;
  if (gate_.Excuse(*awaited)) holdup_.reset();
}

bool Merger::Choose() {
  if (keeps_order_) {
    ChooseInOrder();
  } else {
    Advance(kChosenRecordsMax, INT64_MAX);
    for (Lane& lane : lanes_) ChooseUpTo(lane, gate_.free(lane.id));
  }
  return has_chosen();
}

void Merger::ChooseUpTo(Lane& lane, uint64_t records) {
  if (records <= lane.released) return;
  lane.chosen_to = records;
  chosen_.push_back(&lane);
}

void Merger::ChooseInOrder() {
  // A transaction may wait for nothing but what is now free to go.
  gate_.DropPassed();
  Lane* earliest = nullptr;
  for (Lane& lane : lanes_) {
    if (lane.released >= gate_.free(lane.id)) continue;
    if (!lane.first) return ChooseUpTo(lane, lane.released + 1);
    if (earliest == nullptr || ComesAfter(*earliest, lane)) earliest = &lane;
  }
  // Any later line of a capture may be an earlier change.
  if (!has_survey_ && !input_ended_) return;
  Advance(1, earliest != nullptr ? earliest->first->position.time_us / 1000 * 1000 : INT64_MAX);
  for (Lane& lane : lanes_) ChooseUpTo(lane, gate_.due(lane.id));
  if (has_chosen() || earliest == nullptr || !HasArrived(*earliest, earliest->first_offset)) return;
  released_ = earliest->first->position;
  ChooseUpTo(*earliest, earliest->released + 1);
}

void Merger::Advance(size_t records_max, int64_t before_us) {
  gate_.Advance(records_max, before_us, [&](uint32_t lane, const TransactionGate::Arrival& record) {
    // The gate takes a partition that holds only other records to be still unread.
    const auto is_past = [&](const Lane& other) {
      return other.read_to >= other.round_end || gate_.IsReadPast(other.id, record);
    };
    return HasArrived(lanes_[lane], record.offset) && (input_ended_ || std::ranges::all_of(lanes_, is_past));
  });
}

bool Merger::HasArrived(const Lane& lane, int64_t offset) {
  if (input_ended_) return true;
  if (!has_survey_) return false;
  wants_round_ |= offset >= lane.fence;
  const auto is_awaited = [](const Lane& other) { return other.held.empty() && other.read_to < other.round_end; };
  return offset < lane.fence && std::ranges::none_of(lanes_, is_awaited);
}

Merger::Released Merger::Release(ChangeBatch& batch) {
  Lane& lane = *chosen_.back();
  ByteReader reader(lane.held.front());
  const auto held = ReadPlain<HeldRecord>(reader);
  if (held.is_begin) gate_.NoteReleased(lane.id, ReadPlain<TransactionState::Begin>(reader));
  while (!reader.done()) {
    auto [header, table, has_placeholder] = ReadPlain<HeldChange>(reader);
    const Origin& origin = incoming_.origins()[header.origin];
    header.origin = batch.AddOrigin(origin.topic, origin.partition, origin.connector, origin.run);
    batch.AddEncoded({header, table, has_placeholder, reader.Sized(), reader.Sized(), reader.Sized()});
  }
  lane.held.Pop();
  NoteFirst(lane);
  if (++lane.released == lane.chosen_to) chosen_.pop_back();
  lane.place.offset = held.offset;
  return {lane.place, {held.kind, held.source_time_us, held.is_heartbeat, held.null_as_default}, held.hash};
}

bool Merger::splits_transaction() const {
  return std::ranges::any_of(chosen_, [&](const Lane* lane) { return lane->released < gate_.due(lane->id); });
}

bool Merger::holds_more_of_transaction() const {
  return released_ && std::ranges::any_of(lanes_, [&](const Lane& lane) {
           return lane.first && IsOneTransaction(lane.first->position, *released_);
         });
}

std::optional<std::string> Merger::TakeState() {
  if (!waits_for_transactions_)
    return std::exchange(owes_off_, false) ? std::optional(TransactionState{.is_off = true}.Packed()) : std::nullopt;
  return splits_transaction() ? std::nullopt : gate_.TakeState();
}

Merger::Lane& Merger::LaneOf(std::string_view topic, int32_t partition) {
  if (latest_ != nullptr && latest_->place.partition == partition && latest_->place.topic == topic) return *latest_;
  auto entry = lanes_by_name_.find(std::pair(topic, partition));
  if (entry == lanes_by_name_.end()) {
    entry =
        lanes_by_name_.emplace(std::pair(topic, partition), &lanes_.emplace_back(spool_, gate_.AddLane(topic))).first;
    entry->second->place = {.topic = entry->first.first, .partition = partition};
  }
  return *(latest_ = entry->second);
}

void Merger::Engage() {
  is_engaged_ = true;
  for (Lane& lane : lanes_)
    lane.read_to = std::max(lane.read_to, sequencer_.ReadTo(lane.place.topic, lane.place.partition));
}

void Merger::NoteFirst(Lane& lane) const {
  if (!keeps_order_) return;
  lane.first.reset();
  if (lane.held.empty()) return;
  ByteReader reader(lane.held.front());
  const auto held = ReadPlain<HeldRecord>(reader);
  lane.first_offset = held.offset;
  if (held.has_turn) lane.first = ReadPlain<HeldChange>(reader).header;
}

bool Merger::ComesAfter(const Lane& lane, const Lane& other) const {
  const std::span<const Origin> origins = incoming_.origins();
  return CommitsAfter(*lane.first, *other.first,
                      origins[lane.first->origin].connector == origins[other.first->origin].connector &&
                          lane.first->log == other.first->log);
}

}  // namespace viewkeeper
