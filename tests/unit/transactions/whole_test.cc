#include <gmock/gmock.h>

#include <functional>
#include <numeric>

#include "service/ingest/merger.h"
#include "service/ingest/pipeline.h"
#include "service/metrics/diagnosis.h"
#include "service/transactions/transaction_state.h"
#include "tests/unit/store/support.h"
#include "tests/unit/transactions/bank.h"
#include "views/maintain/feed_exchange.h"

namespace viewkeeper {
namespace {

using testing::HasSubstr;

// A replica that checks every commit against the banks' states.
class Auditor {
 public:
  Auditor(std::optional<StoreKind> kind, const std::deque<Bank>& banks, bool has_history)
      : replica_(kind), banks_(banks), reached_(banks.size()) {
    if (has_history) options_.feed.history_us = {{"entries", kHourUs}};
    // The feed, which tells of commits, begins once a store has caught up.
    replica_.Start(schema_, options_);
    replica_.engine().Settle().OrThrow();
    replica_.engine().Commit().OrThrow();
  }

  // After a restart. It ends at the end of the topics, or when `kafka` breaks.
  Result<RecordCounts> Ingest(RecordSource& kafka, Monitor& monitor, MergeOptions merge = {}) {
    ++options_.feed.seed;
    replica_.Start(schema_, options_);
    merge.spool_folder = spool_.path();
    Watch();
    return viewkeeper::Ingest(kafka, engine(), monitor,
                              {.budget = kTinyBudget, .until_caught_up = true, .merge = merge}, false);
  }

  void CatchUp(FakeKafka& kafka, const MergeOptions& merge = {}) {
    Monitor monitor;
    kafka.Produce(SIZE_MAX);
    kafka.Connect(1'000'000);
    Ingest(kafka, monitor, merge).OrThrow();
  }

  Engine& engine() { return replica_.engine(); }
  size_t reached(size_t bank) const { return reached_[bank]; }

  bool allows_parts = false;
  size_t commits = 0;

 private:
  void Watch() { engine().feed_exchange().Await(0, waiter_); }

  void Audit() {
    Watch();
    ++commits;
    std::vector<Bank::State> states(banks_.size());
    for (const std::string& row : RowsOf(FeedOf(engine(), "entries")))
      states[std::stoi(row) / Bank::kIds][std::stoi(row)] = std::stoi(row.substr(row.find('|') + 1));
    const auto stored = TransactionState::Unpacked(FeedOf(engine(), "entries").ReadStatus().OrThrow().transactions);
    for (size_t i = 0; i < banks_.size(); ++i) {
      const Bank& bank = banks_[i];
      const auto found =
          std::find(bank.states.rbegin(), bank.states.rend() - static_cast<ptrdiff_t>(reached_[i]), states[i]);
      const auto count = static_cast<size_t>(bank.states.rend() - found);
      if (count == reached_[i]) {
        if (!allows_parts) ADD_FAILURE() << bank.name << " is in no state from number " << count << " on";
        continue;
      }
      // Equal states may follow one another, so the next search starts at the first of them.
      reached_[i] = static_cast<size_t>(std::ranges::find(bank.states, states[i]) - bank.states.begin());
      for (const TransactionState::Log& log : stored.logs) {
        for (size_t later = count - 1; later < bank.ids.size() && log.topic.starts_with(bank.name); ++later)
          EXPECT_FALSE(log.applied.Contains(bank.ids[later])) << "transaction number " << later << " is claimed early";
      }
    }
  }

