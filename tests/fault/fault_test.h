#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <initializer_list>
#include <random>

#include "tests/fault/disk.h"
#include "tests/fault/node.h"

namespace viewkeeper::fault {

// VIEWKEEPER_LONG=1 asks for the long run's numbers of cases.
inline int64_t Cases(int64_t usually, int64_t in_long_run) {
  return std::getenv("VIEWKEEPER_LONG") != nullptr ? in_long_run : usually;
}

// Each test runs on both stores. VIEWKEEPER_FAULT_SEED=N gives other histories and other faults.
class Faults : public testing::TestWithParam<StoreKind> {
 protected:
  Faults();

  bool on_rocksdb() const { return GetParam() == StoreKind::kRocksDb; }
  int64_t Below(uint64_t bound) { return static_cast<int64_t>(random_() % bound); }
  // Three in a row have the three memory budgets.
  uint64_t NextSeed() { return seed_++; }

  // Reports what `body` throws as a failure of the test, which goes on. Says whether there was none.
  static bool Passes(const std::string& name, absl::FunctionRef<void()> body);
  // Prints the counters. The named ones must not be zero.
  static Counts ExpectCounted(const std::vector<std::string>& names);

  uint64_t seed_;
  std::mt19937_64 random_;
};

}  // namespace viewkeeper::fault
