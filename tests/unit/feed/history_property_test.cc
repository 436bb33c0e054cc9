#include <map>
#include <random>

#include "service/ingest/pipeline.h"
#include "service/ingest/spool.h"
#include "service/metrics/lag.h"
#include "tests/unit/feed/fake_kafka.h"
#include "tests/unit/feed/support.h"
#include "tests/unit/store/support.h"

namespace viewkeeper {
namespace {

constexpr int kOrders = 8;
constexpr int kItems = 24;
constexpr int32_t kPartitions = 4;  // Of each topic. The last stays idle.

// A source database, what its connector sends, and the versions that the view `totals` must show.
class Model {
 public:
  Model(Random& random, int transactions) : random_(random) {
    std::vector<Sent> once;
    for (int i = 0; i < transactions; ++i) {
      const size_t start = once.size();
      Transact(static_cast<uint64_t>(i), once);
      // A connector that dies within a transaction goes back some way.
      if (Below(random, 12) == 0) {
        const auto next = once.begin() + static_cast<ptrdiff_t>(start);
        sent.insert(sent.end(), next, next + Below(random, once.size() - start));
        sent.insert(sent.end(), next - Below(random, std::min<size_t>(start, 20) + 1), next);
      }
      sent.insert(sent.end(), once.begin() + static_cast<ptrdiff_t>(start), once.end());
    }
  }

  std::deque<Sent> sent;
  std::map<int, Lines> versions;

 private:
  std::string Total(int order) const {
    if (!parcels_.contains(order)) return "";
    int total = 0;
    for (const auto& [id, item] : items_) total += item.first == order ? item.second : 0;
    return fmt::format("{}|{}|{}", order, parcels_.at(order), total);
  }

