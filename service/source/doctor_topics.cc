#include <absl/strings/match.h>

#include <algorithm>

#include "service/source/connector_plan.h"
#include "service/source/doctor.h"

namespace viewkeeper {
namespace {

// The table whose default topic this is, among those that the source has.
const SourceTable* OwnerOf(const Patient& patient, const std::string& topic) {
  const auto owner = std::ranges::find_if(
      patient.tables, [&](const SourceTable& table) { return topic.ends_with(DefaultTopic("", table.name)); });
  return owner == patient.tables.end() ? nullptr : &*owner;
}

// Compaction keeps one record for each key, which is safe only if no two rows have the same.
void CheckCompaction(const Patient& patient, const std::string& topic, Findings& findings) {
  std::string sharing = "its name is no single table's, so rows of several may share a key";
  if (const SourceTable* owner = OwnerOf(patient, topic)) {
    if (!patient.connector) {
      return findings.Warn("compaction",
                           "the topic " + topic + " is compacted, which is safe only if its keys are unique",
                           "pass --connector, to have that checked");
    }
    const Names key = MessageKey(*patient.connector, *owner);
    const auto is_in_key = [&](const std::string& column) { return std::ranges::count(key, column) > 0; };
    if (std::ranges::all_of(owner->key, is_in_key)) return;
    sharing = "rows share its key (" + ColumnList(key) + ")";
  }
  findings.Fault("compaction",
                 fmt::format("the topic {} is compacted, and {}: Kafka keeps only one of them", topic, sharing),
                 "set cleanup.policy=delete on the topic; load new stores with `viewkeeper bootstrap`");
}

bool IsPassedBy(const std::optional<StoreStatus>& store, const PartitionRange& range) {
  return store && !store->incomplete && std::ranges::any_of(store->partitions, [&](const PartitionProgress& stored) {
           return stored.topic == range.topic && stored.partition == range.partition &&
                  stored.next_offset >= range.start;
         });
}

void CheckRetention(const Patient& patient, const std::string& topic, TopicSettings& settings,
                    const std::vector<PartitionRange>& ranges, Findings& findings) {
  const bool deletes = absl::StrContains(settings["cleanup.policy"], "delete");
  // Compaction alone moves the start too, and loses nothing by it.
  const auto lost = std::ranges::find_if(ranges, [&](const PartitionRange& range) {
    return deletes && range.topic == topic && range.start > 0 && !IsPassedBy(patient.store, range);
  });
  if (lost != ranges.end()) {
    return findings.Fault("retention",
                          fmt::format("topic {} partition {} no longer has its records below offset {}, so it cannot "
                                      "fill a store",
                                      topic, lost->partition, lost->start),
                          "load the store with `viewkeeper bootstrap`; if it is loaded already, name it with --data");
  }
  if (!deletes || (settings["retention.ms"] == "-1" && settings["retention.bytes"] == "-1")) return;
  findings.Warn(
      "retention",
      fmt::format("the topic {} will drop records of rows that still exist (retention.ms={}, retention.bytes={})",
                  topic, settings["retention.ms"], settings["retention.bytes"]),
      "set both to -1, or load new stores with `viewkeeper bootstrap`");
}

bool CarriesNoStoredRows(const Patient& patient, const std::string& topic) {
  if (const SourceTable* owner = OwnerOf(patient, topic)) return std::ranges::count(patient.StoredTables(), owner) == 0;
  return topic.ends_with(".transaction") || topic.ends_with(".message") || topic.starts_with("__debezium-heartbeat.");
}

void CheckTransactionTopic(const ConnectorSettings& connector, const std::vector<PartitionRange>& ranges,
                           Findings& findings) {
  const std::string topic = TransactionTopic(connector);
  const auto partitions = std::ranges::count(ranges, topic, &PartitionRange::topic);
  if (partitions == 0) {
    findings.Warn("transactions",
                  "the transaction topic " + topic + " is not among those read, and no change is applied without it",
                  "add it to --topics and let this user read it; it appears with the first change after the snapshot");
  } else if (partitions > 1) {
    findings.Warn("transactions",
                  fmt::format("the transaction topic {} has {} partitions, so some transactions wait for --merge-wait",
                              topic, partitions),
                  "give it one partition");
  }
}

}  // namespace

void ExamineTopics(const Patient& patient, const KafkaOptions& kafka, Findings& findings) {
  const std::vector<PartitionRange> ranges = FetchPartitionRanges(kafka).OrThrow();
  const char* fix = "check --topics, and that the connector has started";
  if (ranges.empty()) return findings.Fault("topics", "Kafka has no topic that --topics names", fix);
  for (const std::string& topic : kafka.topics) {
    if (topic.starts_with('^') || std::ranges::count(ranges, topic, &PartitionRange::topic) > 0) continue;
    findings.Fault("topics", "Kafka has no topic " + topic, fix);
  }
  if (patient.connector && SendsTransactions(*patient.connector))
    CheckTransactionTopic(*patient.connector, ranges, findings);
  Names topics;
  for (const PartitionRange& range : ranges) {
    if (range.partition == 0 && !CarriesNoStoredRows(patient, range.topic)) topics.push_back(range.topic);
  }
  for (auto& [topic, settings] : FetchTopicSettings(kafka, topics).OrThrow()) {
    if (absl::StrContains(settings["cleanup.policy"], "compact")) CheckCompaction(patient, topic, findings);
    CheckRetention(patient, topic, settings, ranges, findings);
  }
}

}  // namespace viewkeeper
