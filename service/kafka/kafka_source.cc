#include "service/kafka/kafka_source.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <map>

#include "service/ingest/sequencer.h"
#include "service/kafka/client.h"
#include "service/kafka/message_reader.h"
#include "service/kafka/resume.h"
#include "service/kafka/surveyor.h"
#include "service/metrics/log.h"
#include "views/base/prefetch.h"

namespace viewkeeper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kPollRecordsMax = 128;  // So many stay in the processor's cache until they are decoded and freed.
constexpr size_t kMessagesAhead = 4;
constexpr int kWaitMs = 100;
constexpr std::chrono::milliseconds kDescribeTimeout{2000};
// A topic that is made anew is noticed while it is shorter than it was. After so long without looking, it may not be.
constexpr std::chrono::seconds kOutOfTouchTime{5};

// librdkafka retries after a broker's error, but may pass over records that it could not read itself.
bool IsRetried(rd_kafka_resp_err_t code) {
  constexpr std::array kPassingLocalErrors = {RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR__TIMED_OUT,
                                              RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION, RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC};
  return code > RD_KAFKA_RESP_ERR__END || std::ranges::find(kPassingLocalErrors, code) != kPassingLocalErrors.end();
}

// Another thread wrote these bytes megabytes ago, so they are in no near cache. The headers follow the payload.
void Prefetch(const rd_kafka_message_t& message) {
  constexpr size_t kTypicalHeaderBytes = 256;
  if (message.payload != nullptr) PrefetchBytes(message.payload, message.len + kTypicalHeaderBytes);
}

// librdkafka's batch calls lose records if partitions are started, paused or stopped meanwhile, so Poll() does all of
// these.
class KafkaSource : public RecordSource {
 public:
  KafkaSource(KafkaSourceOptions options, std::unique_ptr<KafkaClient> client, Monitor& monitor)
      : options_(std::move(options)),
        client_(std::move(client)),
        queue_(rd_kafka_queue_new(client_->handle())),
        surveyor_(*client_, monitor, [this] { rd_kafka_queue_yield(queue_.get()); }) {}

  ~KafkaSource() override {
    ReleaseMessages();
    for (auto& [name, topic] : topics_) StopReading(topic);
  }

  Delivery Poll(const Sequencer& sequencer, bool may_wait) override {
    ReleaseMessages();
    surveyor_.Request(sequencer.survey_request());
    Delivery delivery{.survey = surveyor_.Take()};
    Status status = delivery.survey ? Follow(delivery.survey->ranges, sequencer, delivery) : CheckPatience();
    if (status.ok() && to_rest_) status = TakeTurns(*std::exchange(to_rest_, std::nullopt));
    if (status.ok()) {
      status = Consume(may_wait && !delivery.survey, delivery);
    } else {
      delivery.survey.reset();  // Or the sequencer would store the start of a partition that was refused.
    }
    if (!status.ok()) delivery.fault = status.error();
    delivery.records = records_;
    return delivery;
  }

  void Rest(const std::vector<PartitionName>& partitions) override { to_rest_ = partitions; }

  void Interrupt() override { rd_kafka_queue_yield(queue_.get()); }

 private:
  struct Partition {
    int64_t next_offset = 0;
    int64_t last_offset = -1;  // Of the last record. Transactions' markers may follow it.
    uint64_t last_hash = 0;    // 0 if unknown.
    // Reading resumes at the last record, to see that this is still the topic that was applied.
    bool is_checking = false;
    bool is_resting = false;
    std::optional<Clock::time_point> away_since;  // Set when touch was lost, until the partition answers.
    rd_kafka_resp_err_t last_error = RD_KAFKA_RESP_ERR_NO_ERROR;
  };

  struct Topic {
    std::string name;
    Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle;
    std::vector<Partition> partitions;  // Those being read.
    int32_t first = 0;                  // The number of the first of them. Only a shard begins above 0.

    int32_t end() const { return first + static_cast<int32_t>(partitions.size()); }
    bool Reads(int32_t number) const { return number >= first && number < end(); }
    Partition& operator[](int32_t number) { return partitions[static_cast<size_t>(number - first)]; }
  };

  Status CheckPatience() const {
    const std::optional<Surveyor::Outage> outage = options_.patience ? surveyor_.outage() : std::nullopt;
    if (!outage || outage->length < *options_.patience) return {};
    Error error = outage->cause;
    error.message = fmt::format("gave up after {} s: {}", options_.patience->count(), error.message);
    return error;
  }

