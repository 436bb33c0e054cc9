#pragma once

#include <absl/functional/function_ref.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/simulation/world.h"
#include "views/base/error.h"

namespace viewkeeper::simulation {

inline std::optional<uint64_t> FromEnvironment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional(std::stoull(text)) : std::nullopt;
}

// Runs one in `divisor` of the usual seeds, or of VIEWKEEPER_SEEDS, after the first VIEWKEEPER_SEEDS_SKIPPED. With
// VIEWKEEPER_SEED it runs that one alone, and returns no counters. `run` throws a Failure.
inline Counters RunSeeds(uint64_t usual, uint64_t divisor,
                         absl::FunctionRef<void(uint64_t seed, Counters& counters, bool is_alone)> run) {
  const std::optional<uint64_t> only = FromEnvironment("VIEWKEEPER_SEED");
  const uint64_t seeds = FromEnvironment("VIEWKEEPER_SEEDS").value_or(usual) / divisor;
  const uint64_t skipped = FromEnvironment("VIEWKEEPER_SEEDS_SKIPPED").value_or(0);
  Counters counters;
  for (uint64_t seed = only.value_or(skipped + 1); seed <= only.value_or(skipped + seeds); ++seed) {
    const Status status = Catch([&] { run(seed, counters, only.has_value()); });
    EXPECT_TRUE(status.ok()) << "VIEWKEEPER_SEED=" << seed << ": " << status.error().ToString();
  }
  return only ? Counters() : counters;
}

}  // namespace viewkeeper::simulation
