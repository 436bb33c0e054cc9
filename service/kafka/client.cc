#include "service/kafka/client.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "service/metrics/log.h"
#include "service/transactions/transaction_state.h"

namespace viewkeeper {
namespace {

using Property = std::pair<std::string_view, std::string_view>;

constexpr std::array kFixedProperties = std::to_array<Property>({
    // Records of aborted Kafka transactions never happened.
    {"isolation.level", "read_committed"},
    // Jumping to another offset would hide lost changes behind views that look healthy.
    {"auto.offset.reset", "error"},
    {"check.crcs", "true"},
    // Offsets have gaps, so only this event shows that a partition has been read to its end.
    {"enable.partition.eof", "true"},
    // Offsets are committed with the rows, in the store.
    {"enable.auto.commit", "false"},
    {"auto.commit.enable", "false"},
    {"enable.auto.offset.store", "false"},
    {"allow.auto.create.topics", "false"},
    // A hidden topic's changes would be missed.
    {"topic.blacklist", ""},
});

constexpr std::array kDefaultProperties = std::to_array<Property>({
  {"client.id", "viewkeeper"},
      // A fetch returns as soon as there is a record. This only bounds how long other requests queue behind it.
      {"fetch.wait.max.ms", "100"}, {"fetch.error.backoff.ms", "100"},
      // Compressed bytes, which grow about fivefold in the queue.
      {"max.partition.fetch.bytes", "262144"}, {"socket.nagle.disable", "true"}, {"socket.keepalive.enable", "true"},
      {"reconnect.backoff.max.ms", "2000"},
#if RD_KAFKA_VERSION >= 0x020200ff
      {"fetch.queue.backoff.ms", "1"},
#endif
});

constexpr std::array kProducerProperties = std::to_array<Property>({
    // Together these keep a partition's records in order through retries and outages.
    {"enable.idempotence", "true"},
    {"message.timeout.ms", "0"},
    // As Java's producer does, so that the topic can be joined with others by key.
    {"partitioner", "murmur2_random"},
});

constexpr int kSyslogError = 3;

void OnDelivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* /*client*/) {
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) *static_cast<rd_kafka_resp_err_t*>(message->_private) = message->err;
}

bool IsSecret(std::string_view property) {
  constexpr std::array kWords = {"password", "secret", "passphrase", "key.pem", "oauthbearer.config", "jaas"};
  return std::ranges::any_of(kWords, [&](const char* word) { return property.find(word) != std::string_view::npos; });
}

// librdkafka's own message would show the value.
Status Set(rd_kafka_conf_t* conf, std::string_view name, std::string_view value) {
  std::array<char, 512> unused{};
  switch (
      rd_kafka_conf_set(conf, std::string(name).c_str(), std::string(value).c_str(), unused.data(), unused.size())) {
    case RD_KAFKA_CONF_OK:
      return {};
    case RD_KAFKA_CONF_UNKNOWN:
      return MakeError(sqlstate::kBadParameter, "librdkafka has no setting {}", name)
          .WithHint("`kcat -X list` shows its settings, some of which differ from the Java client's");
    default:
      return MakeError(sqlstate::kBadParameter, "librdkafka does not accept the value given for {}", name)
          .WithHint("`kcat -X list` shows the values that each setting takes");
  }
}

Status CheckNotFixed(std::string_view name, std::string_view value) {
  if (name == "bootstrap.servers" || name == "metadata.broker.list") {
    return MakeError(sqlstate::kBadParameter, "the Kafka setting {} cannot be given", name).WithHint("use --brokers");
  }
  // librdkafka also takes each topic setting with this prefix.
  const std::string_view bare_name = name.starts_with("topic.") ? name.substr(name.find('.') + 1) : name;
  for (const auto& [fixed_name, fixed_value] : kFixedProperties) {
    if ((fixed_name != name && fixed_name != bare_name) || fixed_value == value) continue;
    return MakeError(sqlstate::kBadParameter, "the Kafka setting {} cannot be changed", name)
        .WithHint(fmt::format("remove it: exact views depend on its being \"{}\"", fixed_value));
  }
  return {};
}