  Status Follow(const std::vector<PartitionRange>& ranges, const Sequencer& sequencer, Delivery& delivery) {
    RETURN_IF_ERROR(ReportAbsence(ranges));
    // A deleted topic may come back, and must then pass the checks of a resumed one.
    for (auto& [name, topic] : topics_) {
      if (topic.partitions.empty() || std::ranges::find(ranges, name, &PartitionRange::topic) != ranges.end()) continue;
      Log(LogLevel::kWarning, "topic {} no longer exists", name);
      StopReading(topic);
    }
    for (const PartitionRange& range : ranges) {
      Topic& topic = topics_[range.topic];
      if (topic.Reads(range.partition)) continue;
      RETURN_IF_ERROR(CheckStart(range, sequencer));
      RETURN_IF_ERROR(StartReading(topic, range, sequencer.Find(range.topic, range.partition), delivery));
    }
    return {};
  }

  Status ReportAbsence(const std::vector<PartitionRange>& ranges) {
    const std::vector<std::string> missing = client_->MissingTopics(ranges);
    std::string absence;
    if (!missing.empty()) {
      absence = fmt::format("topic {} does not exist", absl::StrJoin(missing, ", "));
    } else if (ranges.empty()) {
      absence = fmt::format("no topic matches {}", absl::StrJoin(options_.kafka.topics, ", "));
    }
    if (std::exchange(absence_, absence) == absence || absence.empty()) return {};
    Error error = MakeError(sqlstate::kWrongState, "{}", absence)
                      .WithHint("check --topics and this user's permissions; `kcat -L -b BROKERS` lists the topics");
    if (options_.patience) return error;
    Log(LogLevel::kWarning, "waiting: {}", error.ToString());
    return {};
  }

  Status CheckStart(const PartitionRange& range, const Sequencer& sequencer) {
    if (const PartitionProgress* stored = sequencer.Find(range.topic, range.partition)) {
      RETURN_IF_ERROR(CheckStillHeld(*stored, range));
      return options_.assume_complete || stored->next_offset == range.end ? Status()
                                                                          : CheckCompaction(*stored, sequencer);
    }
    if (sequencer.knows_any_partition() && !options_.assume_complete) return CheckUntrimmed(range);
    if (range.start > 0) {
      Log(LogLevel::kWarning, "topic {} partition {} starts at offset {}: Kafka no longer has its earlier records",
          range.topic, range.partition, range.start);
    }
    return {};
  }

  Status CheckCompaction(const PartitionProgress& stored, const Sequencer& sequencer) {
    const std::chrono::microseconds applied_to(std::max(sequencer.frontier_us(), stored.source_time_us));
    if (applied_to.count() == 0) return {};
    return CheckCompaction(stored, std::chrono::system_clock::now().time_since_epoch() - applied_to);
  }

  Status CheckCompaction(const PartitionProgress& place, std::chrono::nanoseconds away) {
    auto [entry, is_new] = delete_retentions_.try_emplace(place.topic);
    if (is_new) {
      const auto retention = client_->DeleteRetention(place.topic, kDescribeTimeout);
      if (retention.ok()) {
        entry->second = *retention;
      } else {
        Log(LogLevel::kInfo, "taking it that the topic is not compacted: {}", retention.error().message);
      }
    }
    if (!entry->second) return {};
    return CheckDeletesKept(place, std::chrono::duration_cast<std::chrono::milliseconds>(away), *entry->second);
  }

  Status StartReading(Topic& topic, const PartitionRange& range, const PartitionProgress* stored, Delivery& delivery) {
    if (!topic.handle) {
      topic.name = range.topic;
      topic.first = range.partition;
      topic.handle.reset(rd_kafka_topic_new(client_->handle(), range.topic.c_str(), nullptr));
    }
    Partition partition{.next_offset = stored == nullptr ? range.start : stored->next_offset};
    if (stored != nullptr) {
      const int64_t markers = OffsetsAfterRecord(stored->last_record_hash);
      partition.last_offset = stored->next_offset - 1 - markers;
      if (partition.last_offset >= range.start)
        partition.last_hash = stored->last_record_hash - static_cast<uint64_t>(markers);
    }
    if (partition.last_hash == 0) delivery.reached.push_back({range.topic, range.partition, partition.next_offset});
    RETURN_IF_ERROR(Fetch(topic, range.partition, partition));
    topic.partitions.push_back(partition);
    return {};
  }

  Status Fetch(const Topic& topic, int32_t number, Partition& partition) {
    partition.is_checking = partition.last_hash != 0;
    const int64_t offset = partition.is_checking ? partition.last_offset : partition.next_offset;
    if (!topic.handle || rd_kafka_consume_start_queue(topic.handle.get(), number, offset, queue_.get()) != 0) {
      return MakeError(sqlstate::kIo, "cannot start reading: {}", rd_kafka_err2str(rd_kafka_last_error()))
          .At(PlaceInKafka(topic.name, number, offset));
    }
    Log(LogLevel::kDebug, "reading from {}", PlaceInKafka(topic.name, number, offset));
    return {};
  }

