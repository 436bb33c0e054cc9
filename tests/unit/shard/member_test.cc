#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "service/http/server.h"
#include "service/kafka/resume.h"
#include "service/shard/shard_gateway.h"
#include "tests/unit/shard/depot.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr std::chrono::milliseconds kPause{5};
constexpr int kPausesMax = 12'000;

// Stands for Kafka and the source, as one instance finds them.
struct World {
  std::atomic<bool> is_slow = false;  // Nothing catches up meanwhile.
  std::atomic<bool> has_lost_records = false;
  std::atomic<int> source_loads = 0;
};

// Partition N holds the one order N.
class FakeWork final : public ShardWork {
 public:
  FakeWork(World& world, Schema schema, int32_t partition, std::string folder)
      : world_(world), schema_(std::move(schema)), partition_(partition), folder_(std::move(folder)) {}

  bool Restore(const std::vector<std::string>& /*urls*/, const std::atomic<bool>& /*stop*/) override { return false; }
  bool IsTrimmed() override { return false; }

  std::unique_ptr<Engine> Open() override {
    return Engine::Open(schema_, OpenStore(StoreKind::kSqlite, folder_, {}).OrThrow(), {.assume_complete = true})
        .OrThrow();
  }

  void LoadFromSource(Engine& /*engine*/, const std::atomic<bool>& /*stop*/) override {
    world_.has_lost_records = false;
    ++world_.source_loads;
  }

  void Follow(Engine& engine, Monitor& monitor, const std::atomic<bool>& stop) override {
    if (world_.has_lost_records) return monitor.ApplyingStopped(LostRecords("shop", partition_, 0, "it is gone"));
    while (world_.is_slow && !stop) std::this_thread::sleep_for(kPause);
    if (stop) return;
    ChangeBatch batch(schema_.tables());
    const auto orders = std::ranges::find(schema_.tables(), "orders", &TableLayout::name) - schema_.tables().begin();
    batch.Add({.origin = batch.AddOrigin("shop", partition_, "shop", "")}, static_cast<uint32_t>(orders),
              std::vector{Value::Int(partition_), Value(), Value::Int(100 + partition_)});
    engine.Apply(batch).OrThrow();
    engine.NoteHeartbeats();
    engine.Settle().OrThrow();
    engine.Commit().OrThrow();
    monitor.KafkaAnswered({{"shop", partition_}});
  }

 private:
  World& world_;
  const Schema schema_;
  const int32_t partition_;
  const std::string folder_;
};

struct Instance {
  Instance(const Schema& schema, const std::string& folder, MemberOptions options = {}) {
    options.address = url;
    options.make_work = [this, schema](int32_t partition, int32_t, const std::string& path) {
      return std::make_unique<FakeWork>(world, schema, partition, path);
    };
    member.emplace(options, folder, peers);
    server->Start(
        gateway.emplace(*member, peers, ReadRouter(schema, DepotScope(schema, 0).sharding), LocalAnswers({}, false)));
  }

  bool Serves(int32_t partition) const { return !member->placement()->WhyNotServed(partition); }
  bool Holds(int32_t partition) const { return member->placement()->shards.contains(partition); }

  // The status, a space and the body.
  std::string Get(const std::string& path) const {
    std::string body;
    const HttpReply reply = Fetch({.url = url + path}, [&](std::string_view bytes) { body += bytes; }).OrThrow();
    return fmt::format("{} {}{}", reply.status, body, reply.refusal);
  }

  World world;
  Peers peers{"http://", std::nullopt, ""};
  std::optional<Member> member;
  std::optional<ShardGateway> gateway;
  std::unique_ptr<HttpServer> server = HttpServer::Listen("127.0.0.1:0", {}).OrThrow();
  const std::string url = server->url();
};

class MemberTest : public testing::Test {
 protected:
  ~MemberTest() override {
    instances_.clear();
    fs::remove_all(folder_);
  }

  Instance& Start(const std::string& name, const MemberOptions& options = {}) {
    instances_.erase(name);
    return instances_.try_emplace(name, schema_, folder_ / name, options).first->second;
  }