// The connector that writes the topics "PREFIX.*" has the heartbeat topic "__debezium-heartbeat.PREFIX".
std::vector<PartitionRange> HeartbeatPartitions(const rd_kafka_metadata_t& metadata,
                                                const std::vector<PartitionRange>& read) {
  constexpr std::string_view kMark = "__debezium-heartbeat.";
  std::vector<PartitionRange> ranges;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata.topics, static_cast<size_t>(metadata.topic_cnt))) {
    const std::string_view name = topic.topic;
    if (!name.starts_with(kMark)) continue;
    const std::string prefix = std::string(name.substr(kMark.size())) + '.';
    const auto is_its_topic = [&](const PartitionRange& range) { return range.topic.starts_with(prefix); };
    if (std::ranges::none_of(read, is_its_topic)) continue;
    for (int32_t partition = 0; partition < topic.partition_cnt; ++partition)
      ranges.push_back({topic.topic, partition});
  }
  return ranges;
}

}  // namespace

KafkaClient::KafkaClient(KafkaOptions options) : options_(std::move(options)) {}
KafkaClient::~KafkaClient() = default;

Result<std::unique_ptr<KafkaClient>> KafkaClient::Make(const KafkaOptions& options, rd_kafka_type_t type) {
  std::unique_ptr<KafkaClient> client(new KafkaClient(options));
  for (const std::string& topic : options.topics) {
    if (!topic.starts_with('^')) continue;
    const RE2& pattern = *client->patterns_.emplace_back(std::make_unique<RE2>(topic, RE2::Quiet));
    if (!pattern.ok()) {
      return MakeError(sqlstate::kBadParameter, "the topic pattern {} is not valid: {}", topic, pattern.error())
          .WithHint(R"(write a regular expression, such as '^shop\.public\..*')");
    }
  }
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  RETURN_IF_ERROR(client->Configure(conf.get(), type));
  std::array<char, 512> why{};
  client->handle_.reset(rd_kafka_new(type, conf.get(), why.data(), why.size()));
  if (!client->handle_) {
    return MakeError(sqlstate::kBadParameter, "the Kafka settings do not work: {}", client->WithoutSecrets(why.data()))
        .WithHint("check the --kafka settings");
  }
  std::ignore = conf.release();  // The handle owns it now.
  return client;
}

Status KafkaClient::Configure(rd_kafka_conf_t* conf, rd_kafka_type_t type) {
  const size_t queue_bytes = options_.budget.kafka_queue_bytes();
  RETURN_IF_ERROR(Set(conf, "bootstrap.servers", options_.brokers));
  RETURN_IF_ERROR(
      Set(conf, "queued.min.messages", std::to_string(std::min(QueuedRecordsMax(options_.budget), 1UL << 20))));
  RETURN_IF_ERROR(Set(conf, "queued.max.messages.kbytes", std::to_string(std::min(queue_bytes >> 10, 1UL << 20))));
  // The queue's limit is tested only between fetches, so this bounds how far it is overshot.
  RETURN_IF_ERROR(Set(conf, "fetch.max.bytes", std::to_string(std::clamp(queue_bytes / 4, 1UL << 20, 32UL << 20))));
  for (const auto& [name, value] : kDefaultProperties) RETURN_IF_ERROR(Set(conf, name, value));
  for (const auto& [name, value] : options_.properties) {
    RETURN_IF_ERROR(CheckNotFixed(name, value));
    RETURN_IF_ERROR(Set(conf, name, value));
  }
  for (const auto& [name, value] : kFixedProperties) {
    if (!value.empty()) RETURN_IF_ERROR(Set(conf, name, value));
  }
  if (type == RD_KAFKA_PRODUCER) {
    for (const auto& [name, value] : kProducerProperties) RETURN_IF_ERROR(Set(conf, name, value));
    rd_kafka_conf_set_dr_msg_cb(conf, OnDelivery);
  }
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_log_cb(conf, OnLog);
  return {};
}

// librdkafka repeats itself for as long as a broker is down. The surveyor reports that once, with the latest cause.
void KafkaClient::OnLog(const rd_kafka_t* handle, int level, const char* facility, const char* text) {
  auto& client = *static_cast<KafkaClient*>(rd_kafka_opaque(handle));
  std::string line = client.WithoutSecrets(text);
  Log(LogLevel::kDebug, "librdkafka {}: {}", facility, line);
  if (level > kSyslogError || std::string_view(facility) != "FAIL") return;
  if (const size_t end = line.find("]: "); line.starts_with("[thrd:") && end != std::string::npos)
    line.erase(0, end + 3);
  const std::lock_guard lock(client.mutex_);
  client.connection_fault_ = std::move(line);
}