  void StopFetching(Topic& topic, int32_t number) {
    rd_kafka_consume_stop(topic.handle.get(), number);
    if (std::exchange(topic[number].is_resting, false))
      rd_kafka_resume_partitions(client_->handle(), ListOf(topic.name, number).get());
  }

  Status FetchAgain(Topic& topic, int32_t number) {
    StopFetching(topic, number);
    return Fetch(topic, number, topic[number]);
  }

  // One that has rested is checked like one that was out of touch.
  Status TakeTurns(const std::vector<PartitionName>& resting) {
    for (auto& [name, topic] : topics_) {
      for (int32_t number = topic.first; number < topic.end(); ++number) {
        Partition& partition = topic[number];
        const bool rests = std::ranges::count(resting, PartitionName{name, number}) > 0;
        if (partition.is_resting && !rests) RETURN_IF_ERROR(FetchAgain(topic, number));
        if (partition.is_resting || !rests) continue;
        Log(LogLevel::kDebug, "resting at {}", PlaceInKafka(name, number, partition.next_offset));
        // A stopped partition would keep the answer to its last fetch in memory until it was started again.
        rd_kafka_pause_partitions(client_->handle(), ListOf(name, number).get());
        partition.is_resting = true;
        if (!partition.away_since) partition.away_since = last_touch_;
      }
    }
    return {};
  }

  // After an outage, a frozen process or a long wait for the writer, drops what was fetched and checks every place.
  Status KeepInTouch() {
    const Clock::time_point now = Clock::now();
    const bool is_in_touch = now - last_touch_ < kOutOfTouchTime;
    if (is_in_touch && surveyor_.outage()) return {};
    const Clock::time_point since = std::exchange(last_touch_, now);
    if (is_in_touch) return {};
    ReleaseMessages();
    for (auto& [name, topic] : topics_) {
      for (int32_t number = topic.first; number < topic.end(); ++number) {
        if (!topic[number].away_since) topic[number].away_since = since;
        if (!topic[number].is_resting) RETURN_IF_ERROR(FetchAgain(topic, number));
      }
    }
    return {};
  }

  void StopReading(Topic& topic) {
    for (int32_t number = topic.first; number < topic.end(); ++number) StopFetching(topic, number);
    topic.partitions.clear();
  }

  // A batch call waits until it is full, so only the first message is waited for.
  Status Consume(bool may_wait, Delivery& delivery) {
    TakeMessages(0, kPollRecordsMax);
    if (message_count_ == 0 && may_wait) {
      TakeMessages(kWaitMs, 1);
      TakeMessages(0, kPollRecordsMax - message_count_);
    }
    RETURN_IF_ERROR(KeepInTouch());
    delivery.has_more = message_count_ == kPollRecordsMax;
    Topic* topic = nullptr;
    for (size_t i = 0; i < message_count_; ++i) {
      const rd_kafka_message_t* message = messages_[i];
      if (i + kMessagesAhead < message_count_) Prefetch(*messages_[i + kMessagesAhead]);
      if (message->rkt == nullptr) continue;  // About the connection, which the surveyor reports.
      if (topic == nullptr || topic->handle.get() != message->rkt) topic = &topics_[rd_kafka_topic_name(message->rkt)];
      if (!topic->Reads(message->partition)) continue;
      RETURN_IF_ERROR(Receive(*message, i + 1 < message_count_ ? messages_[i + 1] : nullptr, *topic, delivery));
      bytes_since_wake_ += message->len;
    }
    NoteLastRecords();
    records_since_wake_ += message_count_;
    // Often enough that a queue which was full is topped up before it is empty.
    const MemoryBudget& budget = options_.kafka.budget;
    if (bytes_since_wake_ >= budget.kafka_queue_bytes() / 2 || records_since_wake_ >= QueuedRecordsMax(budget) / 2) {
      bytes_since_wake_ = records_since_wake_ = 0;
      surveyor_.WakeFetchers();
    }
    return {};
  }

  // Only the last of a stretch from one partition needs a hash.
  void NoteLastRecords() {
    for (size_t i = 0; i < records_.size(); ++i) {
      const Record& record = records_[i];
      const Record* next = i + 1 < records_.size() ? &records_[i + 1] : nullptr;
      if (next != nullptr && next->partition == record.partition && next->topic.data() == record.topic.data()) continue;
      Partition& partition = topics_.find(record.topic)->second[record.partition];
      partition.last_offset = record.offset;
      partition.last_hash = HashRecord(record);
    }
  }