  // Ids, times and change positions all disagree with commit order here and there, as real ones do.
  void Transact(uint64_t number, std::vector<Sent>& out) {
    Event event{.time_us = kStartUs + static_cast<int64_t>(number) * 100,
                .transaction = 1000 + (number ^ 5),
                .previous_commit = 100'000 * (number + 2),
                .lsn = 100'000 * ((number ^ 1) + 1)};
    Lines before;
    for (int order = 0; order < kOrders; ++order) before.push_back(Total(order));
    for (int changes = 1 + Below(random_, Below(random_, 20) == 0 ? 200 : 4); changes > 0; --changes) {
      ++event.lsn;
      const int id = Change(event);
      const PartitionName partition{event.table, id % (kPartitions - 1)};
      out.push_back({partition, event.Json()});
      if (event.op == 'd') out.push_back({partition, "null"});
    }
    for (int order = 0; order < kOrders; ++order) {
      if (before[order] == Total(order)) continue;
      versions[order].push_back(
          fmt::format("{}@{} {}>{}", event.transaction, event.time_us - kStartUs, before[order], Total(order)));
    }
  }

  int Change(Event& event) {
    const bool is_order = Below(random_, 3) == 0;
    const int id = Below(random_, is_order ? kOrders : kItems);
    const bool exists = is_order ? parcels_.contains(id) : items_.contains(id);
    event.table = is_order ? "orders" : "items";
    event.op = exists ? "uuud"[Below(random_, 4)] : 'c';
    event.before = event.after = "null";
    if (event.op == 'd') {
      event.before = fmt::format(R"({{"id":{}}})", id);
      is_order ? parcels_.erase(id) : items_.erase(id);
    } else if (is_order) {
      event.after = fmt::format(R"({{"id":{},"parcels":{}}})", id, parcels_[id] = Below(random_, 3));
    } else {
      const auto [order, price] = items_[id] = {Below(random_, kOrders), Below(random_, 12)};
      event.after = fmt::format(R"({{"id":{},"order_id":{},"price":{}}})", id, order, price);
    }
    return id;
  }

  Random& random_;
  std::map<int, int> parcels_;
  std::map<int, std::pair<int, int>> items_;
};

struct Snapshot {
  std::string view;
  FeedId id;
  std::multiset<std::string> rows;
};

void ExpectReplayGivesTheView(const Engine& engine, Snapshot snapshot, Random& random) {
  SCOPED_TRACE(snapshot.view);
  FeedReader reader = FeedOf(engine, snapshot.view);
  const auto apply = [&](const FeedId& id, const ViewChange& change) {
    const std::string before = TextOf(reader, change.before);
    const std::string after = TextOf(reader, change.after);
    EXPECT_NE(before, after);
    EXPECT_TRUE(before.empty() || !snapshot.rows.extract(before).empty()) << before;
    if (!after.empty()) snapshot.rows.insert(after);
    snapshot.id = FeedId::Parse(id.ToString()).value();
    return Below(random, 5) != 0;  // Or else it resumes from this id.
  };
  while (snapshot.id != reader.end()) reader.ReadChanges(snapshot.id, apply).OrThrow();
  EXPECT_EQ(snapshot.rows, RowsOf(std::move(reader)));
}

void RunSeed(StoreKind kind, uint32_t seed, bool has_history) {
  SCOPED_TRACE(fmt::format("seed {}", seed));
  Random random(seed);
  const Model model(random, 150);
  FakeKafka kafka(random, model.sent, {{"orders", kPartitions}, {"items", kPartitions}});
  const Schema schema = Compile(kShop);
  EngineOptions options{.budget = kTinyBudget, .assume_complete = true, .feed = {.now_us = WallClockUs()}};
  if (has_history) options.feed.history_us = {{"totals", kHourUs}};
  const TemporaryFolder spool;
  const IngestOptions ingest{.budget = kTinyBudget, .until_caught_up = true, .merge = {.spool_folder = spool.path()}};
  Replica replica(kind);
  std::vector<Snapshot> snapshots;
  for (bool is_done = false; !is_done;) {
    ++options.feed.seed;
    replica.Start(schema, options);
    kafka.Produce(Below(random, Below(random, 4) == 0 ? 1500 : 150));
    is_done = kafka.is_full();
    kafka.Connect(is_done || Below(random, 2) == 0 ? -1 : Below(random, 100));
    Monitor monitor;
    const Result<RecordCounts> outcome = Ingest(kafka, replica.engine(), monitor, ingest, false);
    ASSERT_TRUE(outcome.ok() || outcome.error().message == "broken") << outcome.error().ToString();
    for (const char* view : {"totals", "shares", "sizes", "by_price", "overall"}) {
      if (const std::optional<FeedId> end = FeedOf(replica.engine(), view).end())
        snapshots.push_back({view, *end, RowsOf(FeedOf(replica.engine(), view))});
    }
  }
  for (const Snapshot& snapshot : snapshots) ExpectReplayGivesTheView(replica.engine(), snapshot, random);
  if (!has_history) return;
  for (const auto& [order, versions] : model.versions)
    EXPECT_EQ(VersionsOf(FeedOf(replica.engine(), "totals"), order), versions);
}

class PropertyTest : public testing::TestWithParam<StoreKind> {};

INSTANTIATE_TEST_SUITE_P(Stores, PropertyTest, testing::Values(StoreKind::kRocksDb, StoreKind::kSqlite));

TEST_P(PropertyTest, TheFeedReplaysToTheViewFromAnyIdOrSnapshot) {
  for (uint32_t seed = 1; seed <= 6; ++seed) RunSeed(GetParam(), seed, false);
}

TEST_P(PropertyTest, HistoryIsTheModelsForAnyDeliveryOrderAndBatchSize) {
  for (uint32_t seed = 1; seed <= 12; ++seed)
    RunSeed(GetParam(), seed + (GetParam() == StoreKind::kSqlite ? 100 : 0), true);
}

TEST(SpoolTest, QueuesKeepTheirOrderThroughMemoryAndFile) {
  const TemporaryFolder folder;
  Spool spool(folder.path(), 40'000);
  std::vector<Spool::Queue> queues(3, Spool::Queue(spool));
  std::vector<std::deque<std::string>> expected(3);
  Random random(1);
  for (int step = 0; step < 20'000; ++step) {
    const int which = Below(random, 3);
    if (Below(random, 10) < (step / 5000 % 2 == 0 ? 7 : 2)) {
      queues[which].Push(
          expected[which].emplace_back(std::to_string(step).append(Below(random, step % 99 == 0 ? 40'000 : 300), 'x')));
    } else if (!expected[which].empty()) {
      ASSERT_EQ(queues[which].front(), expected[which].front());
      queues[which].Pop();
      expected[which].pop_front();
    }
    ASSERT_EQ(queues[which].empty(), expected[which].empty());
  }
}

}  // namespace
}  // namespace viewkeeper