std::string KafkaClient::WithoutSecrets(std::string_view text) const {
  std::string result(text);
  for (const auto& [name, value] : options_.properties) {
    if (IsSecret(name) && !value.empty()) absl::StrReplaceAll({{value, "[hidden]"}}, &result);
  }
  return result;
}

Error KafkaClient::Unanswered(rd_kafka_resp_err_t code, std::string_view subject) {
  rd_kafka_poll(handle(), 0);  // Discards the error events that repeat the log.
  const std::lock_guard lock(mutex_);
  return MakeError(code == RD_KAFKA_RESP_ERR__TIMED_OUT ? kTimedOut : sqlstate::kIo,
                   "cannot get {} from Kafka at {}: {}", subject, options_.brokers,
                   connection_fault_.empty() ? rd_kafka_err2str(code) : connection_fault_)
      .WithHint("check --brokers, the brokers' advertised listeners, and the TLS and SASL settings in --kafka");
}

bool KafkaClient::Matches(std::string_view topic) const {
  if (std::ranges::find(options_.topics, topic) != options_.topics.end()) return true;
  // Kafka's own topics, such as __consumer_offsets, hold no changes.
  return !topic.starts_with("__") && std::ranges::any_of(patterns_, [&](const std::unique_ptr<RE2>& pattern) {
    return RE2::PartialMatch({topic.data(), topic.size()}, *pattern);
  });
}

Result<std::vector<PartitionRange>> KafkaClient::ListPartitions(std::chrono::milliseconds timeout) {
  // Asking for all topics is the one form of this request that can never create one.
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_metadata(handle(), 1, nullptr, &answer, static_cast<int>(timeout.count()));
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return Unanswered(code, "the list of topics");
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  rd_kafka_poll(handle(), 0);
  {
    const std::lock_guard lock(mutex_);
    connection_fault_.clear();
  }
  const std::span topics(metadata->topics, static_cast<size_t>(metadata->topic_cnt));
  // A connector's changes wait for the records of its transaction topic, so that is read with them.
  std::set<std::string, std::less<>> names;
  for (const rd_kafka_metadata_topic_t& topic : topics) {
    if (Matches(topic.topic)) names.insert({std::string(topic.topic), TransactionTopicOf(topic.topic)});
  }
  const auto& only = options_.only;
  if (only) names.erase(TransactionTopicOf(only->topic));
  std::vector<PartitionRange> ranges;
  for (const rd_kafka_metadata_topic_t& topic : topics) {
    if (!names.contains(topic.topic) || topic.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
    if (topic.err != RD_KAFKA_RESP_ERR_NO_ERROR) return Unanswered(topic.err, fmt::format("topic {}", topic.topic));
    for (int32_t partition = 0; partition < topic.partition_cnt; ++partition) {
      if (!only || only->topic != topic.topic || only->partition == partition)
        ranges.push_back({topic.topic, partition});
    }
  }
  {
    const std::lock_guard lock(mutex_);
    heartbeat_ranges_ = HeartbeatPartitions(*metadata, ranges);
  }
  RETURN_IF_ERROR(UpdateOffsets(RD_KAFKA_OFFSET_BEGINNING, &PartitionRange::start, ranges, timeout));
  RETURN_IF_ERROR(UpdateEnds(ranges, timeout));
  return ranges;
}

Status KafkaClient::UpdateEnds(std::vector<PartitionRange>& ranges, std::chrono::milliseconds timeout) {
  return UpdateOffsets(RD_KAFKA_OFFSET_END, &PartitionRange::end, ranges, timeout);
}

std::optional<int64_t> KafkaClient::CountConnectorHeartbeats(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  std::vector<PartitionRange> ranges = heartbeat_ranges_;
  lock.unlock();
  if (ranges.empty() || !UpdateEnds(ranges, timeout).ok()) return std::nullopt;
  int64_t count = 0;
  for (const PartitionRange& range : ranges) count += range.end;
  return count;
}

// Kafka takes the start and the end as two special times. Asked this way, each broker gets one request.
Status KafkaClient::UpdateOffsets(int64_t which, int64_t PartitionRange::*member, std::vector<PartitionRange>& ranges,
                                  std::chrono::milliseconds timeout) {
  if (ranges.empty()) return {};
  const PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(ranges.size())));
  for (const PartitionRange& range : ranges) {
    rd_kafka_topic_partition_list_add(list.get(), range.topic.c_str(), range.partition)->offset = which;
  }
  const rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(handle(), list.get(), static_cast<int>(timeout.count()));
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return Unanswered(code, "the partitions' offsets");
  for (size_t i = 0; i < ranges.size(); ++i) {
    const rd_kafka_topic_partition_t& answer = list->elems[i];
    if (answer.err != RD_KAFKA_RESP_ERR_NO_ERROR || answer.offset < 0) {
      return Unanswered(answer.err == RD_KAFKA_RESP_ERR_NO_ERROR ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : answer.err,
                        fmt::format("the offsets of topic {} partition {}", answer.topic, answer.partition));
    }
    ranges[i].*member = answer.offset;
  }
  return {};
}