  Status Receive(const rd_kafka_message_t& message, const rd_kafka_message_t* next, Topic& topic, Delivery& delivery) {
    Partition& partition = topic[message.partition];
    const bool is_repeated_error = std::exchange(partition.last_error, message.err) == message.err;
    const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && partition.is_checking) {
      // The record to check may have expired, which loses nothing.
      partition.last_hash = 0;
      partition.last_error = RD_KAFKA_RESP_ERR_NO_ERROR;
      delivery.reached.push_back({topic.name, message.partition, partition.next_offset});
      return FetchAgain(topic, message.partition);
    }
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end)
      return is_repeated_error ? Status() : FetchFailed(message, topic);
    // If compaction has removed the record to check, a later one comes first, and nothing can be told.
    if (message.offset < partition.next_offset) return is_end ? Status() : CheckPlace(message, topic, delivery);
    partition.is_checking = false;
    if (partition.away_since) [[unlikely]] {
      const Clock::duration away = Clock::now() - *std::exchange(partition.away_since, std::nullopt);
      if (!options_.assume_complete && (!is_end || message.offset > partition.next_offset))
        RETURN_IF_ERROR(CheckCompaction({topic.name, message.partition, partition.next_offset}, away));
    }
    partition.next_offset = is_end ? message.offset : message.offset + 1;
    if (is_end) {
      delivery.reached.push_back({topic.name, message.partition, message.offset});
    } else {
      records_.push_back(reader_.Read(topic.name, message, next));
    }
    return {};
  }

  // Of what has been read already, only the last record may come again.
  static Status CheckPlace(const rd_kafka_message_t& message, Topic& topic, Delivery& delivery) {
    const Partition& partition = topic[message.partition];
    if (message.offset != partition.last_offset ||
        HashRecord(MessageReader().Read(topic.name, message, nullptr)) != partition.last_hash) {
      return LostRecords(topic.name, message.partition, message.offset,
                         "this is not the record that was applied at this offset, so the topic was re-created");
    }
    delivery.reached.push_back({topic.name, message.partition, partition.next_offset});
    return {};
  }

  Status FetchFailed(const rd_kafka_message_t& message, const Topic& topic) const {
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      return LostRecords(topic.name, message.partition, message.offset,
                         "Kafka no longer has this offset: the partition was trimmed, truncated or re-created");
    }
    const bool is_denied = message.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    Error error = MakeError(sqlstate::kIo, "cannot fetch: {}", rd_kafka_message_errstr(&message))
                      .WithHint(is_denied ? "give this user permission to read the topic" : "see the broker's log")
                      .At(PlaceInKafka(topic.name, message.partition, message.offset));
    if (!IsRetried(message.err) || (is_denied && options_.patience)) return error;
    Log(LogLevel::kWarning, "still trying: {}", error.ToString());
    return {};
  }

  void TakeMessages(int timeout_ms, size_t most) {
    const ssize_t count = rd_kafka_consume_batch_queue(queue_.get(), timeout_ms, &messages_[message_count_], most);
    message_count_ += static_cast<size_t>(std::max<ssize_t>(count, 0));
  }

  void ReleaseMessages() {
    for (rd_kafka_message_t* message : std::span(messages_).first(message_count_)) rd_kafka_message_destroy(message);
    message_count_ = 0;
    records_.clear();
    reader_.Forget();
  }

  const KafkaSourceOptions options_;
  const std::unique_ptr<KafkaClient> client_;
  const KafkaQueue queue_;
  std::map<std::string, Topic, std::less<>> topics_;
  std::map<std::string, std::optional<std::chrono::milliseconds>> delete_retentions_;
  std::string absence_;
  std::optional<std::vector<PartitionName>> to_rest_;  // At the next poll.
  Clock::time_point last_touch_ = Clock::now();
  std::array<rd_kafka_message_t*, kPollRecordsMax> messages_{};
  size_t message_count_ = 0;
  MessageReader reader_;
  std::vector<Record> records_;
  size_t bytes_since_wake_ = 0;
  size_t records_since_wake_ = 0;
  Surveyor surveyor_;
};

}  // namespace

Result<std::unique_ptr<RecordSource>> OpenKafkaSource(const KafkaSourceOptions& options, Monitor& monitor) {
  Result<std::unique_ptr<KafkaClient>> client = KafkaClient::Make(options.kafka);
  RETURN_IF_ERROR(client);
  return std::unique_ptr<RecordSource>(std::make_unique<KafkaSource>(options, std::move(*client), monitor));
}

}  // namespace viewkeeper
