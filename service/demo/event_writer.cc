#include "service/demo/event_writer.h"

#include <absl/strings/escaping.h>
#include <absl/time/clock.h>

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr const char* kOrderTopic = "shop.orders";
constexpr int32_t kOrderPartitions = 4;
constexpr int64_t kWalRecordBytes = 128;

std::string TopicOf(std::string_view table) { return fmt::format("shop.public.{}", table); }

}  // namespace

EventWriter::EventWriter(EmbeddedKafka& kafka) : kafka_(kafka) {
  kafka_.CreateTopic(kOrderTopic, kOrderPartitions).OrThrow();
  for (const char* table : {"carriers", "viewkeeper_heartbeat"}) kafka_.CreateTopic(TopicOf(table), 1).OrThrow();
  BeginTransaction();
}

void EventWriter::BeginTransaction() {
  time_us_ = std::max(absl::ToUnixMicros(absl::Now()), time_us_ + 1);
  previous_commit_lsn_ = lsn_ += kWalRecordBytes;
  ++transaction_;
}

void EventWriter::Snapshot(const Row& row, bool is_last) {
  const bool is_first = !std::exchange(has_begun_snapshot_, true);
  Write('r', row, is_last ? "last" : is_first ? "first" : "true");
}

void EventWriter::Write(char op, const Row& row, std::string_view snapshot) {
  if (op != 'r') lsn_ += kWalRecordBytes;
  const std::string image = fmt::format(R"({{"id":{},{}}})", row.id, row.columns);
  const std::string commit = op == 'r' ? "null" : fmt::format(R"(\"{}\")", previous_commit_lsn_);
  const std::string source = fmt::format(
      R"({{"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":{},"snapshot":"{}","db":"shop",)"
      R"("sequence":"[{},\"{}\"]","ts_us":{},"schema":"public","table":"{}","txId":{},"lsn":{}}})",
      time_us_ / 1000, snapshot, commit, lsn_, time_us_, row.table, transaction_, lsn_);
  const int64_t sent_ns = absl::GetCurrentTimeNanos();
  const std::string payload =
      fmt::format(R"({{"before":{},"after":{},"source":{},"transaction":null,"op":"{}","ts_ms":{},"ts_ns":{}}})",
                  op == 'd' ? image : "null", op == 'd' ? "null" : image, source, op, sent_ns / 1000000, sent_ns);

  const bool has_order = row.order_id != 0;
  const std::string topic = has_order ? kOrderTopic : TopicOf(row.table);
  const std::string key =
      fmt::format(R"({{"{}":{}}})", has_order ? "order_id" : "id", has_order ? row.order_id : row.id);
  const auto partition = static_cast<int32_t>(row.order_id % kOrderPartitions);
  kafka_.Produce(topic, partition, key, payload, {{"__debezium.context.runId", "demo"}}).OrThrow();
}

// Big-endian two's complement, in base64.
std::string EventWriter::Decimal(int64_t unscaled) {
  std::string bytes(1, static_cast<char>(unscaled));
  for (; unscaled > INT8_MAX || unscaled < INT8_MIN; bytes.insert(0, 1, static_cast<char>(unscaled))) unscaled >>= 8;
  return fmt::format(R"("{}")", absl::Base64Escape(bytes));
}

std::string EventWriter::Timestamp(int64_t time_us) {
  return absl::FormatTime(R"("%Y-%m-%dT%H:%M:%E6SZ")", absl::FromUnixMicros(time_us), absl::UTCTimeZone());
}

}  // namespace viewkeeper
