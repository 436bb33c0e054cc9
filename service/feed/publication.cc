#include "service/feed/publication.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <map>
#include <thread>

#include "service/metrics/log.h"
#include "views/maintain/feed_exchange.h"
#include "views/value/binary_text.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

constexpr size_t kBatchBytes = size_t{1} << 20;
constexpr size_t kRecordOverheadBytes = 256;
constexpr size_t kVanishedBytesMax = size_t{4} << 20;
constexpr std::chrono::milliseconds kWaitPeriod{100};
// An open snapshot keeps the store from giving back space, so it does not sit out an outage.
constexpr std::chrono::seconds kSnapshotPatience{30};

size_t BytesOf(const KeyedRecord& record) {
  return record.key.size() + (record.value ? record.value->size() : 0) + record.label.size() + kRecordOverheadBytes;
}

}  // namespace

Publication::Publication(const Engine& engine, std::string view, std::string topic, TopicWriter& writer,
                         PublishActivity& activity, OnWait on_wait, std::stop_token stop)
    : engine_(engine),
      view_(std::move(view)),
      topic_(std::move(topic)),
      writer_(writer),
      activity_(activity),
      on_wait_(std::move(on_wait)),
      stop_(std::move(stop)) {}

FeedReader Publication::Read() const {
  FeedReader reader = FeedReader::OpenByName(engine_.Read(), view_).OrThrow();
  // The version that has one may still be being built.
  if (!reader.view().key) Throw(sqlstate::kWrongState, "the view has no key yet");
  return reader;
}

bool Publication::Step() {
  if (!published_) Begin();
  FeedId next = published_.value();
  bool is_level = false;
  {
    FeedReader reader = Read();
    if (!reader.Check(next).ok()) {
      published_.reset();
      return false;
    }
    const auto send = [&](const FeedId& id, const ViewChange& change) {
      next = id;
      const KeyedRecord last =
          RecordOf(reader, change.after.empty() ? change.before : change.after, !change.after.empty());
      // Equal keys may be spelled differently, as 1.0 and 1.00 are, and Kafka compares bytes.
      if (!change.before.empty() && !change.after.empty()) {
        if (const KeyedRecord old = RecordOf(reader, change.before, false); old.key != last.key) Send(old);
      }
      Send(last);
      return unflushed_bytes_ < kBatchBytes;
    };
    reader.ReadChanges(next, send).OrThrow();
    is_level = next == reader.end();
  }
  if (next == published_) return true;
  Flush(false);
  Advance(next);
  return is_level;
}

void Publication::Advance(const FeedId& id) {
  published_ = id;
  engine_.feed_exchange().LeaveBookmark(bookmark_name_, fmt::format("{} {}", id.ToString(), records_));
}

void Publication::Begin() {
  const std::string name = AwaitWholeStore().view().name;
  label_prefix_ = name + "/";
  bookmark_name_ = label_prefix_ + topic_;
  const std::vector<PartitionRange> ranges = writer_.Ranges().OrThrow();
  records_ = 0;
  for (const PartitionRange& range : ranges) records_ += range.end;

  const std::pair<std::string, std::string> bookmark = absl::StrSplit(Read().Bookmark(bookmark_name_), ' ');
  const std::optional<FeedId> id = FeedId::Parse(bookmark.first);
  int64_t records = 0;
  std::string_view why = "it has not been published from this data folder";
  if (id && absl::SimpleAtoi(bookmark.second, &records)) {
    if (records <= records_ && Read().Check(*id).ok()) {
      published_ = id;
      return;
    }
    why = records > records_ ? "the topic has lost records" : "the feed no longer has all that is unpublished";
  }
  Log(LogLevel::kInfo, "publishing all of view {} to topic {}: {}", name, topic_, why);
  ++activity_.restarts;
  StartOver(ranges);
}

// Rows that are merely not loaded yet must not be taken for vanished.
FeedReader Publication::AwaitWholeStore() {
  for (const Clock::time_point since = Clock::now();;) {
    FeedReader reader = Read();
    const StoreStatus status = reader.ReadStatus().OrThrow();
    const std::optional<Error>& incomplete = status.incomplete;
    if (reader.end() && !incomplete && !status.is_restored) return reader;
    WaitForStore(since, reader.end() && incomplete
                            ? *incomplete
                            : MakeError(sqlstate::kWrongState, "the store has not caught up yet"));
  }
}

