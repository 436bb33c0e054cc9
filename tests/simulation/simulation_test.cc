// VIEWKEEPER_SEEDS=N runs more seeds. VIEWKEEPER_SEED=N runs only that one, and prints its every step.

#include "tests/simulation/simulation.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/simulation/views.h"

namespace viewkeeper::simulation {
namespace {

constexpr int64_t kEvents = 500;
constexpr uint64_t kSeeds = 500;
constexpr uint64_t kSeedsForEachOnDisk = 50;

std::optional<uint64_t> FromEnvironment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional(std::stoull(text)) : std::nullopt;
}

Counters RunSeeds(std::optional<StoreKind> store) {
  const std::array schemas = {Schema::Compile({{"simulation.sql", SchemaText(false)}}, {}).OrThrow(),
                              Schema::Compile({{"simulation.sql", SchemaText(true)}}, {}).OrThrow()};
  const std::optional<uint64_t> only = FromEnvironment("VIEWKEEPER_SEED");
  const uint64_t seeds = FromEnvironment("VIEWKEEPER_SEEDS").value_or(kSeeds) / (store ? kSeedsForEachOnDisk : 1);
  Counters counters;
  for (uint64_t seed = only.value_or(1); seed <= only.value_or(seeds); ++seed) {
    const Status status =
        Catch([&] { Simulation(schemas[seed % 2], store, seed, counters, only.has_value()).Run(kEvents); });
    EXPECT_TRUE(status.ok()) << "VIEWKEEPER_SEED=" << seed << ": " << status.error().ToString();
  }
  return only ? Counters() : counters;
}

TEST(Simulation, InMemory) {
  const Counters counters = RunSeeds(std::nullopt);
  if (counters.empty()) return;
  for (const auto& [name, count] : counters) {
    fmt::print("{:9} {}\n", count, name);
    EXPECT_GT(count, 0) << name;
  }
  // A case whose code is never reached has no counter at all.
  constexpr size_t kCases = 32;
  EXPECT_EQ(counters.size(), kCases);
}

TEST(Simulation, OnRocksDb) { RunSeeds(StoreKind::kRocksDb); }

TEST(Simulation, OnSqlite) { RunSeeds(StoreKind::kSqlite); }

}  // namespace
}  // namespace viewkeeper::simulation