  // A letter for each partition.
  void Assign(std::string_view owners) {
    GroupState group{.is_stable = true};
    for (const auto& [name, instance] : instances_) group.members.push_back(instance.url);
    for (const char owner : owners) group.owners.push_back(instances_.at({owner}).url);
    group_ = group;
  }

  void Tend() {
    for (auto& [name, instance] : instances_) instance.member->Tend(group_, Shard::Clock::now());
  }
  void TendUntil(const std::function<bool()>& condition) {
    for (int pauses = 0; Tend(), !condition(); ++pauses) {
      if (pauses == kPausesMax) Throw(sqlstate::kCancelled, "gave up waiting");
      std::this_thread::sleep_for(kPause);
    }
  }

  const Schema schema_ = DepotSchema(R"(
    CREATE MATERIALIZED VIEW by_id AS SELECT id, client FROM orders;
    CREATE MATERIALIZED VIEW by_client AS SELECT client, id FROM orders;
    CREATE UNIQUE INDEX ON by_client (client);)");
  const fs::path folder_ = fs::path(testing::TempDir()) / fmt::format("viewkeeper-member-{}", getpid());
  std::map<std::string, Instance> instances_;
  Result<GroupState> group_ = MakeError(sqlstate::kIo, "Kafka is down");
};

TEST_F(MemberTest, ARowIsNeverMissingBecauseItsPartitionIsNotServed) {
  Instance& a = Start("a");
  Instance& b = Start("b");
  EXPECT_THAT(a.Get("/v1/views/by_id/rows/0"), testing::StartsWith("503"));
  b.world.is_slow = true;
  Assign("aab");
  TendUntil([&] { return a.Serves(0) && a.Serves(1) && b.Holds(2); });
  for (const Instance* instance : {&a, &b}) {
    EXPECT_THAT(instance->Get("/v1/views/by_id/rows/1"), testing::StartsWith(R"(200 {"id":1,)"));
    EXPECT_THAT(instance->Get("/v1/views/by_id/rows/4"), testing::StartsWith("404"));
    EXPECT_THAT(instance->Get("/v1/views/by_id/rows/5"), HasSubstr("no instance serves partition 2"));
    EXPECT_THAT(instance->Get("/v1/views/by_client/rows/101"), testing::StartsWith("200"));
    EXPECT_THAT(instance->Get("/v1/views/by_client/rows/102"), testing::StartsWith("503"));
  }
  EXPECT_THAT(a.Get("/readyz"), testing::StartsWith("200"));
  EXPECT_THAT(b.Get("/readyz"), testing::StartsWith("503"));

  b.world.is_slow = false;
  TendUntil([&] { return b.Serves(2); });
  EXPECT_THAT(a.Get("/v1/views/by_client/rows/102"), testing::StartsWith("200"));
  EXPECT_THAT(a.Get("/v1/views/by_client/rows/103"), testing::StartsWith("404"));
  EXPECT_THAT(a.Get("/partitions/2/v1/views/by_id/rows/2"), testing::StartsWith("421"));
  EXPECT_THAT(a.Get("/partitions/0/v1/views/by_id/rows/2"), HasSubstr("this key is in partition 2"));
}

TEST_F(MemberTest, AnUnshardedServerAtAnOwnersAddressMakesNoRowMissing) {
  Instance& a = Start("a");
  const std::unique_ptr<Engine> engine = EngineInMemory(schema_);
  const Monitor monitor;
  const std::unique_ptr<HttpServer> stranger = HttpServer::Listen("127.0.0.1:0", {}).OrThrow();
  stranger->Start(Site{*engine, monitor});
  group_ =
      GroupState{.members = {a.url, stranger->url()}, .owners = std::vector(3, stranger->url()), .is_stable = true};
  Tend();
  EXPECT_THAT(a.Get("/v1/views/by_id/rows/1"), testing::StartsWith("503"));
}

