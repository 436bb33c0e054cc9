#pragma once

#include <optional>
#include <span>
#include <vector>

#include "service/cdc/event_reader.h"
#include "service/cdc/shard_scope.h"

namespace viewkeeper {

// The column of the source's heartbeat table in which a trigger names a routed table that is being truncated.
// Debezium's own event goes to one partition, but every shard reads this table.
inline constexpr std::string_view kTruncatedColumn = "truncated";

// What a decoder does besides, for a shard. One thread uses it.
class ShardGuard {
 public:
  // `tables` outlives the guard.
  ShardGuard(ShardScope scope, std::span<const TableLayout> tables);

  // Throws a Failure if the event belongs to another shard, or if another should have had it too.
  void CheckPlace(const Record& record, const SourceEvent& event, uint32_t table);

  // Adds the truncate that a change of the heartbeat table announces, if any. Says whether such changes can.
  bool ReadHeartbeat(const SourceEvent& event, ChangeBatch& batch) const;

 private:
  // Absent for a row without a root.
  std::optional<int32_t> PartitionOf(const JsonNode& image, const RoutedTable& table);

  const ShardScope scope_;
  const std::span<const TableLayout> tables_;
  std::vector<const RoutedTable*> routed_;  // Beside `tables_`. Null for a table that is not.
  std::vector<Type> types_;                 // Of the root's key as events carry it.
  std::vector<Value> key_;
};

}  // namespace viewkeeper