  const Schema schema_ = Compile(kBankSchema);
  EngineOptions options_{.budget = kTinyBudget, .assume_complete = true, .feed = {.now_us = WallClockUs()}};
  const TemporaryFolder spool_;
  Replica replica_;
  const std::deque<Bank>& banks_;
  std::vector<size_t> reached_;
  const std::shared_ptr<const std::function<void()>> waiter_ =
      std::make_shared<const std::function<void()>>([this] { Audit(); });
};

void ExpectAllApplied(Auditor& auditor, const std::deque<Bank>& banks) {
  for (size_t i = 0; i < banks.size(); ++i) EXPECT_EQ(banks[i].states[auditor.reached(i)], banks[i].states.back());
}

void RunSeed(uint32_t seed) {
  SCOPED_TRACE(fmt::format("seed {}", seed));
  Random random(seed);
  std::deque<Bank> banks;
  std::deque<Sent> sent;
  std::map<std::string, int32_t> topics;
  for (int number = 0; number <= static_cast<int>(seed % 3 == 0); ++number) {
    // The test does not wait between partitions at all, so it leaves out what only --merge-wait covers.
    const bool has_other_tables = Below(random, 2) == 0;
    const bool is_single = Below(random, 2) == 0;
    Bank& bank = banks.emplace_back(random, number,
                                    Bank::Habits{.transaction_partitions = is_single ? 1 : 3,
                                                 .has_other_tables = has_other_tables,
                                                 .overtaking = has_other_tables && !is_single ? 0 : 12,
                                                 .kill_odds = Below(random, 4) == 0 ? 10 : 30});
    for (int i = 0; i < 100; ++i) {
      std::vector<int> rows(Below(random, Below(random, 20) == 0 ? 80 : 5) + (has_other_tables ? 0 : 1));
      for (int& row : rows) row = Below(random, 24);
      bank.Transact(rows);
    }
    bank.AddTopics(topics);
    size_t place = 0;
    for (Sent& record : bank.Send()) {
      place = std::min(place + Below(random, 3), sent.size());
      sent.insert(sent.begin() + static_cast<ptrdiff_t>(place++), std::move(record));
    }
    EXPECT_GT(bank.renumberings, 0);
  }
  const bool has_history = seed % 2 == 0;
  const std::array<std::optional<StoreKind>, 5> kinds = {StoreKind::kRocksDb, StoreKind::kSqlite};
  Auditor auditor(kinds[seed % kinds.size()], banks, has_history);
  FakeKafka kafka(random, sent, topics);
  while (!kafka.is_full() && !testing::Test::HasFailure()) {
    kafka.Produce(Below(random, Below(random, 4) == 0 ? 300 : 10));
    kafka.Connect(Below(random, 300));
    Monitor monitor;
    const Result<RecordCounts> outcome = auditor.Ingest(kafka, monitor);
    ASSERT_TRUE(outcome.ok() || outcome.error().message == "broken") << outcome.error().ToString();
  }
  auditor.CatchUp(kafka);
  ExpectAllApplied(auditor, banks);
  EXPECT_GT(auditor.commits, 1);
  const auto stored = TransactionState::Unpacked(auditor.engine().status()->transactions);
  for (const Bank& bank : banks) {
    const auto log = std::ranges::find(stored.logs, bank.name + ".transaction", &TransactionState::Log::topic);
    for (const uint64_t id : bank.ids) EXPECT_TRUE(log->applied.Contains(id)) << id;
    for (const auto& [id, versions] : has_history ? bank.versions : std::map<int, Lines>())
      EXPECT_EQ(VersionsOf(FeedOf(auditor.engine(), "entries"), id), versions);
  }
}

TEST(WholeTransactions, EveryCommitIsAStateOfTheSourceAndHistoryIsExact) {
  const char* seeds = std::getenv("VIEWKEEPER_SEEDS");
  const char* only = std::getenv("VIEWKEEPER_SEED");
  if (only != nullptr) return RunSeed(std::stoul(only));
  for (uint32_t seed = 1; seed <= (seeds != nullptr ? std::stoul(seeds) : 90) && !HasFailure(); ++seed) RunSeed(seed);
}

class OneBank : public testing::Test {
 protected:
  Bank& Open(const Bank::Habits& habits = {}) {
    banks_.emplace_back(random_, 0, habits).AddTopics(topics_);
    return banks_.back();
  }

  void Drop(std::string_view text) {
    std::erase_if(sent_, [&](const Sent& sent) { return sent.json.find(text) != std::string::npos; });
  }

  // What the status says once all that can be read has been.
  Diagnosis Holdup(Auditor& auditor, FakeKafka& kafka) {
    Monitor monitor;
    kafka.Produce(SIZE_MAX);
    kafka.Connect(-1);
    kafka.breaks = [&] { return monitor.holdup().has_value(); };
    EXPECT_FALSE(auditor.Ingest(kafka, monitor, {.holdup_delay = {}}).ok());
    kafka.breaks = nullptr;
    return Diagnose(*auditor.engine().status(), {.holdup = monitor.holdup()});
  }

