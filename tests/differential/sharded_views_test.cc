#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "tests/differential/generator.h"
#include "tests/differential/replica.h"
#include "views/plan/sharding.h"

namespace viewkeeper::differential {
namespace {

constexpr uint64_t kSeeds = 150;
constexpr size_t kViewsPerSeed = 20;
constexpr size_t kRowsPerTableMax = 12;
constexpr size_t kShards = 3;
constexpr size_t kOrders = 1;

// Both volumes and scans are children of orders.
Tables RoutedTables(Dice& dice) {
  Tables tables = RandomTables(dice, /*plain=*/true);
  tables.back().parent = kOrders;
  if (tables.back().foreign_key) tables.back().foreign_key = "orders";
  return tables;
}

Result<Schema> Compile(const Tables& tables, const std::string& views) {
  SchemaOptions options;
  for (const TableSpec& table : tables) options.keep_columns.push_back(table.name + ".id");
  return Schema::Compile({{"all.sql", "CREATE EXTENSION citext;" + TablesSql(tables) + ForeignKeysSql(tables) + views}},
                         options);
}

// The inserts for one store, and then for each shard. A row without an order lands anywhere, unless it is refused.
std::vector<Round> Divide(const Round& state, const Sharding& sharding, Dice& dice) {
  std::vector<Round> rounds(1 + kShards, {.clock_us = state.clock_us});
  for (size_t table = 0; table < state.rows.size(); ++table) {
    for (const Row& row : std::span(state.rows[table]).first(std::min(state.rows[table].size(), kRowsPerTableMax))) {
      const std::optional<std::string>& order = row[table == kOrders ? kId : kParent];
      if (table > kOrders && !order && sharding.tables[table - kOrders].shows_orphans) continue;
      const size_t home = 1 + (order ? std::stoul(*order) : dice.Below(kShards)) % kShards;
      for (size_t store = 0; store < rounds.size(); ++store) {
        if (store == 0 || store == home || table < kOrders)
          rounds[store].events.push_back({TableChange::Op::kInsert, table, row});
      }
    }
  }
  return rounds;
}

// Says whether the view is divided and has rows.
bool Compare(const Schema& schema, const Sharding& sharding, const Tables& tables, const Round& state, Dice& dice) {
  std::vector<Answer> answers;
  Counters unused;
  for (const Round& round : Divide(state, sharding, dice)) {
    Replica replica(schema, tables, dice, unused);
    replica.Apply(round);
    answers.push_back(replica.Read(schema.catalog().views.back().name));
    if (answers.back().error) return false;
  }
  std::vector<Row> together;
  for (const Answer& answer : std::span(answers).subspan(1)) {
    together.insert(together.end(), answer.rows.begin(), answer.rows.end());
    if (!sharding.views.back().is_divided) {
      EXPECT_EQ(answer.rows, answers[0].rows);
    }
  }
  if (!sharding.views.back().is_divided) return false;
  std::ranges::sort(together);
  EXPECT_EQ(together, answers[0].rows);
  return !together.empty();
}

TEST(ShardedViews, ThoseThatAreAcceptedAreTheSameInShardsAsInOneStore) {
  int divided = 0;
  int refused = 0;
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    Dice dice(seed);
    const Tables tables = RoutedTables(dice);
    const Round state = RandomHistory(dice, tables).back();
    Generator generator(dice, tables);
    std::string kept;
    for (size_t i = 0; i < kViewsPerSeed; ++i) {
      const std::string views = kept + generator.Next().sql;
      SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, views));
      const Result<Schema> schema = Compile(tables, views);
      if (!schema.ok()) continue;
      const Result<Sharding> sharding = PlanSharding(
          schema->plan(), {{"public.orders", {"id"}}, {"public.volumes", {"parent"}}, {"public.scans", {"parent"}}});
      refused += sharding.ok() ? 0 : 1;
      if (!sharding.ok() || !Compare(*schema, *sharding, tables, state, dice)) continue;
      ++divided;
      if (!kept.empty()) continue;
      generator.Keep();
      kept = views;
    }
  }
  std::cout << divided << " divided views had rows, and " << refused << " were refused\n";
  EXPECT_GT(divided, static_cast<int>(kSeeds));
}

}  // namespace
}  // namespace viewkeeper::differential