TEST_F(MemberTest, APartitionIsDroppedOnlyOnceItsNewOwnerServesIt) {
  Instance& a = Start("a");
  Instance& b = Start("b");
  Assign("aab");
  TendUntil([&] { return a.Serves(0) && a.Serves(1) && b.Serves(2); });
  b.world.is_slow = true;
  Assign("abb");
  TendUntil([&] { return b.member->placement()->Open(1) != nullptr; });
  Tend();
  EXPECT_TRUE(a.Serves(1));
  EXPECT_THAT(b.Get("/v1/views/by_id/rows/1"), testing::StartsWith("200"));
  EXPECT_THAT(b.Get("/readyz"), testing::StartsWith("200"));

  b.world.is_slow = false;
  TendUntil([&] { return !a.Holds(1); });
  EXPECT_FALSE(fs::exists(folder_ / "a/partition-1-of-3"));
  EXPECT_THAT(a.Get("/v1/views/by_id/rows/1"), testing::StartsWith("200"));
}

TEST_F(MemberTest, TwoThatEachThinkTheOtherOwnsAPartitionBothKeepIt) {
  Instance& a = Start("a");
  Instance& b = Start("b");
  Assign("aaa");
  const Result<GroupState> all_to_a = group_;
  Assign("bbb");
  const auto tend = [&](const Result<GroupState>& seen_by_a, const Result<GroupState>& seen_by_b) {
    a.member->Tend(seen_by_a, Shard::Clock::now());
    b.member->Tend(seen_by_b, Shard::Clock::now());
    std::this_thread::sleep_for(kPause);
  };
  for (int pauses = 0; pauses < kPausesMax && (a.member->placement()->not_ready || b.member->placement()->not_ready);
       ++pauses)
    tend(all_to_a, group_);
  tend(all_to_a, group_);
  // The first to learn of the change may drop it, and then the second may not.
  tend(group_, all_to_a);
  tend(group_, all_to_a);
  EXPECT_NE(a.Serves(0), b.Serves(0));
}

TEST_F(MemberTest, AfterARestartItServesWhatItHoldsThoughTheGroupCannotBeSeen) {
  Start("a");
  Assign("aaa");
  TendUntil([&] { return instances_.at("a").Serves(2); });
  instances_.clear();
  fs::rename(folder_ / "a/partition-1-of-3", folder_ / "a/partition-1-of-3.removed");
  group_ = MakeError(sqlstate::kIo, "Kafka is down");
  Instance& a = Start("a");
  TendUntil([&] { return !a.member->placement()->not_ready; });
  EXPECT_FALSE(fs::exists(folder_ / "a/partition-1-of-3.removed"));
  EXPECT_THAT(a.Get("/v1/views/by_id/rows/2"), testing::StartsWith("200"));
  EXPECT_THAT(a.Get("/v1/views/by_id/rows/1"), testing::StartsWith("503"));

  Assign("aaaa");
  EXPECT_THAT(Catch([&] { Tend(); }).error().message, HasSubstr("has 4 partitions, but the shards were made for 3"));
}

TEST_F(MemberTest, AShardThatKafkaHasLeftBehindIsLoadedFromTheSource) {
  Instance& a = Start("a", {.capacity = 1, .has_source = true});
  a.world.has_lost_records = true;
  Assign("aaa");
  TendUntil([&] { return a.Serves(0); });
  Tend();
  EXPECT_EQ(a.world.source_loads, 1);
  EXPECT_THAT(a.Get("/v1/views/by_id/rows/1"), HasSubstr("no room"));
}

TEST_F(MemberTest, AFolderWithOtherFilesIsRefusedAndLeftAlone) {
  fs::create_directories(folder_ / "a");
  std::ofstream(folder_ / "a/notes.removed") << "mine";
  EXPECT_THAT(Catch([&] { ShardFolders folders(folder_ / "a"); }).error().message, HasSubstr("not one of its shards"));
  EXPECT_TRUE(fs::exists(folder_ / "a/notes.removed"));
}

}  // namespace
}  // namespace viewkeeper
