#include <lz4frame.h>

#include "tests/unit/store/support.h"
#include "views/backup/backup_format.h"
#include "views/backup/backup_writer.h"
#include "views/backup/restorer.h"
#include "views/engine/engine.h"

namespace viewkeeper {
namespace {

using namespace std::string_literals;

constexpr int64_t kRows = 3000;
constexpr MemoryBudget kBudget{.total_bytes = 32 << 20};

Schema SchemaWith(std::string_view condition) {
  const std::string text = fmt::format(
      "CREATE TABLE t (id bigint PRIMARY KEY); CREATE MATERIALIZED VIEW v AS SELECT id FROM t WHERE {};", condition);
  return Schema::Compile({{"schema.sql", text}}, {}).OrThrow();
}

std::string BackUp(ViewReader reader, StoreKind kind) {
  std::string bytes;
  for (BackupWriter writer(std::move(reader), kind); !writer.is_done();) writer.Next(bytes).OrThrow();
  return bytes;
}

void Restore(std::string_view bytes, const std::string& folder) {
  Restorer restorer(folder, std::nullopt, kTinyBudget);
  restorer.Read(bytes);
  restorer.Finish();
}

int64_t CountRows(const Engine& engine) {
  int64_t rows = 0;
  engine.Read()
      .OrThrow()
      .Dump(
          0, [&](RowView) { ++rows; }, [](const Error& error) { Throw(error); })
      .OrThrow();
  return rows;
}

class BackupTest : public testing::TestWithParam<StoreKind> {
 protected:
  void SetUp() override {
    const std::unique_ptr<Engine> engine = Open(original_, "id > 0");
    ChangeBatch batch(engine->schema().tables());
    const ChangeHeader header{.origin = batch.AddOrigin("topic", 0, "shop", ""), .position = {1, 1, 1, 1}};
    for (int64_t id = 1; id <= kRows; ++id) batch.Add(header, 0, std::vector{Value::Int(id)});
    engine->Apply(batch).OrThrow();
    engine->Commit().OrThrow();
  }

  static std::unique_ptr<Engine> Open(const TemporaryFolder& folder, std::string_view condition) {
    return Engine::Open(SchemaWith(condition), OpenStore(GetParam(), folder.path(), kBudget).OrThrow(),
                        {.budget = kBudget})
        .OrThrow();
  }

  TemporaryFolder original_;
};

TEST_P(BackupTest, LeavesOutAnOpenCommitThatIsLargerThanMemory) {
  const std::unique_ptr<Store> store = OpenStore(GetParam(), original_.path(), kTinyBudget).OrThrow();
  const auto back_up = [](Result<std::unique_ptr<StoreReader>> reader) {
    return BackUp(ViewReader::Open(std::move(reader).OrThrow()).OrThrow(), GetParam());
  };
  const std::string before = back_up(store->Snapshot());
  for (const auto& [key, value] : ReadAll(store->writer_view())) store->Put(key, "overwritten").OrThrow();
  for (size_t i = 0; i < 2 * kTinyBudget.total_bytes / 1000; ++i)
    store->Put(fmt::format("new{}", i), std::string(1000, 'x')).OrThrow();
  store->Flush().OrThrow();
  EXPECT_TRUE(back_up(store->Snapshot()) == before);
  EXPECT_TRUE(back_up(OpenStoreForReading(original_.path())) == before);
  const TemporaryFolder copy;
  Restore(before, copy.path());
  EXPECT_EQ(CountRows(*Open(copy, "id > 0")), kRows);
}

TEST_P(BackupTest, ACopyFinishesTheChangeOfAViewThatWasUnderWay) {
  const auto step = [](Engine& engine) {
    engine.RebuildSome().OrThrow();
    engine.Commit().OrThrow();
  };
  const std::unique_ptr<Engine> engine = Open(original_, "id > 1000");
  ASSERT_TRUE(engine->AwaitsRebuilding());
  for (int steps = 0; steps < 4 && engine->AwaitsRebuilding(); ++steps, step(*engine)) {
    const TemporaryFolder folder;
    Restore(BackUp(engine->Read().OrThrow(), GetParam()), folder.path());
    const std::unique_ptr<Engine> copy = Open(folder, "id > 1000");
    EXPECT_EQ(CountRows(*copy), CountRows(*engine));
    while (copy->AwaitsRebuilding()) step(*copy);
    EXPECT_EQ(CountRows(*copy), kRows - 1000);
  }
}

INSTANTIATE_TEST_SUITE_P(Stores, BackupTest, testing::Values(StoreKind::kRocksDb, StoreKind::kSqlite));

TEST(RestoreTest, RefusesContentThatNoBackupHasThoughItsFrameIsSound) {
  const std::string head = std::string(kBackupMark) + "\1\0"s;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {std::string(kBackupMark) + "\2\0"s, "has format 2"},
      {std::string(kBackupMark) + "\1\7", "no known kind"},
      {head + "\1\xff\0\0\1"s, "out of place"},
      {head + "\1b\0\1a\0\0\2"s, "out of place"},
      {head + "\1a\xff\xff\xff\xff\x7f", "too large"},
      {head + "\1a\0\0\2"s, "entries are missing"},
      {head + "\1a\0"s, "cut short"},
      {head + "\0\0\0"s, "follow the last"},
      {head + "\4../x\0\0\1"s, "has lost"},
  };
  for (const auto& [content, cause] : cases) {
    std::string bytes(LZ4F_compressFrameBound(content.size(), nullptr), '\0');
    bytes.resize(LZ4F_compressFrame(bytes.data(), bytes.size(), content.data(), content.size(), nullptr));
    const TemporaryFolder folder;
    const Status restored = Catch([&] { Restore(bytes, folder.path()); });
    EXPECT_TRUE(FailsWith(restored, cause));
    EXPECT_FALSE(FindStore(folder.path()).OrThrow());
  }
}

}  // namespace
}  // namespace viewkeeper
