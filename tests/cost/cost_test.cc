// One event's work, counted as calls to the store with nothing cached, must not grow with a table or a group.

#include <gtest/gtest.h>

#include "tests/cost/scenarios/scenarios.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

// Lends a store to an engine, and counts the entries that it reads and writes.
class CountingStore final : public Store, private StoreReader {
 public:
  CountingStore(Store& store, int64_t& entries) : store_(store), entries_(entries) {}

  Status Put(std::string_view key, std::string_view value) override { return ++entries_, store_.Put(key, value); }
  Status Delete(std::string_view key) override { return ++entries_, store_.Delete(key); }
  Status Flush() override { return on_flush(), store_.Flush(); }
  Status Commit() override { return store_.Commit(); }
  StoreReader& writer_view() override { return *this; }
  Result<std::unique_ptr<StoreReader>> Snapshot() override { return store_.Snapshot(); }
  ViewMirror* mirror() override { return nullptr; }
  uint64_t SizeOnDisk() const override { return 0; }

  std::function<void()> on_flush = [] {};

 private:
  struct CountingCursor final : Cursor {
    CountingCursor(std::unique_ptr<Cursor> cursor, int64_t& entries) : cursor(std::move(cursor)), entries(entries) {}
    Result<bool> Next() override { return ++entries, cursor->Next(); }
    std::string_view key() const override { return cursor->key(); }
    std::string_view value() const override { return cursor->value(); }

    std::unique_ptr<Cursor> cursor;
    int64_t& entries;
  };

  Result<bool> Get(std::string_view key, std::string& value) override {
    return ++entries_, store_.writer_view().Get(key, value);
  }
  std::unique_ptr<Cursor> Scan(const KeyRange& range, Direction direction) override {
    return std::make_unique<CountingCursor>(store_.writer_view().Scan(range, direction), entries_);
  }

  Store& store_;
  int64_t& entries_;
};

int64_t EntriesForOneEvent(const CostScenario& scenario, int64_t size) {
  const std::unique_ptr<Store> store = MakeMemoryStore();
  int64_t entries = 0;
  const auto open = [&] {
    return Engine::Open(SchemaOf(scenario), std::make_unique<CountingStore>(*store, entries), {}).OrThrow();
  };
  std::unique_ptr<Engine> engine = open();
  Feeder loader(*engine);
  scenario.load(loader, size);
  loader.Commit();
  engine = open();
  entries = 0;
  Feeder feeder(*engine);
  scenario.change(feeder, size, 0);
  feeder.Commit();

  int64_t greatest = 0;
  const auto note = [&](RowView row) { greatest = std::max(greatest, row[1].as_int()); };
  engine->Read().OrThrow().List(0, {}, note).OrThrow();
  EXPECT_TRUE(greatest == size || greatest == 1'000'000) << "the event did not reach the view";
  return entries;
}

TEST(Cost, OneEventDoesNotGrowWithItsGroup) {
  for (const CostScenario& scenario : CostScenarios()) {
    SCOPED_TRACE(scenario.name);
    const int64_t small = EntriesForOneEvent(scenario, 5'000);
    EXPECT_LE(EntriesForOneEvent(scenario, 50'000), small + 8);
    EXPECT_LT(small, 400);
  }
}

TEST(Cost, AFanOutLargerThanMemoryIsOneCommit) {
  constexpr int64_t kOrders = 40'000;
  const std::unique_ptr<Store> store = MakeMemoryStore();
  int64_t entries = 0;
  auto lent = std::make_unique<CountingStore>(*store, entries);
  CountingStore& counting = *lent;
  const auto engine =
      Engine::Open(SchemaOf(CarrierScenario()), std::move(lent), {.budget = {size_t{5} << 20}}).OrThrow();
  Feeder feeder(*engine);
  CarrierScenario().load(feeder, kOrders);
  feeder.Commit();

  const auto expect_code = [&](int64_t code) {
    ViewReader reader = engine->Read().OrThrow();
    for (const int64_t order : {int64_t{0}, kOrders / 2, kOrders - 1}) EXPECT_EQ(ReadCell(reader, order, 1), code);
  };
  int pieces = 0;
  counting.on_flush = [&] {
    ++pieces;
    expect_code(0);
  };
  const uint64_t keys_before = engine->keys_recomputed();
  CarrierScenario().change(feeder, kOrders, 0);
  feeder.Commit();
  EXPECT_GT(pieces, 2);
  EXPECT_EQ(engine->keys_recomputed() - keys_before, kOrders);
  expect_code(1);
}

}  // namespace
}  // namespace viewkeeper