  Random random_{1};
  std::deque<Bank> banks_;
  std::map<std::string, int32_t> topics_;
  std::deque<Sent> sent_;
};

TEST_F(OneBank, ATransactionLargerThanMemoryAppearsAtOnce) {
  Bank& bank = Open();
  std::vector<int> rows(12'000);
  std::iota(rows.begin(), rows.end(), 0);
  for (const std::vector<int>& changed : {{1, 2}, rows, {3, 4}}) bank.Transact(changed);
  sent_ = bank.Send();
  for (const StoreKind kind : {StoreKind::kRocksDb, StoreKind::kSqlite}) {
    Auditor auditor(kind, banks_, false);
    FakeKafka kafka(random_, sent_, topics_);
    auditor.CatchUp(kafka);
    ExpectAllApplied(auditor, banks_);
  }
}

TEST_F(OneBank, AMissingRecordOrTopicIsReportedAndCanBeGoneWithout) {
  Bank& bank = Open();
  for (const std::vector<int>& changed : {std::vector{1, 2}, {3, 4}, {1, 5}}) bank.Transact(changed);
  const std::array<std::pair<std::string, std::string>, 3> cases = {{
      {R"("id":4,)", "only 1 of its 2 events have come"},
      {fmt::format(R"("END","id":"{}:)", bank.ids[1]), "its END record has not come in topic bank0.transaction"},
      {R"("status")", "transaction topic bank0.transaction, which is not being read"},
  }};
  for (const auto& [missing, cause] : cases) {
    sent_ = bank.Send();
    Drop(missing);
    const bool lacks_topic = missing == R"("status")";
    if (lacks_topic) topics_.erase("bank0.transaction");
    Auditor auditor({}, banks_, false);
    FakeKafka kafka(random_, sent_, topics_);
    const Diagnosis diagnosis = Holdup(auditor, kafka);
    EXPECT_EQ(diagnosis.name(), "transaction_held");
    EXPECT_THAT(diagnosis.cause, HasSubstr(cause));
    EXPECT_THAT(diagnosis.hint, HasSubstr("--partial-transactions"));
    EXPECT_EQ(auditor.reached(0), lacks_topic ? 0 : 1);
    auditor.allows_parts = true;
    auditor.CatchUp(kafka, {.allows_partial_transactions = true});
    EXPECT_THAT(RowsOf(FeedOf(auditor.engine(), "entries")), testing::Contains(testing::StartsWith("5|")));
  }
}

TEST_F(OneBank, WaitingCanBeTurnedOnAgainWithinATransaction) {
  Bank& bank = Open();
  for (int i = 0; i < 20; ++i) bank.Transact({i, i + 1, i + 2, i + 3});
  const std::deque<Sent> all = bank.Send();
  sent_.assign(all.begin(), all.begin() + 9);
  Auditor auditor({}, banks_, false);
  FakeKafka kafka(random_, sent_, topics_);
  auditor.allows_parts = true;
  auditor.CatchUp(kafka, {.allows_partial_transactions = true});
  sent_.insert(sent_.end(), all.begin() + 9, all.end());
  auditor.CatchUp(kafka);
  ExpectAllApplied(auditor, banks_);
}

TEST_F(OneBank, ARenamedTransactionTopicIsFoundByItsIds) {
  Bank& bank = Open();
  for (int i = 0; i < 20; ++i) bank.Transact({i, i + 1});
  sent_ = bank.Send();
  for (Sent& sent : sent_) {
    if (sent.partition.topic == "bank0.transaction") sent.partition.topic = "commits";
  }
  topics_["commits"] = topics_.extract("bank0.transaction").mapped();
  Auditor auditor({}, banks_, false);
  FakeKafka kafka(random_, sent_, topics_);
  auditor.CatchUp(kafka);
  ExpectAllApplied(auditor, banks_);
}

TEST_F(OneBank, OneTopicMayHoldEventsAndEndsAlike) {
  Bank& bank = Open({.transaction_partitions = 3});
  for (int i = 0; i < 40; ++i) bank.Transact({i, i + 1});
  sent_ = bank.Send();
  for (Sent& sent : sent_) sent.partition.topic = "everything";
  Auditor auditor({}, banks_, false);
  FakeKafka kafka(random_, sent_, {{"everything", 3}});
  auditor.CatchUp(kafka);
  ExpectAllApplied(auditor, banks_);
}

TEST_F(OneBank, MissingOrWrongTimestampsHoldNothingBackForGood) {
  Bank& bank = Open({.overtaking = 12, .kill_odds = 10});
  for (int i = 0; i < 60; ++i) bank.Transact({i, i + 1, i + 2, i + 3, i + 4});
  const std::deque<Sent> stamped = bank.Send();
  const Sent much_later{{"bank0.transaction", 0},
                        fmt::format(R"({{"status":"END","id":"999:999000000","event_count":0,"ts_ms":{},)"
                                    R"("data_collections":[]}})",
                                    kStartUs / 1000 + 1000),
                        stamped.back().timestamp_ms + 60'000};
  // None, those of a copy, and those of a broker whose clock is a second fast.
  for (const int64_t shift_ms : {-much_later.timestamp_ms, int64_t{86'400'000}, int64_t{1000}}) {
    sent_ = stamped;
    for (Sent& sent : sent_) sent.timestamp_ms += shift_ms < 0 || sent.partition != much_later.partition ? shift_ms : 0;
    if (shift_ms == 1000) sent_.push_back(much_later);
    Auditor auditor({}, banks_, false);
    FakeKafka kafka(random_, sent_, topics_);
    auditor.allows_parts = true;
    auditor.CatchUp(kafka);
    ExpectAllApplied(auditor, banks_);
  }
}

TEST_F(OneBank, OnlyTheFirstTransactionWaitsForTheClock) {
  const Schema schema = Compile(kBankSchema);
  for (const int32_t partitions : {1, 3}) {
    Bank& bank = Open({.transaction_partitions = partitions});
    for (int i = 0; i < 30; ++i) bank.Transact({i, i + 1, i + 2});
    Decoder decoder(schema.tables());
    Sequencer sequencer({});
    Merger merger(sequencer, schema.tables(), {}, {.wait = std::chrono::hours(1)}, false);
    std::map<PartitionName, int64_t> ends;
    const auto survey = [&] {
      Survey found{sequencer.survey_request().ticket};
      for (const auto& [topic, count] : topics_) {
        for (int32_t i = 0; i < count; ++i) found.ranges.push_back({topic, i, 0, ends[{topic, i}]});
      }
      merger.NoteSurvey(found);
    };
    survey();
    ChangeBatch batch(schema.tables());
    size_t whole = 0;
    for (const auto& [name, json, timestamp_ms] : bank.Send()) {
      Record record{.topic = name.topic, .partition = name.partition, .offset = ends[name]++, .payload = json};
      record.timestamp_ms = 1000 * (1 + static_cast<int64_t>(whole));  // Each transaction is sent at one go.
      const Decoded decoded = decoder.Decode(record, merger.EmptiedBatch()).OrThrow();
      merger.Hold(record, decoded);
      if (decoded.transaction.kind == TransactionNote::Kind::kEnd && ++whole == 1) {
        ASSERT_FALSE(merger.Choose());
        for (const int hour : {0, 1}) merger.Tend(Merger::Clock::time_point(std::chrono::hours(hour)));
        survey();
      }
      while (merger.has_chosen() || merger.Choose()) merger.Release(batch);
      ASSERT_EQ(batch.changes().size(), 3 * whole) << "with partitions: " << partitions;
    }
  }
}

TEST(TransactionIds, HoldsOnlyWhatWasAddedOrSeenFinished) {
  constexpr uint64_t kWrap = uint64_t{3} << 32;
  TransactionIds ids;
  for (const uint64_t id : {kWrap + 5, kWrap - 2, kWrap + 4, kWrap + 20}) ids.Add(static_cast<uint32_t>(id));
  const auto held = [&] {
    std::string bytes;
    TransactionIds::Append(ids, bytes);
    ByteReader reader(bytes);
    const TransactionIds copy = TransactionIds::Read(reader);
    std::string marks;
    for (uint64_t id = kWrap - 4; id < kWrap + 10; ++id) marks += copy.Contains(id) ? 'x' : '.';
    return marks;
  };
  EXPECT_EQ(held(), "..x.....xx....");
  for (const char* text : {"", "soon", "9:3:", "3:9:10", "1:99999999999:"}) ids.AddFinished(text);
  EXPECT_EQ(held(), "..x.....xx....");
  ids.AddFinished(fmt::format("{}:{}:{},{}", kWrap - 3, kWrap + 8, kWrap - 3, kWrap + 3));
  EXPECT_EQ(held(), "x.xxxxx.xxxx..");
  EXPECT_TRUE(ids.Contains(kWrap - (uint64_t{1} << 32) + 9)) << "of an earlier epoch";
  EXPECT_FALSE(ids.Contains(kWrap + (uint64_t{1} << 32) + 5)) << "of a later epoch";
  EXPECT_TRUE(ids.Contains(5));
  EXPECT_FALSE(ids.Contains(9)) << "32 bits alone are of this epoch";
  for (uint32_t id = 100; id < 100 + 4 * TransactionIds::kRangesMax; id += 2) ids.Add(id);
  EXPECT_TRUE(ids.Contains(kWrap - 4));
  EXPECT_FALSE(ids.Contains(kWrap + 101));
}

}  // namespace
}  // namespace viewkeeper
