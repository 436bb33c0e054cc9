#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "service/kafka/topic_writer.h"
#include "service/metrics/publish_activity.h"
#include "views/engine/engine.h"
#include "views/engine/feed_reader.h"

namespace viewkeeper {

// One attempt at keeping a topic equal to a view, from the stored bookmark on. After a fault, make another.
//
// Without a bookmark that the feed and the topic both still honour, it starts over from one commit: a tombstone for
// each key that the topic has and the view lacks, then the view's rows. So the feed need never wait for it.
class Publication {
 public:
  // Is told why nothing moves, and for how long it has not, ten times a second. It may throw a Failure.
  using OnWait = std::function<void(const Error& why, std::chrono::steady_clock::duration length)>;

  Publication(const Engine& engine, std::string view, std::string topic, TopicWriter& writer, PublishActivity& activity,
              OnWait on_wait, std::stop_token stop);

  // Publishes a batch, and says whether the topic then holds all that was committed before the call. Throws a Failure,
  // also when a stop cuts it short.
  bool Step();

 private:
  using Clock = std::chrono::steady_clock;

  FeedReader Read() const;
  void Begin();
  void Advance(const FeedId& id);
  FeedReader AwaitWholeStore();
  void StartOver(const std::vector<PartitionRange>& ranges);
  void RemoveVanished(FeedReader& snapshot, const std::vector<PartitionRange>& ranges);
  KeyedRecord RecordOf(const FeedReader& reader, RowView row, bool is_present) const;
  size_t Send(const KeyedRecord& record);
  void Flush(bool holds_snapshot);
  void WaitForKafka(Clock::time_point since, bool holds_snapshot) const;
  void WaitForStore(Clock::time_point since, const Error& why) const;
  void CheckStop() const;

  const Engine& engine_;
  const std::string view_;
  const std::string topic_;
  TopicWriter& writer_;
  PublishActivity& activity_;
  const OnWait on_wait_;
  const std::stop_token stop_;
  std::string label_prefix_;
  std::string bookmark_name_;
  std::optional<FeedId> published_;
  // The sum of the partitions' ends is at least this, unless the topic was made anew.
  int64_t records_ = 0;
  size_t unflushed_records_ = 0;
  size_t unflushed_bytes_ = 0;
};

}  // namespace viewkeeper
