#include "views/base/attempt.h"

#include <gtest/gtest.h>

#include "tests/unit/store/support.h"

namespace viewkeeper {
namespace {

using namespace std::chrono_literals;

TEST(Attempt, EndsAtItsTimeOrItsBytesAndNoCatchStopsThat) {
  const auto rows = [](int count, size_t bytes) {
    return [=] {
      for (int i = 0; i < count; ++i) EXPECT_TRUE(Catch([&] { Attempt::NoteRow(bytes); }).ok());
    };
  };
  EXPECT_TRUE(Attempt::Run(1h, rows(1000, 100)));
  EXPECT_FALSE(Attempt::Run(0us, rows(1000, 100)));
  EXPECT_FALSE(Attempt::Run(1h, rows(1, 1 << 20)));
  EXPECT_FALSE(Catch([] { return Attempt::Run(1h, [] { Throw(sqlstate::kIo, "a fault"); }); }).ok());
  EXPECT_FALSE(Attempt::is_running());
}

TEST(Attempts, PauseUnlessNearlyAllSucceed) {
  Attempts attempts(1h);
  const auto begun_if_failing_each = [&](int period) {
    int begun = 0;
    for (int read = 0; read < 1000; ++read) {
      attempts.Try([&] {
        if (++begun % period == 0) Attempt::GiveUpIfRunning();
      });
    }
    return begun;
  };
  EXPECT_EQ(begun_if_failing_each(20), 1000);
  EXPECT_LT(begun_if_failing_each(1), 20);
  EXPECT_LT(begun_if_failing_each(2), 40);
  EXPECT_GT(begun_if_failing_each(100), 850);
  EXPECT_EQ(begun_if_failing_each(100), 1000);
}

TEST(Attempt, DoesNotWadeThroughDeletedKeys) {
  const TemporaryFolder folder;
  const auto store = OpenStore(StoreKind::kRocksDb, folder.path(), {}).OrThrow();
  const auto key = [](int number) { return fmt::format("b{:04}", number); };
  for (const char* kept : {"a", "c"}) store->Put(kept, "kept").OrThrow();
  for (int i = 0; i < 2000; ++i) store->Put(key(i), "gone").OrThrow();
  store->Commit().OrThrow();
  EXPECT_TRUE(Attempt::Run(1h, [&] { EXPECT_EQ(ReadAll(*store->Snapshot().OrThrow()).size(), 2002); }));
  for (int i = 0; i < 2000; ++i) store->Delete(key(i)).OrThrow();
  store->Commit().OrThrow();
  for (const Direction direction : {Direction::kForward, Direction::kBackward}) {
    const auto read = [&] { EXPECT_EQ(ReadAll(*store->Snapshot().OrThrow(), {}, direction).size(), 2); };
    EXPECT_FALSE(Attempt::Run(1h, read));
    read();
  }
}

}  // namespace
}  // namespace viewkeeper
