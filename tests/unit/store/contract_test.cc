// What every store promises, checked on each of them.

#include <atomic>
#include <deque>
#include <map>
#include <random>
#include <thread>

#include "tests/unit/store/support.h"

namespace viewkeeper {
namespace {

using namespace std::string_literals;
using Model = std::map<std::string, std::string>;

class StoreContract : public testing::TestWithParam<std::string> {
 protected:
  StoreContract() { Open(); }

  bool is_durable() const { return GetParam() != "memory"; }

  void Open() {
    store_.reset();
    const StoreKind kind = GetParam() == "rocksdb" ? StoreKind::kRocksDb : StoreKind::kSqlite;
    store_ = is_durable() ? OpenStore(kind, folder_.path(), kTinyBudget).OrThrow() : MakeMemoryStore();
  }

  void Put(std::string_view key, std::string_view value) { store_->Put(key, value).OrThrow(); }
  void Commit() { store_->Commit().OrThrow(); }
  std::unique_ptr<StoreReader> Snapshot() { return store_->Snapshot().OrThrow(); }

  TemporaryFolder folder_;
  std::unique_ptr<Store> store_;
};

std::string RandomKey(std::mt19937& random) {
  std::string key(1, "\0ab\xfe"[random() % 4]);
  for (size_t extra = random() % 4; extra > 0; --extra) key.push_back("\0\x01x\x80\xff"[random() % 5]);
  return key;
}

void ExpectReads(StoreReader& reader, const Model& model, std::mt19937& random) {
  ASSERT_TRUE(ReadAll(reader) == Entries(model.begin(), model.end()));
  for (int i = 0; i < 4; ++i) {
    const KeyRange range{i == 0 ? "" : RandomKey(random), i == 1 ? "" : RandomKey(random)};
    Entries expected;
    for (const auto& entry : model) {
      if (entry.first >= range.begin && (range.end.empty() || entry.first < range.end)) expected.emplace_back(entry);
    }
    ASSERT_TRUE(ReadAll(reader, range) == expected);
    ASSERT_TRUE(ReadAll(reader, range, Direction::kBackward) == Entries(expected.rbegin(), expected.rend()));
  }
  for (int i = 0; i < 20; ++i) {
    const std::string key = RandomKey(random);
    std::string value = "untouched";
    ASSERT_EQ(reader.Get(key, value).OrThrow(), model.contains(key));
    ASSERT_TRUE(value == (model.contains(key) ? model.at(key) : "untouched"));
  }
}

TEST_P(StoreContract, FlushShowsWritesToTheWriterAndCommitToNewSnapshots) {
  const Entries written{{"\0"s, ""}, {"a", "1\0"s}};
  for (const auto& [key, value] : written) Put(key, value);
  store_->Flush().OrThrow();
  const auto early = Snapshot();
  EXPECT_EQ(ReadAll(store_->writer_view()), written);
  Commit();
  EXPECT_EQ(ReadAll(*early), Entries());
  EXPECT_EQ(ReadAll(*Snapshot()), written);
  EXPECT_EQ(store_->SizeOnDisk() > 0, is_durable());
}

TEST_P(StoreContract, CursorsAreIndependentAndStayAtTheirEnd) {
  Put("a", "1");
  Put("b", "2");
  Commit();
  const auto snapshot = Snapshot();
  const auto first = snapshot->Scan({}, Direction::kForward);
  const auto second = snapshot->Scan({"b", ""}, Direction::kForward);
  ASSERT_TRUE(first->Next().OrThrow() && second->Next().OrThrow());
  std::string value;
  EXPECT_TRUE(snapshot->Get("b", value).OrThrow());
  EXPECT_EQ(first->value(), "1");
  EXPECT_EQ(second->value(), "2");
  EXPECT_FALSE(second->Next().OrThrow());
  EXPECT_FALSE(second->Next().OrThrow());
}

TEST_P(StoreContract, AgreesWithAModel) {
  Model committed;
  Model current;
  std::deque<std::string> lent;
  for (uint32_t seed = 1; seed <= 120; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    auto held = Snapshot();
    const Model held_model = committed;
    for (size_t writes = random() % 4 == 0 ? 600 : random() % 20; writes > 0; --writes) {
      const std::string key = RandomKey(random);
      if (random() % 4 == 0) {
        store_->Delete(key).OrThrow();
        current.erase(key);
      } else {
        current[key] = std::to_string(random()) + std::string(random() % 8 == 0 ? 4000 : random() % 99, 'v');
        (random() % 2 == 0 ? store_->Put(key, current[key]) : store_->PutLent(key, lent.emplace_back(current[key])))
            .OrThrow();
      }
    }
    const size_t action = random() % 8;
    if (action < 4) {
      Commit();
      committed = current;
    } else if (action < 7) {
      store_->Flush().OrThrow();
    }
    if (action < 7) lent.clear();
    if (action < 7) ExpectReads(store_->writer_view(), current, random);
    ExpectReads(*Snapshot(), committed, random);
    ExpectReads(*held, held_model, random);
    held.reset();
    if (is_durable()) ExpectReads(*OpenStoreForReading(folder_.path()).OrThrow(), committed, random);
    if (is_durable() && random() % 5 == 0) {
      Open();
      current = committed;
      ExpectReads(store_->writer_view(), current, random);
    }
    if (HasFailure()) return;
  }
}

TEST_P(StoreContract, ATransactionLargerThanMemoryIsAllOrNothing) {
  const auto write = [&](int count, char fill) {
    for (int i = 0; i < count; ++i) Put(std::to_string(10000 + i), std::string(1000, fill));
    Put("large", std::string(3 * kTinyBudget.write_piece_bytes(), fill));
  };
  write(1000, 'a');
  EXPECT_EQ(ReadAll(*Snapshot()).size(), 0);
  Commit();
  const Entries committed = ReadAll(*Snapshot());
  ASSERT_EQ(committed.size(), 1001);

  write(2000, 'b');
  store_->Delete("10007").OrThrow();
  write(500, 'c');
  EXPECT_TRUE(ReadAll(*Snapshot()) == committed);
  if (!is_durable()) return;
  store_.reset();
  EXPECT_TRUE(ReadAll(*OpenStoreForReading(folder_.path()).OrThrow()) == committed);
  Open();
  EXPECT_TRUE(ReadAll(store_->writer_view()) == committed);
}

TEST_P(StoreContract, ASnapshotShowsTheLastCommitWheneverEarlierOnesEnded) {
  std::unique_ptr<StoreReader> across_commit;
  for (int round = 0; round < 3; ++round) {
    const Entries expected = {{"key", std::to_string(round)}};
    Put("key", expected[0].second);
    Commit();
    across_commit.reset();
    across_commit = Snapshot();
    EXPECT_TRUE(ReadAll(*across_commit) == expected);
    EXPECT_TRUE(ReadAll(*Snapshot()) == expected);
    EXPECT_TRUE(ReadAll(*Snapshot()) == expected);
  }
}

TEST_P(StoreContract, SnapshotsOnOtherThreadsSeeWholeCommitsInOrder) {
  constexpr size_t kKeys = 50;
  std::atomic<int> committed = 0;
  const auto write = [&](int round) {
    for (size_t key = 0; key < kKeys; ++key) {
      Put(std::to_string(key), std::to_string(round) + std::string(round % 4 == 0 ? 3000 : 10, ' '));
    }
    Commit();
    committed = round;
  };
  write(0);
  const auto read = [&](const std::stop_token& stop) {
    int latest = 0;
    do {
      latest = std::max(latest, committed.load());
      const auto snapshot = Snapshot();
      const Entries entries = ReadAll(*snapshot);
      ASSERT_EQ(entries.size(), kKeys);
      for (const auto& [key, scanned] : entries) {
        std::string by_key;
        ASSERT_TRUE(snapshot->Get(key, by_key).OrThrow());
        ASSERT_TRUE(scanned == entries[0].second && by_key == scanned);
      }
      ASSERT_GE(std::stoi(entries[0].second), latest);
      latest = std::stoi(entries[0].second);
    } while (!stop.stop_requested());
  };
  const std::jthread readers[] = {std::jthread(read), std::jthread(read), std::jthread(read)};
  for (int round = 1; round <= 40; ++round) write(round);
}

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, testing::Values("memory", "rocksdb", "sqlite"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace viewkeeper