std::vector<std::string> KafkaClient::MissingTopics(const std::vector<PartitionRange>& ranges) const {
  std::vector<std::string> missing;
  for (const std::string& topic : options_.topics) {
    if (topic.starts_with('^') || std::ranges::find(ranges, topic, &PartitionRange::topic) != ranges.end()) continue;
    if (!options_.only || topic != TransactionTopicOf(options_.only->topic)) missing.push_back(topic);
  }
  return missing;
}

Result<KafkaEvent> KafkaClient::Ask(std::string_view subject, std::chrono::milliseconds timeout,
                                    absl::FunctionRef<void(rd_kafka_queue_t*)> ask) {
  const KafkaQueue queue(rd_kafka_queue_new(handle()));
  ask(queue.get());
  KafkaEvent answer(rd_kafka_queue_poll(queue.get(), static_cast<int>(timeout.count())));
  const rd_kafka_resp_err_t code = answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return Unanswered(code, subject);
  return answer;
}

Result<TopicSettings> KafkaClient::SettingsOf(const std::string& topic, std::chrono::milliseconds timeout) {
  const std::string subject = fmt::format("the settings of topic {}", topic);
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> question(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  std::array questions = {question.get()};
  const Result<KafkaEvent> event = Ask(subject, timeout, [&](rd_kafka_queue_t* queue) {
    rd_kafka_DescribeConfigs(handle(), questions.data(), questions.size(), nullptr, queue);
  });
  RETURN_IF_ERROR(event);
  size_t count = 0;
  const rd_kafka_ConfigResource_t** answers =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(event->get()), &count);
  if (count == 0) return Unanswered(RD_KAFKA_RESP_ERR__BAD_MSG, subject);
  if (const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(answers[0])) return Unanswered(code, subject);

  TopicSettings settings;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(answers[0], &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (const char* value = rd_kafka_ConfigEntry_value(entry)) settings[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  return settings;
}

Result<std::optional<std::chrono::milliseconds>> KafkaClient::DeleteRetention(const std::string& topic,
                                                                              std::chrono::milliseconds timeout) {
  Result<TopicSettings> settings = SettingsOf(topic, timeout);
  RETURN_IF_ERROR(settings);
  int64_t retention_ms = 0;
  if (!absl::SimpleAtoi((*settings)["delete.retention.ms"], &retention_ms)) retention_ms = 0;
  const bool is_compacted = absl::StrContains((*settings)["cleanup.policy"], "compact");
  return is_compacted ? std::optional(std::chrono::milliseconds(retention_ms)) : std::nullopt;
}

Result<std::map<std::string, TopicSettings>> FetchTopicSettings(const KafkaOptions& options,
                                                                const std::vector<std::string>& topics) {
  return Catch([&] {
    const std::unique_ptr<KafkaClient> client = KafkaClient::Make(options).OrThrow();
    std::map<std::string, TopicSettings> settings;
    for (const std::string& topic : topics)
      settings[topic] = client->SettingsOf(topic, options.question_timeout).OrThrow();
    return settings;
  });
}

Result<std::vector<PartitionRange>> FetchPartitionRanges(const KafkaOptions& options) {
  Result<std::unique_ptr<KafkaClient>> client = KafkaClient::Make(options);
  RETURN_IF_ERROR(client);
  return (*client)->ListPartitions(options.question_timeout);
}

}  // namespace viewkeeper
