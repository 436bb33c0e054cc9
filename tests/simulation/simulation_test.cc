// VIEWKEEPER_SEEDS=N runs more seeds. VIEWKEEPER_SEED=N runs only that one, and prints its every step.

#include "tests/simulation/simulation.h"

#include <gtest/gtest.h>

#include "tests/simulation/seeds.h"
#include "tests/simulation/views.h"

namespace viewkeeper::simulation {
namespace {

constexpr int64_t kEvents = 500;
constexpr uint64_t kSeeds = 500;
constexpr uint64_t kSeedsForEachOnDisk = 50;

Counters Simulate(std::optional<StoreKind> store) {
  const std::array schemas = {Schema::Compile({{"simulation.sql", SchemaText(false)}}, {}).OrThrow(),
                              Schema::Compile({{"simulation.sql", SchemaText(true)}}, {}).OrThrow()};
  return RunSeeds(kSeeds, store ? kSeedsForEachOnDisk : 1, [&](uint64_t seed, Counters& counters, bool is_alone) {
    Simulation(schemas[seed % 2], store, seed, counters, is_alone).Run(kEvents);
  });
}

TEST(Simulation, InMemory) {
  const Counters counters = Simulate(std::nullopt);
  if (counters.empty()) return;
  for (const auto& [name, count] : counters) {
    fmt::print("{:9} {}\n", count, name);
    EXPECT_GT(count, 0) << name;
  }
  // A case whose code is never reached has no counter at all.
  constexpr size_t kCases = 32;
  EXPECT_EQ(counters.size(), kCases);
}

TEST(Simulation, OnRocksDb) { Simulate(StoreKind::kRocksDb); }

TEST(Simulation, OnSqlite) { Simulate(StoreKind::kSqlite); }

}  // namespace
}  // namespace viewkeeper::simulation
