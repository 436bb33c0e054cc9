#pragma once

#include <deque>
#include <functional>
#include <map>
#include <random>

#include "service/ingest/sequencer.h"

namespace viewkeeper {

using Random = std::mt19937;

inline int Below(Random& random, size_t limit) { return static_cast<int>(random() % limit); }

struct Sent {
  PartitionName partition;
  std::string json;
  int64_t timestamp_ms = 0;
};

// Fills while it is read, and hands its partitions over in any order and in batches of any size.
class FakeKafka final : public RecordSource {
 public:
  // `sent` outlives it, and may grow between connections.
  FakeKafka(Random& random, const std::deque<Sent>& sent, const std::map<std::string, int32_t>& partition_counts)
      : random_(random), sent_(sent), batch_max_(1 + Below(random, 60)) {
    for (const auto& [topic, count] : partition_counts) {
      for (int32_t partition = 0; partition < count; ++partition) logs_[{topic, partition}] = {};
    }
  }

  void Produce(size_t count) {
    for (; count > 0 && !is_full(); --count, ++produced_)
      logs_[sent_[produced_].partition].push_back(&sent_[produced_]);
  }
  bool is_full() const { return produced_ == sent_.size(); }

  // The connection breaks after so many polls.
  void Connect(int polls) {
    polls_left_ = polls;
    next_.clear();
    ticket_ = 0;
  }

  Delivery Poll(const Sequencer& sequencer, bool /*may_wait*/) override {
    if (polls_left_-- == 0 || (breaks && breaks())) return {.fault = MakeError(sqlstate::kIo, "broken")};
    Delivery delivery{.has_more = Below(random_, 3) != 0};
    if (sequencer.survey_request().ticket > ticket_ && (ticket_ == 0 || Below(random_, 4) == 0)) {
      delivery.survey = {.ticket = ticket_ = sequencer.survey_request().ticket};
      for (const auto& [name, log] : logs_)
        delivery.survey->ranges.push_back({name.topic, name.partition, 0, std::ssize(log)});
    }
    Produce(Below(random_, 3));
    const auto& [name, log] = *std::next(logs_.begin(), Below(random_, logs_.size()));
    const PartitionProgress* stored = sequencer.Find(name.topic, name.partition);
    int64_t& next = next_.try_emplace(name, stored != nullptr ? stored->next_offset : 0).first->second;
    records_.clear();
    for (int count = 1 + Below(random_, batch_max_); count > 0 && next < std::ssize(log); --count, ++next) {
      records_.push_back(
          {.topic = name.topic, .partition = name.partition, .offset = next, .payload = log[next]->json});
      records_.back().timestamp_ms = log[next]->timestamp_ms;
    }
    delivery.records = records_;
    if (next == std::ssize(log)) delivery.reached.push_back({name.topic, name.partition, next});
    return delivery;
  }

  std::function<bool()> breaks;

 private:
  Random& random_;
  const std::deque<Sent>& sent_;
  const size_t batch_max_;
  std::map<PartitionName, std::vector<const Sent*>> logs_;
  std::map<PartitionName, int64_t> next_;
  std::vector<Record> records_;
  size_t produced_ = 0;
  uint64_t ticket_ = 0;
  int polls_left_ = 0;
};

}  // namespace viewkeeper
