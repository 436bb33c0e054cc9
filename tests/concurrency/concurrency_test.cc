// Eight readers, of every kind, while the pipeline's two threads apply and commit. tests/sanitize runs it under TSan.

#include <gtest/gtest.h>
#include <libpq-fe.h>

#include <cstdlib>
#include <filesystem>
#include <semaphore>
#include <thread>

#include "service/http/server.h"
#include "service/ingest/capture_source.h"
#include "service/ingest/pipeline.h"
#include "service/ingest/sequencer.h"
#include "service/pgwire/pg_server.h"
#include "tests/concurrency/ledger.h"
#include "tests/harness/loopback_socket.h"
#include "views/engine/feed_reader.h"
#include "views/maintain/feed_exchange.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

using namespace std::chrono_literals;
using ledger::kTransfers;
using ledger::Rows;

constexpr MemoryBudget kBudget{.total_bytes = 4 << 20};
constexpr int64_t kRecordsAheadMax = 20;  // Of the last commit, so that commits are many and small.
constexpr int kCommitsSeenMin = 5;        // By each reader, however slow the machine.

// For both stores together.
std::chrono::milliseconds Duration() {
  const char* seconds = std::getenv("VIEWKEEPER_CONCURRENCY_SECONDS");
  return std::chrono::seconds(seconds != nullptr ? std::stoi(seconds) : 2);
}

int64_t OffsetOf(const StoreStatus& status) { return status.partitions.empty() ? 0 : status.partitions[0].next_offset; }

Rows List(ViewReader& reader, std::string_view view, const RowRequest& request = {}) {
  Rows rows;
  reader.List(reader.FindView(view).OrThrow(), request, [&](RowView row) { rows[row[0].as_int()] = row[1].as_int(); })
      .OrThrow();
  return rows;
}

// Answers surveys, as Kafka does. Otherwise the writer would take itself to be far behind, and commit once a second.
class LiveCapture : public CaptureSource {
 public:
  using CaptureSource::CaptureSource;

  Delivery Poll(const Sequencer& sequencer, bool may_wait) override {
    Delivery delivery = CaptureSource::Poll(sequencer, may_wait);
    end_ += std::ssize(delivery.records);
    if (!delivery.records.empty())
      delivery.survey = Survey{.ticket = sequencer.survey_request().ticket, .ranges = {{"shop", 0, 0, end_}}};
    return delivery;
  }

 private:
  int64_t end_ = 0;
};

// Checks one read, and returns the offset that it stood at.
using Read = std::function<int64_t()>;

class Concurrency : public testing::TestWithParam<StoreKind> {
 protected:
  Concurrency() {
    CHECK(mkdtemp(folder_.data()) != nullptr && pipe(pipe_) == 0, "cannot set up {}", folder_);
    engine_ = Engine::Open(Schema::Compile({{"ledger.sql", ledger::kSchema}}, {}).OrThrow(),
                           OpenStore(GetParam(), folder_, kBudget).OrThrow(), {kBudget, /*assume_complete=*/true})
                  .OrThrow();
    // The feed begins once the store has caught up.
    engine_->Settle().OrThrow();
    engine_->Commit().OrThrow();
    http_->Start({*engine_, monitor_});
    pg_->Start(*engine_, monitor_).OrThrow();
  }

  ~Concurrency() override {
    http_.reset();
    pg_.reset();
    engine_.reset();
    close(pipe_[0]);
    std::filesystem::remove_all(folder_);
  }

  // These come mostly from the read cache, which must never show another commit's row.
  int64_t ReadByKey() {
    ViewReader reader = engine_->Read().OrThrow();
    const int64_t offset = OffsetOf(reader.ReadStatus().OrThrow());
    Rows found;
    for (int64_t id = 0; id < kTransfers; ++id) {
      const Value key = Value::Int(id);
      reader.Get(reader.FindView("amounts").OrThrow(), {&key, 1}, [&](RowView row) { found[id] = row[1].as_int(); })
          .OrThrow();
    }
    EXPECT_EQ(found, ledger::Amounts(offset));
    return offset;
  }

  int64_t ReadLists() {
    const int64_t announced = OffsetOf(*engine_->status());
    ViewReader reader = engine_->Read().OrThrow();
    const int64_t offset = OffsetOf(reader.ReadStatus().OrThrow());
    EXPECT_GE(offset, announced);
    EXPECT_EQ(List(reader, "balances"), ledger::Balances(offset));
    EXPECT_EQ(List(reader, "amounts", {.order = {{.column = 1}}}), ledger::Amounts(offset));
    return offset;
  }

  // Keeps a copy of a view from its changes alone.
  Read Follower() {
    const size_t view = engine_->Read().OrThrow().FindView("balances").OrThrow();
    const auto wakes = std::make_shared<std::counting_semaphore<>>(0);
    const auto waiter = std::make_shared<const std::function<void()>>([wakes] { wakes->release(); });
    return [this, view, wakes, waiter, place = std::optional<FeedId>(), copy = Rows()]() mutable {
      engine_->feed_exchange().Await(view, waiter);
      std::ignore = wakes->try_acquire_for(100ms);
      FeedReader feed = FeedReader::Open(engine_->Read(), view).OrThrow();
      const int64_t offset = OffsetOf(feed.ReadStatus().OrThrow());
      const auto apply = [&](const FeedId&, const ViewChange& change) {
        if (!change.before.empty()) {
          EXPECT_EQ(copy[change.before[0].as_int()], change.before[1].as_int());
          copy.erase(change.before[0].as_int());
        }
        if (!change.after.empty()) copy[change.after[0].as_int()] = change.after[1].as_int();
        return true;
      };
      if (place) {
        feed.ReadChanges(*place, apply).OrThrow();
        EXPECT_EQ(copy, ledger::Balances(offset));
      } else {
        copy = ledger::Balances(offset);
      }
      place = feed.end();
      return place ? offset : 0;
    };
  }

