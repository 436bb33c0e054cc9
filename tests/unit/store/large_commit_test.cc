// What is special to many keys at once: their order, reading them together, and RocksDB's tables.

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "tests/unit/store/support.h"
#include "views/store/files.h"
#include "views/store/key_order.h"

namespace viewkeeper {
namespace {

TEST(KeyOrder, IsThatOfAStableSort) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    std::vector<std::string> keys(random() % 300, std::string(random() % 80, '\0'));
    for (std::string& key : keys) {
      for (size_t extra = random() % 12; extra > 0; --extra) key.push_back("\0\0\x01\xff"[random() % 4]);
    }
    std::vector<uint32_t> expected(keys.size());
    std::iota(expected.begin(), expected.end(), 0);
    const auto key_of = [&](size_t i) -> std::string_view { return keys[i]; };
    std::ranges::stable_sort(expected, {}, key_of);
    ASSERT_EQ(KeyOrder(keys.size(), key_of), expected) << "round " << round;
  }
}

TEST(GetMany, VisitsEachKeyInTurnHoweverManyAndLarge) {
  for (const StoreKind kind : {StoreKind::kRocksDb, StoreKind::kSqlite}) {
    const TemporaryFolder folder;
    const auto store = OpenStore(kind, folder.path(), {}).OrThrow();
    std::map<std::string, std::optional<std::string>> model;
    for (int i = 0; i < 9000; ++i) {
      const std::string key = std::to_string(10000 + i);
      if (i % 3 == 0) model[key] = key + std::string(i % 2900 < 24 ? 400'000 : i % 50, 'v');
      if (model[key]) store->Put(key, *model[key]).OrThrow();
    }
    store->Commit().OrThrow();
    std::vector<std::string_view> keys;
    keys.reserve(model.size());
    for (const auto& [key, value] : model) keys.push_back(key);
    for (const size_t wanted : {keys.size(), size_t{10}, size_t{3000}}) {
      size_t visited = 0;
      const auto check = [&](size_t i, std::optional<std::string_view> value) {
        EXPECT_TRUE(i == visited && value == model.at(std::string(keys[i]))) << keys[i];
        return ++visited < wanted;
      };
      store->writer_view().GetMany(keys)->Visit(check).OrThrow();
      EXPECT_EQ(visited, wanted);
    }
  }
}

TEST(RocksDbTables, ACommitSaysHowManyPiecesItTook) {
  const TemporaryFolder folder;
  const MemoryBudget budget{.total_bytes = 1 << 20};
  const auto store = OpenStore(StoreKind::kRocksDb, folder.path(), budget).OrThrow();
  for (const int tenths : {5, 25, 1}) {
    for (int i = 0; i < tenths; ++i)
      store->Put(std::to_string(i), std::string(budget.write_piece_bytes() / 10, 'v')).OrThrow();
    store->Commit().OrThrow();
    EXPECT_NEAR(store->last_commit_pieces(), tenths / 10.0, 0.05);
  }
}

uintmax_t LogBytes(const std::string& folder) {
  uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() == ".log") bytes += file.file_size();
  }
  return bytes;
}

// That reader may have missed the table, and would apply the log over the hole.
TEST(RocksDbTables, NothingIsLoggedAfterOneWhileAReaderIsOpening) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/rocksdb";
  const auto store = OpenStore(StoreKind::kRocksDb, folder.path(), kTinyBudget).OrThrow();
  const auto commit = [&](std::string_view key, size_t size) {
    store->Put(key, std::string(size, 'v')).OrThrow();
    store->Commit().OrThrow();
  };
  AdvisoryLock reader(path + "/READERS", AdvisoryLock::Access::kRead);
  reader.WaitForShared();
  commit("large", kTinyBudget.write_piece_bytes() / 2);
  commit("small", 1);
  EXPECT_EQ(LogBytes(path), 0);
  reader.Unlock();
  commit("later", 1);
  EXPECT_GT(LogBytes(path), 0);
  EXPECT_EQ(ReadAll(*OpenStoreForReading(folder.path()).OrThrow()).size(), 3);
}

}  // namespace
}  // namespace viewkeeper
