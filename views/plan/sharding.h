#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"
#include "views/value/type.h"

namespace viewkeeper {

struct Plan;

// A table whose rows each belong to one row of the root, as parcels do to an order. A shard has the rows of some roots,
// and all the rows of every other table.
struct RoutedTable {
  std::string name;                  // "schema.name"
  std::vector<std::string> columns;  // They hold the root's key.
  bool shows_orphans = false;        // Some view shows its rows in which one of those is NULL.
};

struct ShardedView {
  bool is_divided = false;  // Each of its rows is in one shard. Otherwise every shard has them all.
  // For each column of the root's key, the view's columns that hold it, unless they are NULL.
  std::vector<std::set<uint32_t>> root_columns;
};

struct Sharding {
  std::vector<RoutedTable> tables;  // The root comes first.
  std::vector<Type> root_key;
  std::vector<ShardedView> views;  // As in Catalog::views.

  // Null for a table that is not routed.
  const RoutedTable* Find(std::string_view table) const;
};

// Shows that shards which each run the views over their own rows hold, together, what one store would. Refuses, with
// the reasons, the views and the rules of retention for which it cannot. Requires: the catalog has each of `tables`.
Result<Sharding> PlanSharding(const Plan& plan, std::vector<RoutedTable> tables);

// What `check` prints: how the tables and views are divided, and how many shards a read by key asks.
std::string ExplainSharding(const Plan& plan, const Sharding& sharding);

}  // namespace viewkeeper