void Publication::StartOver(const std::vector<PartitionRange>& ranges) {
  // Or after a crash, a topic that has partly filled again would pass for the one that the old bookmark is of.
  engine_.feed_exchange().LeaveBookmark(bookmark_name_, "");
  for (const Clock::time_point since = Clock::now(); !Read().Bookmark(bookmark_name_).empty();) {
    WaitForStore(since, MakeError(sqlstate::kWrongState, "the store commits nothing"));
  }
  FeedReader snapshot = AwaitWholeStore();
  RemoveVanished(snapshot, ranges);
  for (FeedReader::RowCursor cursor; !cursor.is_done;) {
    snapshot.ReadRows(cursor, [&](RowView row) { return Send(RecordOf(snapshot, row, true)); }).OrThrow();
    if (unflushed_bytes_ >= kBatchBytes) Flush(true);
  }
  Flush(true);
  Advance(snapshot.end().value());
}

void Publication::RemoveVanished(FeedReader& snapshot, const std::vector<PartitionRange>& ranges) {
  // Held for a while, since the topic may go on to show that it has the tombstone already.
  std::map<std::pair<std::optional<int32_t>, std::string>, KeyedRecord> vanished;
  size_t bytes = 0;
  const auto send_tombstones = [&] {
    for (const auto& [place, tombstone] : std::exchange(vanished, {})) Send(tombstone);
    bytes = 0;
    Flush(true);
  };
  Clock::time_point last_read = Clock::now();
  const auto check = [&](KeyedRecord record) {
    CheckStop();
    if (record.label.starts_with(label_prefix_)) {
      bool is_settled = !std::exchange(record.value, std::nullopt);
      const auto compare = [&](RowView row) { is_settled |= RecordOf(snapshot, row, false).key == record.key; };
      const Result<std::string> key = Catch([&] { return DecodeHex(record.label.substr(label_prefix_.size())); });
      if (key.ok()) snapshot.ReadRow(*key, compare).OrThrow();
      const std::pair place(record.partition, record.key);
      if (is_settled) {
        vanished.erase(place);
      } else if (vanished.try_emplace(place, record).second) {
        bytes += 2 * BytesOf(record);
        if (bytes > kVanishedBytesMax) send_tombstones();
      }
    }
    last_read = Clock::now();
  };
  writer_.ReadBack(ranges, check, [&] { WaitForKafka(last_read, true); }).OrThrow();
  send_tombstones();
}

KeyedRecord Publication::RecordOf(const FeedReader& reader, RowView row, bool is_present) const {
  KeyedRecord record{.label = label_prefix_ + absl::BytesToHexString(StoredKeyOf(reader.view(), row))};
  AppendJsonKey(reader.view(), row, reader.conventions(), record.key);
  if (is_present) AppendJsonRow(reader.view().columns, row, reader.conventions(), record.value.emplace());
  return record;
}

size_t Publication::Send(const KeyedRecord& record) {
  writer_.Send(record).OrThrow();
  ++records_;
  ++unflushed_records_;
  unflushed_bytes_ += BytesOf(record);
  return BytesOf(record);
}

void Publication::Flush(bool holds_snapshot) {
  CheckStop();
  for (const Clock::time_point since = Clock::now(); !writer_.Flush(kWaitPeriod).OrThrow();)
    WaitForKafka(since, holds_snapshot);
  activity_.records += std::exchange(unflushed_records_, 0);
  unflushed_bytes_ = 0;
}

void Publication::WaitForKafka(Clock::time_point since, bool holds_snapshot) const {
  CheckStop();
  const Error why =
      MakeError(sqlstate::kIo, "Kafka does not answer").WithHint("check the brokers, and the topic's replicas");
  if (holds_snapshot && Clock::now() - since > kSnapshotPatience) Throw(why);
  on_wait_(why, Clock::now() - since);
}

void Publication::WaitForStore(Clock::time_point since, const Error& why) const {
  CheckStop();
  on_wait_(why, Clock::now() - since);
  std::this_thread::sleep_for(kWaitPeriod);
}

void Publication::CheckStop() const {
  if (stop_.stop_requested()) Throw(sqlstate::kWrongState, "stopped");
}

}  // namespace viewkeeper
