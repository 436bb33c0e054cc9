#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "views/plan/sharding.h"
#include "views/plan/table_layout.h"
#include "views/value/value.h"

namespace viewkeeper {

// Where Debezium's PartitionRouting, with its default hash, sends the rows of the root with this key. Requires: a value
// that is not NULL for each of `types`, which are a Sharding's.
int32_t PartitionOfRoot(const std::vector<Type>& types, RowView key, int32_t partitions);

// What one shard keeps: the routed tables' rows in one partition of their topic, and the other tables whole.
struct ShardScope {
  std::shared_ptr<const Sharding> sharding;
  std::string topic;
  int32_t partition = 0;
  int32_t partitions = 0;
};

// Picks a shard's rows out of all that one table has.
class ShardRowFilter {
 public:
  // `scope` outlives the filter. Throws a Failure if the table is routed by a column that is not stored.
  ShardRowFilter(const ShardScope& scope, const TableLayout& table);

  // Throws as RefuseShownOrphan() does.
  bool Keeps(RowView row);

 private:
  const ShardScope* scope_;
  const RoutedTable* routed_;
  std::vector<uint32_t> columns_;
  std::vector<Value> key_;
};

// For a row without a root, which may lie in any partition. Throws a Failure if a view would show it.
void RefuseShownOrphan(const RoutedTable& table);

}  // namespace viewkeeper
