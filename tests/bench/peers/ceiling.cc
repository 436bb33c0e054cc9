// Counts a topic's records and does nothing else: the most that a librdkafka consumer can reach.
#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <set>
#include <span>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kBatchWaitMs = 5;
constexpr int kWatermarkWaitMs = 1000;
constexpr std::chrono::milliseconds kWakePeriod{5};
constexpr bool kWakesItself = RD_KAFKA_VERSION >= 0x020200ff;

[[noreturn]] void Fail(const char* why) {
  fmt::print(stderr, "ceiling: {}\n", why);
  std::_Exit(1);
}

rd_kafka_t* OpenConsumer(const char* brokers) {
  std::array<char, 512> error{};
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  const auto set = [&](const char* name, const char* value) {
    if (rd_kafka_conf_set(conf, name, value, error.data(), error.size()) != RD_KAFKA_CONF_OK) Fail(error.data());
  };
  set("bootstrap.servers", brokers);
  set("group.id", "ceiling");  // Assigning needs one; nothing joins it or commits.
  set("enable.auto.commit", "false");
  set("enable.auto.offset.store", "false");
  set("enable.partition.eof", "true");
  set("fetch.wait.max.ms", "10");  // The end of a partition is only seen in an empty fetch.
  set("queued.min.messages", "10000");
  set("max.partition.fetch.bytes", "262144");  // Compressed bytes, which grow about fivefold in the queue.
  if (kWakesItself) set("fetch.queue.backoff.ms", "1");
  rd_kafka_t* kafka = rd_kafka_new(RD_KAFKA_CONSUMER, conf, error.data(), error.size());
  if (kafka == nullptr) Fail(error.data());
  rd_kafka_poll_set_consumer(kafka);
  return kafka;
}

void Assign(rd_kafka_t* kafka, const char* topic, int partitions) {
  rd_kafka_topic_partition_list_t* all = rd_kafka_topic_partition_list_new(partitions);
  for (int partition = 0; partition < partitions; ++partition) {
    rd_kafka_topic_partition_list_add(all, topic, partition)->offset = 0;
  }
  if (const rd_kafka_resp_err_t code = rd_kafka_assign(kafka, all)) Fail(rd_kafka_err2str(code));
  rd_kafka_topic_partition_list_destroy(all);
}

// Once the queue is full, the broker thread of librdkafka before 2.2 sleeps for up to a second. Any request wakes it.
void KeepAwake(const std::stop_token& stop, rd_kafka_t* kafka, const char* topic) {
  while (!kWakesItself && !stop.stop_requested()) {
    int64_t low = 0;
    int64_t high = 0;
    rd_kafka_query_watermark_offsets(kafka, topic, 0, &low, &high, kWatermarkWaitMs);
    std::this_thread::sleep_for(kWakePeriod);
  }
}

void Count(rd_kafka_queue_t* queue, size_t partitions) {
  std::array<rd_kafka_message_t*, 1000> batch{};
  std::set<int32_t> ended;
  int64_t records = 0;
  Clock::time_point first;
  Clock::time_point last;
  while (ended.size() < partitions) {
    const ssize_t size = rd_kafka_consume_batch_queue(queue, kBatchWaitMs, batch.data(), batch.size());
    if (size < 0) Fail(rd_kafka_err2str(rd_kafka_last_error()));
    const int64_t before = records;
    for (rd_kafka_message_t* message : std::span(batch).first(static_cast<size_t>(size))) {
      if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        ended.insert(message->partition);
      } else if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        Fail(rd_kafka_message_errstr(message));
      } else if (records++ == 0) {
        first = Clock::now();
      }
      rd_kafka_message_destroy(message);
    }
    if (records > before) last = Clock::now();
  }
  fmt::print("{{\"records\":{},\"span\":{}}}\n", records, std::chrono::duration<double>(last - first).count());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) Fail("usage: bench_ceiling BROKERS TOPIC PARTITIONS");
  const int partitions = static_cast<int>(std::strtol(argv[3], nullptr, 10));
  rd_kafka_t* kafka = OpenConsumer(argv[1]);
  Assign(kafka, argv[2], partitions);
  rd_kafka_queue_t* queue = rd_kafka_queue_get_consumer(kafka);
  {
    const std::jthread waker(KeepAwake, kafka, argv[2]);
    Count(queue, static_cast<size_t>(partitions));
  }
  rd_kafka_queue_destroy(queue);
  rd_kafka_destroy_flags(kafka, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}
