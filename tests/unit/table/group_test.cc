#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tests/unit/store/support.h"
#include "views/store/open_store.h"
#include "views/table/entry_format.h"
#include "views/table/group_cache.h"

namespace viewkeeper {
namespace {

using namespace std::string_literals;
using Entries = std::map<std::string, std::string>;

constexpr SpaceId kSpace = 0x0110;

// Short, with the lowest and highest bytes, and often a prefix of another.
std::string AnyKey(std::mt19937& random) {
  constexpr std::string_view kBytes("\0\1a\x7f\x80\xff", 6);
  std::string key(random() % 4, '\0');
  for (char& byte : key) byte = kBytes[random() % kBytes.size()];
  return key;
}

std::string AnyValue(std::mt19937& random) {
  const size_t size = random() % 100 == 0 ? 5000 : random() % 300;
  std::string value(size, static_cast<char>(random()));
  return value;
}

// A vector, so that the order counts.
using Listing = std::vector<std::pair<std::string, std::string>>;

auto AppendTo(Listing& listing) {
  return [&listing](const Entry& entry) {
    listing.emplace_back(entry.key, entry.value);
    return true;
  };
}

TEST(Chunk, AgreesWithAMapThroughSplits) {
  for (uint32_t seed = 1; seed <= 50; ++seed) {
    std::mt19937 random(seed);
    Chunk chunk;
    Entries model;
    for (int step = 0; step < 300; ++step) {
      const std::string key = AnyKey(random);
      ASSERT_EQ(chunk.Find(key), model.contains(key) ? std::optional(model[key]) : std::nullopt) << "seed " << seed;
      if (random() % 3 == 0) {
        chunk.Erase(key);
        model.erase(key);
      } else {
        chunk.Put(key, model[key] = AnyValue(random));
      }
      if (random() % 30 != 0) continue;
      const std::optional<Chunk> upper = chunk.Split();
      ASSERT_EQ(upper.has_value(), model.size() > 1) << "seed " << seed;
      if (!upper) continue;
      Listing listing;
      for (const Chunk* half : {&std::as_const(chunk), &*upper}) {
        ASSERT_FALSE(half->empty()) << "seed " << seed;
        Entry entry;
        for (EntryReader reader(half->entries()); reader.Next(entry);) listing.emplace_back(entry.key, entry.value);
      }
      ASSERT_EQ(listing, Listing(model.begin(), model.end())) << "seed " << seed;
      model.erase(model.find(std::string(upper->FirstKey())), model.end());
    }
  }
}

// Reads many values as soon as they are asked for, as a store's second thread may.
class EagerStore final : public Store, private StoreReader {
 public:
  Status Put(std::string_view key, std::string_view value) override { return store_->Put(key, value); }
  Status Delete(std::string_view key) override { return store_->Delete(key); }
  Status Flush() override { return store_->Flush(); }
  Status Commit() override { return store_->Commit(); }
  StoreReader& writer_view() override { return *this; }
  Result<std::unique_ptr<StoreReader>> Snapshot() override { return store_->Snapshot(); }
  ViewMirror* mirror() override { return nullptr; }
  uint64_t SizeOnDisk() const override { return 0; }

 private:
  struct Values final : PendingValues {
    Status Visit(ValueVisitor visit) override {
      for (size_t i = 0; i < read.size() && visit(i, read[i]);) ++i;
      return {};
    }
    std::vector<std::optional<std::string>> read;
  };

  Result<bool> Get(std::string_view key, std::string& value) override { return store_->writer_view().Get(key, value); }
  std::unique_ptr<PendingValues> GetMany(std::span<const std::string_view> keys) override {
    auto values = std::make_unique<Values>();
    const auto keep = [&](size_t /*i*/, std::optional<std::string_view> value) {
      values->read.emplace_back(value);
      return true;
    };
    store_->writer_view().GetMany(keys)->Visit(keep).OrThrow();
    return values;
  }
  std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) override {
    return store_->writer_view().Scan(range, direction);
  }

