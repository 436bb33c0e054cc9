#include "service/kafka/resume.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kReloadHint =
    "load the tables again with `viewkeeper bootstrap`, or start a new data folder from a new snapshot";

Error MayBeLost(Error error) {
  error.hint += "; if no change that the views need is missing, pass --assume-complete";
  return error;
}

}  // namespace

std::string PlaceInKafka(std::string_view topic, int32_t partition, int64_t offset) {
  return fmt::format("topic {} partition {} offset {}", topic, partition, offset);
}

Error LostRecords(std::string_view topic, int32_t partition, int64_t offset, std::string cause) {
  return {.sqlstate = std::string(sqlstate::kWrongState),
          .message = std::move(cause),
          .hint = std::string(kReloadHint),
          .place = PlaceInKafka(topic, partition, offset)};
}

bool IsLoss(const Error& error) { return error.hint.starts_with(kReloadHint); }

Status CheckStillHeld(const PartitionProgress& stored, const PartitionRange& range) {
  if (stored.next_offset >= range.start && stored.next_offset <= range.end) return {};
  return LostRecords(
      range.topic, range.partition, stored.next_offset,
      stored.next_offset < range.start
          ? fmt::format("Kafka no longer has this offset: the partition now starts at {}", range.start)
          : fmt::format("Kafka does not have this offset: the partition ends at {}, so it was re-created or truncated",
                        range.end));
}

Status CheckDeletesKept(const PartitionProgress& stored, std::chrono::milliseconds away,
                        std::chrono::milliseconds delete_retention) {
  if (away <= delete_retention) return {};
  return MayBeLost(LostRecords(stored.topic, stored.partition, stored.next_offset,
                               fmt::format("the topic is compacted and keeps deletes for {} s (delete.retention.ms), "
                                           "but the store is {} s old, so deletes may have vanished",
                                           delete_retention.count() / 1000, away.count() / 1000)));
}

Status CheckUntrimmed(const PartitionRange& range) {
  if (range.start == 0) return {};
  return MayBeLost(
      LostRecords(range.topic, range.partition, 0,
                  fmt::format("the store has never read this partition, and Kafka no longer has its offsets below {}",
                              range.start)));
}

}  // namespace viewkeeper