  Read SqlClient() {
    const std::shared_ptr<PGconn> connection(PQconnectdb((pg_->url() + "?sslmode=disable&gssencmode=disable").c_str()),
                                             PQfinish);
    return [connection] {
      const auto ask = [&](const std::string& sql) {
        const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(connection.get(), sql.c_str()), PQclear);
        EXPECT_STREQ(PQerrorMessage(connection.get()), "") << sql;
        return PQntuples(result.get()) == 1 ? std::strtoll(PQgetvalue(result.get(), 0, 0), nullptr, 10) : 0;
      };
      ask("BEGIN ISOLATION LEVEL REPEATABLE READ");
      const int64_t offset = ask("SELECT max(amount) + 1 FROM amounts");
      EXPECT_EQ(ask("SELECT sum(balance) FROM balances"), 0);
      EXPECT_EQ(ask("SELECT balance FROM balances WHERE account = 3"), ledger::Balances(offset)[3]);
      EXPECT_EQ(ask("DECLARE c CURSOR FOR SELECT amount FROM amounts ORDER BY id; FETCH c"),
                ledger::Amounts(offset)[0]);
      ask("COMMIT");
      return offset;
    };
  }

  int64_t ReadOverHttp() {
    const auto get = [&](std::string_view target) {
      const LoopbackSocket socket(http_->url());
      socket.Send(fmt::format("GET {} HTTP/1.0\r\n\r\n", target));
      return socket.ReadToEnd();
    };
    const auto sum = [](const std::string& json, std::string_view member) {
      int64_t total = 0;
      for (size_t at = 0; (at = json.find(member, at)) != std::string::npos;)
        total += std::strtoll(&json[at += member.size()], nullptr, 10);
      return total;
    };
    const std::string balances = get("/v1/views/balances/rows");
    for (const std::string& response : {balances, get("/metrics"), get("/v1/views")})
      EXPECT_EQ(response.substr(9, 3), "200") << response;
    EXPECT_EQ(sum(balances, "\"balance\":"), 0) << balances;
    return sum(get("/v1/views/amounts/rows/0"), "\"amount\":");
  }

  void KeepReading(const Read& read, std::chrono::steady_clock::time_point until) {
    int64_t last = 0;
    for (int commits = 0; !HasFailure() && (commits < kCommitsSeenMin || std::chrono::steady_clock::now() < until);) {
      const Result<int64_t> offset = Catch(read);
      ASSERT_TRUE(offset.ok()) << offset.error().ToString();
      ASSERT_GE(*offset, last);
      commits += *offset > std::exchange(last, *offset) ? 1 : 0;
      std::this_thread::sleep_for(1ms);  // Leaves the writer its share of two cores.
    }
  }

  void Produce(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (produced_ > OffsetOf(*engine_->status()) + kRecordsAheadMax) {
        std::this_thread::sleep_for(1ms);
        continue;
      }
      const std::string line = ledger::CaptureLine(produced_++);
      EXPECT_EQ(write(pipe_[1], line.data(), line.size()), std::ssize(line));
    }
    close(pipe_[1]);
  }

  void Apply() {
    LiveCapture source({fmt::format("/proc/self/fd/{}", pipe_[0])});
    const std::atomic<bool> stop = false;
    const Result<RecordCounts> counts = Ingest(source, *engine_, monitor_, {.budget = kBudget}, stop);
    EXPECT_TRUE(counts.ok()) << counts.error().ToString();
  }

  std::string folder_ = std::filesystem::temp_directory_path() / "viewkeeper-test-XXXXXX";
  int pipe_[2] = {};
  int64_t produced_ = 0;
  Monitor monitor_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<HttpServer> http_ = HttpServer::Listen("127.0.0.1:0", {}).OrThrow();
  std::unique_ptr<PgServer> pg_ = PgServer::Listen("127.0.0.1:0", {.user = "ann"}, {10, 600s, 600s}).OrThrow();
};

TEST_P(Concurrency, EachReaderSeesWholeCommitsInOrder) {
  const Read by_key = [this] { return ReadByKey(); };
  const Read over_http = [this] { return ReadOverHttp(); };
  const std::vector<Read> reads = {
      by_key, by_key, [this] { return ReadLists(); }, Follower(), SqlClient(), SqlClient(), over_http, over_http};
  {
    const std::jthread writer([this] { Apply(); });
    const std::jthread producer([this](const std::stop_token& stop) { Produce(stop); });
    const auto until = std::chrono::steady_clock::now() + Duration() / 2;
    std::vector<std::jthread> readers;
    readers.reserve(reads.size());
    for (const Read& read : reads) readers.emplace_back([&] { KeepReading(read, until); });
  }
  EXPECT_EQ(ReadLists(), produced_);
  RecordProperty("records", static_cast<int>(produced_));
}

INSTANTIATE_TEST_SUITE_P(Stores, Concurrency, testing::Values(StoreKind::kRocksDb, StoreKind::kSqlite),
                         [](const auto& it) { return it.param == StoreKind::kRocksDb ? "RocksDb" : "Sqlite"; });

}  // namespace
}  // namespace viewkeeper
