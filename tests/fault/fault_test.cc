#include "tests/fault/fault_test.h"

namespace viewkeeper::fault {
namespace {

uint64_t FirstSeed() {
  const char* text = std::getenv("VIEWKEEPER_FAULT_SEED");
  return text != nullptr ? std::stoull(text) : 0;
}

class FaultyDisk final : public testing::Environment {
  void SetUp() override {
    PutDiskUnderRocksDb();
    PutDiskUnderSqlite();
    Node::WatchCrashPoints();
  }
};

[[maybe_unused]] const testing::Environment* const kDisk = testing::AddGlobalTestEnvironment(new FaultyDisk);

}  // namespace

Faults::Faults() : seed_(FirstSeed() * 30'000), random_(seed_) { TakeCounts(); }

bool Faults::Passes(const std::string& name, absl::FunctionRef<void()> body) {
  const Status status = Catch(body);
  if (!status.ok()) ADD_FAILURE() << name << ": " << status.error().ToString();
  return status.ok();
}

Counts Faults::ExpectCounted(const std::vector<std::string>& names) {
  Counts counts = TakeCounts();
  for (const auto& [name, count] : counts) fmt::print("{:9} {}\n", count, name);
  for (const std::string& name : names) EXPECT_TRUE(counts.contains(name)) << "never happened: " << name;
  return counts;
}

INSTANTIATE_TEST_SUITE_P(, Faults, testing::Values(StoreKind::kRocksDb, StoreKind::kSqlite),
                         [](const auto& info) { return info.param == StoreKind::kRocksDb ? "rocksdb" : "sqlite"; });

}  // namespace viewkeeper::fault
