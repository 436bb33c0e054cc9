#include "service/cli/serve_shards.h"

#include <algorithm>
#include <thread>

#include "service/cli/access_settings.h"
#include "service/cli/feed_settings.h"
#include "service/cli/follower.h"
#include "service/cli/pg_settings.h"
#include "service/cli/restore.h"
#include "service/cli/serve.h"
#include "service/cli/shard_settings.h"
#include "service/cli/source_settings.h"
#include "service/metrics/log.h"
#include "service/metrics/sampler.h"
#include "service/shard/shard_gateway.h"
#include "service/source/bootstrap.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::milliseconds kTendPeriod{400};
constexpr int64_t kCapacityMax = 10'000;
// A store's threads and its Kafka client, which a single store has from the slack in its budget.
constexpr uint64_t kStoreOverheadBytes = uint64_t{5} << 20;
constexpr uint64_t kShardBytesMin = kMemoryBytesMin + kStoreOverheadBytes;

// Does for one partition's folder what `run`, `restore` and `bootstrap` do for a data folder.
class PartitionWork final : public ShardWork {
 public:
  // `settings` are those of the partition's store.
  PartitionWork(Settings settings, Schema schema, ShardScope scope)
      : settings_(std::move(settings)),
        schema_(std::move(schema)),
        scope_(std::make_shared<const ShardScope>(std::move(scope))),
        kafka_(KafkaOptionsOf(settings_)) {
    kafka_.topics.push_back(scope_->topic);
    kafka_.only = PartitionName{scope_->topic, scope_->partition};
  }

  bool Restore(const std::vector<std::string>& urls, const std::atomic<bool>& stop) override {
    std::vector<std::string> sources = urls;
    for (std::string source : RestoreSourcesOf(settings_)) {
      if (source.ends_with('/')) source.pop_back();
      const bool is_instance = IsHttpUrl(source) && source.find('/', source.find("//") + 2) == std::string::npos;
      sources.push_back(is_instance ? source + PartitionPath(scope_->partition) + "/v1/backup"
                                    : source + "/" + ShardFolderName(scope_->partition, scope_->partitions));
    }
    return RestoreFromFirst(sources, settings_, stop);
  }

  std::unique_ptr<Engine> Open() override {
    return OpenEngineOrKeepViews(
        settings_, schema_,
        fmt::format("partition {} of {} in {}", scope_->partition, scope_->partitions, scope_->topic));
  }

  bool IsTrimmed() override {
    return std::ranges::any_of(FetchPartitionRanges(kafka_).OrThrow(),
                               [](const auto& range) { return range.start > 0; });
  }

  void LoadFromSource(Engine& engine, const std::atomic<bool>& stop) override {
    Postgres source(settings_.Text(setting::kSource));
    const int64_t rows = Bootstrap(source, engine, {.kafka = kafka_, .shard = scope_}, stop);
    SchemaKeeper(engine).Finish(stop);
    Log(LogLevel::kInfo, "loaded {} rows", rows);
  }

  void Follow(Engine& engine, Monitor& monitor, const std::atomic<bool>& stop) override {
    Follower follower(settings_, kafka_, /*until_caught_up=*/false, monitor, scope_);
    const std::jthread sampler = StartSampler(engine, monitor);
    SchemaKeeper keeper(engine);
    keeper.Prepare(stop);
    if (stop) return;
    const Result<RecordCounts> counts = follower.Run(engine, keeper, stop);
    if (!counts.ok()) Log(LogLevel::kError, "applying has stopped: {}", counts.error().ToString());
  }

 private:
  const Settings settings_;
  const Schema schema_;
  const std::shared_ptr<const ShardScope> scope_;
  KafkaOptions kafka_;
};

// So that none is first noticed when a partition is gained.
void CheckSettings(const Settings& settings, const Schema& schema) {
  RefuseWhenSharded(settings, setting::kPgListen, "SQL would see only the rows that this instance holds");
  RefuseWhenSharded(settings, setting::kPublish, "each shard would take the others' rows in the topic for deleted");
  if (!MergeOptionsOf(settings).allows_partial_transactions) {
    Throw(MakeError(kUsageError, "a shard reads only part of each source transaction, so it cannot apply them whole")
              .WithHint("pass --partial-transactions to accept that"));
  }
  RequireViews(schema);
  StoreKindOf(settings);
  FeedOptionsOf(settings, schema);
  PinnedClockOf(settings, schema.catalog().conventions);
  Monitor unused;
  const Follower follower(settings, KafkaOptionsOf(settings), /*until_caught_up=*/false, unused);
}