  std::unique_ptr<Store> store_ = MakeMemoryStore();
};

// A space of groups beside a map of maps, with so little memory that groups are written out and evicted all the time.
class GroupTrial {
 public:
  explicit GroupTrial(uint32_t seed) : random_(seed), budget_{size_t{16'384} << seed % 6} {
    cache_.emplace(*store_, budget_);
  }

  void Step() {
    // Group 0 gets half of all writes, and so grows large.
    const std::string group = GroupKey(random_() % 2 == 0 ? 0 : random_() % 600);
    const auto choice = random_() % 1000;
    if (choice < 600) {
      const std::string key = AnyKey(random_);
      space().Put(space().At(group), key, model_[group][key] = AnyValue(random_));
    } else if (choice < 850) {
      Erase(group, AnyKey(random_));
    } else if (choice < 854) {
      emptied_large_groups += space().At(group).is_large() ? 1 : 0;
      while (!model_[group].empty()) Erase(group, std::string(model_[group].begin()->first));
      ASSERT_TRUE(space().At(group).empty());
    } else if (choice < 870) {
      CheckGroupsAhead();
    } else if (choice < 985) {
      CheckGroup(group);
    } else if (choice < 990) {
      CheckAllGroups();
    } else {
      Commit();
    }
    cache_->Relieve();
    full_caches += cache_->IsFull() ? 1 : 0;
  }

  int emptied_large_groups = 0;
  int full_caches = 0;

 private:
  static std::string GroupKey(size_t number) { return {static_cast<char>(number >> 8), static_cast<char>(number)}; }
  GroupSpace& space() { return cache_->Space(kSpace); }

  void Erase(const std::string& group, const std::string& key) {
    space().Erase(space().At(group), key);
    model_[group].erase(key);
  }

  void CheckGroup(const std::string& group) {
    const Entries& entries = model_[group];
    const std::string start = AnyKey(random_);
    ASSERT_EQ(space().At(group).Find(start), entries.contains(start) ? std::optional(entries.at(start)) : std::nullopt);
    const std::string prefix = start.substr(0, random_() % 3);
    Listing expected;
    for (const auto& entry : entries) {
      if (entry.first >= start && entry.first.starts_with(prefix)) expected.emplace_back(entry);
    }
    Listing listing;
    space().At(group).Scan(start, prefix.size(), AppendTo(listing));
    ASSERT_EQ(listing, expected);
  }

  void CheckGroupsAhead() {
    const std::vector<std::string> groups = std::exchange(upcoming_, std::vector<std::string>(random_() % 200));
    for (std::string& group : upcoming_) group = GroupKey(random_() % 700);
    const auto check = [&](const std::string& group) {
      CheckGroup(group);
      cache_->Relieve();
    };
    const auto expect = [&](const std::string& group) { space().Expect(group); };
    cache_->WorkThrough<std::string>(groups, expect, check);
    std::ranges::for_each(upcoming_, expect);
    cache_->ReadAhead();
  }

  Listing Everything() const {
    Listing listing;
    for (const auto& [group, entries] : model_) {
      for (const auto& [key, value] : entries) listing.emplace_back(group + key, value);
    }
    return listing;
  }

  void CheckAllGroups() {
    Listing listing;
    const auto visit = [&](Group& group) {
      group.Scan({}, 0, [&](const Entry& entry) {
        listing.emplace_back(std::string(group.key()).append(entry.key), entry.value);
        return true;
      });
    };
    space().VisitGroups({}, visit, [&] { cache_->Relieve(); });
    ASSERT_TRUE(listing == Everything());
  }

  // A reader with no cache finds the same, and the store keeps no part that no group lists.
  void Commit() {
    cache_->Commit();
    const std::unique_ptr<StoreReader> reader = store_->Snapshot().OrThrow();
    Listing listing;
    size_t parts_stored = 0;
    size_t parts_listed = 0;
    for (const auto cursor = reader->Scan({}, Direction::kForward); cursor->Next().OrThrow();) {
      const ValueTag tag = TagOf(cursor->value());
      parts_stored += tag == ValueTag::kPart ? 1 : 0;
      if (tag == ValueTag::kDirectory) parts_listed += ReadDirectory(cursor->value()).size();
      if (tag == ValueTag::kPart) continue;
      ASSERT_GT(cursor->value().size(), 1);
      VisitStoredGroup(*reader, cursor->key(), cursor->value(), [&](const Entry& entry) {
        listing.emplace_back(std::string(cursor->key().substr(kSpacePrefixBytes)).append(entry.key), entry.value);
        return true;
      });
    }
    ASSERT_EQ(parts_stored, parts_listed);
    ASSERT_TRUE(listing == Everything());
    if (random_() % 2 == 0) cache_.emplace(*store_, budget_);
  }

  std::mt19937 random_;
  MemoryBudget budget_;
  std::unique_ptr<Store> store_ = std::make_unique<EagerStore>();
  std::optional<GroupCache> cache_;
  std::vector<std::string> upcoming_;
  std::map<std::string, Entries> model_;
};

TEST(GroupSpace, AgreesWithAMapThroughSplitsAndEviction) {
  int emptied_large_groups = 0;
  int full_caches = 0;
  for (uint32_t seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    GroupTrial trial(seed);
    for (int step = 0; step < 3000; ++step) ASSERT_NO_FATAL_FAILURE(trial.Step());
    emptied_large_groups += trial.emptied_large_groups;
    full_caches += trial.full_caches;
  }
  EXPECT_GT(emptied_large_groups, 0);
  EXPECT_GT(full_caches, 0);
}

TEST(StoredBytes, OfGroups) {
  const std::unique_ptr<Store> store = MakeMemoryStore();
  GroupCache cache(*store, {});
  GroupSpace& space = cache.Space(kSpace);
  const std::string large(3000, 'v');
  space.Put(space.At("g"), "k", "value");
  space.Put(space.At("h"), "p", large);
  space.Put(space.At("h"), "q", large);
  cache.Commit();
  Listing stored;
  for (const auto cursor = store->writer_view().Scan({}, Direction::kForward); cursor->Next().OrThrow();)
    stored.emplace_back(cursor->key(), cursor->value());
  EXPECT_EQ(stored, (Listing{{"\x01\x10g", "\0\1k\5value"s},
                             {"\x01\x10h", "\1\0\1q"s},
                             {"\x01\x10h\0"s, "\2\1p\xb8\x17" + large},
                             {"\x01\x10h\0q"s, "\2\1q\xb8\x17" + large}}));
}

TEST(StoredBytes, OfEntries) {
  const std::pair<RowState, std::string> cases[] = {{RowState::kLive, "\x0chisrow"},
                                                    {RowState::kDeleted, "\x0dhisrow"},
                                                    {RowState::kExpired, "\x0ehisrow"},
                                                    {RowState::kElsewhere, "\x0fhisrow"}};
  for (const auto& [state, expected] : cases) {
    std::string bytes;
    TableEntry{state, "his", "row"}.Write(bytes);
    EXPECT_EQ(bytes, expected);
    const TableEntry entry = TableEntry::Read(expected);
    EXPECT_TRUE(entry.state == state && entry.history == "his" && entry.row == "row");
  }
  std::string bytes;
  BagEntry{64, true, "row"}.Append(bytes);
  EXPECT_EQ(bytes, "\x81\x01row");
  const BagEntry bag = BagEntry::Read(bytes);
  EXPECT_TRUE(bag.copies == 64 && bag.failed && bag.row == "row");
  EXPECT_THROW(TableEntry::Read("\x0chi"), Failure);
  EXPECT_THROW(TagOf("\3"), Failure);
}

struct CommitSize {
  double pieces;
  double share_of_cache;
};

// Each changed group brings other writes with it, as indexes and the feed do.
CommitSize SizeOfTheFifthCommit(size_t other_bytes) {
  constexpr size_t kGroupBytes = 1000;
  const TemporaryFolder folder;
  const MemoryBudget budget{.total_bytes = 8 << 20};
  const auto store = OpenStore(StoreKind::kRocksDb, folder.path(), budget).OrThrow();
  GroupCache cache(*store, budget);
  GroupSpace& space = cache.Space(kSpace);
  size_t groups = 0;
  for (int commit = 0, key = 0; commit < 5; ++commit) {
    for (groups = 0; !cache.IsFull(); ++key, ++groups) {
      space.Put(space.At(std::to_string(key)), "", std::string(kGroupBytes, 'v'));
      store->Put(SpaceKey(kSpace + 1, std::to_string(key)), std::string(other_bytes, 'v')).OrThrow();
    }
    cache.Commit();
  }
  return {store->last_commit_pieces(),
          static_cast<double>(groups * kGroupBytes) / static_cast<double>(budget.row_cache_bytes())};
}

TEST(GroupCache, FitsCommitsToTheCacheAndToOnePieceUnlessTheyWouldBeTiny) {
  for (const size_t other_bytes : {0, 100}) EXPECT_NEAR(SizeOfTheFifthCommit(other_bytes).share_of_cache, 0.55, 0.02);
  for (const size_t other_bytes : {500, 1500}) EXPECT_NEAR(SizeOfTheFifthCommit(other_bytes).pieces, 0.93, 0.02);
  EXPECT_GT(SizeOfTheFifthCommit(5000).pieces, 4);
}

}  // namespace
}  // namespace viewkeeper
