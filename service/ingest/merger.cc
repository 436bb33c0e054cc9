#include "service/ingest/merger.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <type_traits>

#include "views/base/bytes.h"

namespace viewkeeper {
namespace {

using Op = ChangeHeader::Op;

// A transaction takes its time just before its place in the log, so neighbours' times may be the other way round.
constexpr int64_t kCommitSkewUsMax = 1'000'000;

// A held record = HeldRecord | for each change: HeldChange | sized key | sized group | sized row
struct HeldRecord {
  int64_t offset = 0;
  uint64_t hash = 0;
  Decoded decoded;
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

bool IsSnapshot(const ChangeHeader& header) {
  return header.op == Op::kSnapshot || header.op == Op::kIncrementalSnapshot;
}

bool IsOneTransaction(const SourcePosition& left, const SourcePosition& right) {
  return left.transaction == right.transaction && left.time_us == right.time_us;
}

// A snapshot row has no commit, so it goes where it was sent. But either clock may be set back, and a restore sets back
// the log, so two of the three decide.
bool WasSentAfter(const ChangeHeader& change, const ChangeHeader& other, bool share_log) {
  const auto vote = [](auto left, auto right) {
    return static_cast<int>(left > right) - static_cast<int>(left < right);
  };
  const int votes = vote(change.sent_ns, other.sent_ns) + vote(change.position.time_us, other.position.time_us) +
                    (share_log ? vote(change.position.commit_order, other.position.commit_order) : 0);
  if (votes != 0) return votes > 0;
  return std::pair(change.sent_ns, !IsSnapshot(change)) > std::pair(other.sent_ns, !IsSnapshot(other));
}

bool CommitsAfter(const ChangeHeader& change, const ChangeHeader& other, bool share_log) {
  const SourcePosition& mine = change.position;
  const SourcePosition& theirs = other.position;
  if (IsSnapshot(change) || IsSnapshot(other)) return WasSentAfter(change, other, share_log);
  if (share_log && IsOneTransaction(mine, theirs))
    return std::pair(mine.change_order, change.op != Op::kDelete) >
           std::pair(theirs.change_order, other.op != Op::kDelete);
  if (!share_log || change.follows_no_commit || other.follows_no_commit || mine.commit_order == theirs.commit_order)
    return std::pair(mine.time_us, change.sent_ns) > std::pair(theirs.time_us, other.sent_ns);
  const bool by_log = mine.commit_order > theirs.commit_order;
  if (by_log == (mine.time_us > theirs.time_us) || std::abs(mine.time_us - theirs.time_us) <= kCommitSkewUsMax)
    return by_log;
  // The source was restored, or its clock was set back.
  return change.sent_ns > other.sent_ns;
}

uint32_t Renumber(const Origin& origin, ChangeBatch& batch) {
  return batch.AddOrigin(origin.topic, origin.partition, origin.connector, origin.run);
}

}  // namespace

bool Merger::HasRead(const Record& record) {
  return record.offset != kNoOffset && record.offset < LaneOf(record.topic, record.partition).read_to;
}

void Merger::Hold(const Record& record, const Decoded& decoded, const ChangeBatch& changes) {
  bytes_.clear();
  AppendPlain(HeldRecord{record.offset, HashRecord(record), decoded}, bytes_);
  for (const ChangeBatch::Change& change : changes.changes()) {
    HeldChange held{change.header, change.table, change.has_placeholder};
    held.header.origin = Renumber(changes.origins()[change.header.origin], origins_);
    AppendPlain(held, bytes_);
    for (const std::string_view part : {change.key, change.group, change.row}) AppendSized(part, bytes_);
  }
  Lane& lane = LaneOf(record.topic, record.partition);
  lane.read_to = std::max(lane.read_to, record.offset + 1);
  const bool was_empty = lane.held.empty();
  lane.held.Push(bytes_);
  if (was_empty) Enter(lane);
}

void Merger::NoteReached(const OffsetReached& reached) {
  Lane& lane = LaneOf(reached.topic, reached.partition);
  lane.read_to = std::max(lane.read_to, reached.offset);
  lane.owes_reached = true;
}

void Merger::NoteSurvey(const Survey& survey) {
  has_survey_ = true;
  for (auto& [name, lane] : lanes_) lane.known_end = -1;
  for (const PartitionRange& range : survey.ranges) LaneOf(range.topic, range.partition).known_end = range.end;
  const bool finishes = round_ && round_->ticket && survey.ticket >= *round_->ticket;
  for (auto& [name, lane] : lanes_) {
    if (finishes) lane.fence = lane.next_fence;
    if (finishes || lane.known_end < 0) lane.round_end = lane.known_end;
  }
  if (finishes) round_.reset();
}

void Merger::Tend(Clock::time_point now) {
  if (!has_survey_) return;
  awaits_lane_ = false;
  bool needs_round = false;
  for (auto& [name, lane] : lanes_) {
    awaits_lane_ |= lane.is_awaited();
    needs_round |= !lane.held.empty() && lane.read_to > lane.fence;
    if (lane.held.empty() && std::exchange(lane.owes_reached, false))
      sequencer_.NoteReached({name.first, name.second, lane.read_to});
  }
  if (!round_ && needs_round) {
    for (auto& [name, lane] : lanes_) lane.next_fence = std::max(lane.read_to, lane.known_end);
    round_ = {.ask_at = now + wait_};
  }
  if (round_ && !round_->ticket && now >= round_->ask_at) round_->ticket = sequencer_.RequestSurvey();
}

std::optional<Merger::Released> Merger::Release(ChangeBatch& batch) {
  if (heap_.empty()) return std::nullopt;
  Lane& lane = *heap_.front();
  ByteReader reader(lane.held.front());
  const auto held = ReadPlain<HeldRecord>(reader);
  if (lane.first) {
    if (!input_ended_ && (!has_survey_ || awaits_lane_ || held.offset >= lane.fence)) return std::nullopt;
    released_ = lane.first->position;
  }
  while (!reader.done()) {
    auto [header, table, has_placeholder] = ReadPlain<HeldChange>(reader);
    header.origin = Renumber(origins_.origins()[header.origin], batch);
    batch.AddEncoded({header, table, has_placeholder, reader.Sized(), reader.Sized(), reader.Sized()});
  }
  std::ranges::pop_heap(heap_, std::bind_front(&Merger::ComesAfter, this));
  heap_.pop_back();
  lane.held.Pop();
  if (!lane.held.empty()) Enter(lane);
  awaits_lane_ |= lane.is_awaited();
  lane.place.offset = held.offset;
  return Released{lane.place, held.decoded, held.hash};
}

bool Merger::splits_transaction() const {
  if (heap_.empty() || !released_) return false;
  const std::optional<ChangeHeader>& next = heap_.front()->first;
  return next && IsOneTransaction(next->position, *released_);
}

Merger::Lane& Merger::LaneOf(std::string_view topic, int32_t partition) {
  if (latest_ == nullptr || latest_->place.partition != partition || latest_->place.topic != topic) {
    const auto entry = lanes_.try_emplace({std::string(topic), partition}, spool_).first;
    latest_ = &entry->second;
    latest_->place = {.topic = entry->first.first, .partition = partition};
  }
  return *latest_;
}

void Merger::Enter(Lane& lane) {
  ByteReader reader(lane.held.front().substr(sizeof(HeldRecord)));
  lane.first = reader.done() ? std::nullopt : std::optional(ReadPlain<HeldChange>(reader).header);
  heap_.push_back(&lane);
  std::ranges::push_heap(heap_, std::bind_front(&Merger::ComesAfter, this));
}

// A record without changes has no place in the order, and goes at once.
bool Merger::ComesAfter(const Lane* lane, const Lane* other) const {
  if (!lane->first || !other->first) return lane->first.has_value();
  const std::span<const Origin> origins = origins_.origins();
  return CommitsAfter(*lane->first, *other->first,
                      origins[lane->first->origin].connector == origins[other->first->origin].connector);
}

}  // namespace viewkeeper