std::string AddressOf(const Settings& settings, const HttpServer& server, const std::string& scheme) {
  std::string url = settings.IsGiven(setting::kShardUrl) ? settings.Text(setting::kShardUrl) : server.url();
  if (url.ends_with('/')) url.pop_back();
  const std::string_view address = std::string_view(url).substr(std::min(scheme.size(), url.size()));
  const std::string_view host = SplitAddress(address).host;
  if (url.starts_with(scheme) && !host.empty() && host != "0.0.0.0" && host != "::" &&
      address.find_first_of("/@?# ") == std::string_view::npos)
    return url;
  settings.Refuse(setting::kShardUrl, MakeError(kUsageError, "the other instances need this one's address")
                                          .WithHint(fmt::format("pass --shard-url {}HOST:PORT", scheme)));
}

Settings SettingsOfStore(Settings settings, const std::string& folder, int32_t stores) {
  const uint64_t bytes = BudgetOf(settings).total_bytes / static_cast<uint64_t>(stores);
  if (bytes < kShardBytesMin) {
    settings.Refuse(setting::kMemory, MakeError(kUsageError, "{} partitions need at least {}MiB of memory", stores,
                                                stores * (kShardBytesMin >> 20))
                                          .WithHint("raise --memory, or hold fewer with --shard-capacity"));
  }
  settings.Set(setting::kMemory, {std::to_string(bytes - kStoreOverheadBytes)}, "--memory", /*split=*/false);
  settings.Set(setting::kData, {folder}, "--data", /*split=*/false);
  return settings;
}

MemberOptions MemberOptionsOf(const Settings& settings, const ShardedSchema& sharded, std::string address) {
  MemberOptions options{.address = std::move(address), .has_source = settings.IsGiven(setting::kSource)};
  if (settings.IsGiven(setting::kShardCapacity))
    options.capacity = static_cast<int32_t>(NumberOf(settings, setting::kShardCapacity, 1, kCapacityMax));
  options.make_work = [&, capacity = options.capacity](int32_t partition, int32_t partitions,
                                                       const std::string& folder) {
    return std::make_unique<PartitionWork>(
        SettingsOfStore(settings, folder, std::min(capacity.value_or(partitions), partitions)), sharded.schema,
        ShardScope{sharded.sharding, settings.Text(setting::kShardTopic), partition, partitions});
  };
  return options;
}

}  // namespace

void ServeShards(const Settings& settings, const std::atomic<bool>& stop) {
  CatchReloadSignal();
  const ShardedSchema sharded = CompileSharded(settings);
  CheckSettings(settings, sharded.schema);
  const Access access = AccessOf(settings);
  const std::string scheme = access.tls ? "https://" : "http://";
  Peers peers(scheme, access.token, PeerCaFileOf(settings));
  // The server's threads use these, so they are destroyed after it.
  std::unique_ptr<ConsumerGroup> group;
  std::optional<Member> member;
  std::optional<ShardGateway> gateway;
  const std::unique_ptr<HttpServer> server = ListenForHttp(settings, access);
  const std::string address = AddressOf(settings, *server, scheme);
  group = OrUsageError(ConsumerGroup::Join(KafkaOptionsOf(settings), settings.Text(setting::kShardGroup),
                                           settings.Text(setting::kShardTopic), address));
  member.emplace(MemberOptionsOf(settings, sharded, address), settings.Text(setting::kData), peers);
  server->Start(gateway.emplace(*member, peers, ReadRouter(sharded.schema, sharded.sharding),
                                LocalAnswers(BackupKindOf(settings), access.token.has_value())));
  Log(LogLevel::kInfo, "serving {}/v1/views", server->url());
  for (; !stop; std::this_thread::sleep_for(kTendPeriod)) {
    member->Tend(group->Look(), Shard::Clock::now());
    if (TakeReloadRequest())
      LogText(LogLevel::kWarning, "a sharded instance reads its schema files only when it starts");
  }
}

}  // namespace viewkeeper
