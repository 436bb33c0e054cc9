#include "views/store/read_cache.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace viewkeeper {
namespace {

// The cache is small, so that rings wrap and keys share stamps and sets.
TEST(ReadCacheTest, GivesEachSnapshotWhatItsCommitHolds) {
  using State = std::map<std::string, std::string>;
  ReadCache cache(32 << 10);
  std::vector<State> commits(1);
  State open;
  std::mt19937 random(1);
  int hits = 0;
  for (int step = 0; step < 100'000; ++step) {
    const std::string key = std::to_string(random() % 400);
    if (step % 500 == 0) commits.push_back(open);
    if (step % 20 == 0) {
      cache.NoteWrite(key, commits.size());
      open[key] = std::string(random() % 200, static_cast<char>(step / 20));
      if (random() % 4 == 0) open.erase(key);
    }
    const size_t commit = commits.size() - 1 - random() % std::min<size_t>(commits.size(), 4);
    const auto stored = commits[commit].find(key);
    const bool exists = stored != commits[commit].end();
    std::string value = "untouched";
    if (const std::optional<bool> found = cache.Find(key, commit, value)) {
      ASSERT_EQ(*found, exists) << "step " << step;
      ASSERT_EQ(value, exists ? stored->second : "untouched") << "step " << step;
      ++hits;
    } else {
      cache.Keep(key, commit, exists ? std::optional<std::string_view>(stored->second) : std::nullopt);
    }
  }
  EXPECT_GT(hits, 20'000);
  EXPECT_LT(hits, 90'000);
}

// Reads each key once, and says how many the cache did not know.
int Misses(ReadCache& cache, int keys, ReadCache::Commit commit) {
  int misses = 0;
  std::string value;
  for (int key = 0; key < keys; ++key) {
    const auto read = [&]() -> Result<bool> {
      ++misses;
      value.assign(50, 'v');
      return true;
    };
    cache.Get(std::to_string(key), commit, value, read).OrThrow();
  }
  return misses;
}

TEST(ReadCacheTest, KeepsWhatIsOftenReadWhileOtherKeysAreWritten) {
  constexpr int kKeys = 6000;  // Over half of what fits.
  constexpr int kChanging = 400;
  constexpr int kCommits = 50;
  ReadCache cache(1 << 20);
  EXPECT_EQ(Misses(cache, kKeys, 0), kKeys);
  int needless_misses = 0;
  for (ReadCache::Commit commit = 1; commit <= kCommits; ++commit) {
    for (int key = 0; key < kChanging; ++key) {
      cache.NoteWrite(std::to_string(key), commit);
      cache.NoteWrite(fmt::format("unread {} {}", commit, key), commit);
    }
    const int misses = Misses(cache, kKeys, commit);
    ASSERT_GE(misses, kChanging);
    needless_misses += misses - kChanging;
  }
  EXPECT_LT(needless_misses, kCommits * kKeys / 40);
}

}  // namespace
}  // namespace viewkeeper
