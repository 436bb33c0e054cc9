#include "service/cli/access_settings.h"
#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/feed_settings.h"
#include "service/cli/format_settings.h"
#include "service/cli/pg_settings.h"
#include "service/cli/restore.h"
#include "service/cli/serve.h"
#include "service/cli/serve_shards.h"
#include "service/cli/shard_settings.h"
#include "service/cli/skip_settings.h"
#include "service/cli/stop_signal.h"
#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

constexpr Setting kUntilCaughtUp{
    .name = "until-caught-up", .help = "Exit at the end of the topics", .kind = Setting::Kind::kSwitch};

void Run(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const std::atomic<bool>& stop = CatchStopSignals();
  if (IsSharded(settings)) {
    RefuseWhenSharded(settings, kUntilCaughtUp, "a member's share can change at any time");
    return ServeShards(settings, stop);
  }
  const ServeOptions options{
      .compile = [&] { return CompileSchema(settings); },
      .kafka = KafkaOptionsOf(settings),
      .until_caught_up = settings.Switch(kUntilCaughtUp),
      .on_listening = [](const std::string& url) { Log(LogLevel::kInfo, "serving {}/v1/views", url); },
      .on_pg_listening = [](const std::string& url) { Log(LogLevel::kInfo, "serving {}", url); }};
  Serve(settings, options, stop);
}

}  // namespace

Command RunCommand() {
  return {
      .name = "run",
      .summary = "Keep the views up to date from Kafka, and serve them over HTTP and SQL",
      .examples = R"(  viewkeeper run --schema schemas/logistics --data data --brokers localhost:9092 --topics '^shop\.'
  viewkeeper run --config schemas/logistics/viewkeeper.toml --store sqlite --until-caught-up
  VIEWKEEPER_KAFKA_SASL_PASSWORD=... viewkeeper run --kafka security.protocol=SASL_SSL \
      --kafka sasl.mechanism=PLAIN --kafka sasl.username=tracking
  viewkeeper run --config schemas/sharded/viewkeeper.toml --data data-1 --listen 127.0.0.1:8091)",
      .settings =
          Join({EngineSettings(),
                KafkaSettings(),
                FormatSettings(),
                AccessSettings(),
                PgSettings(),
                ReplicaSettings(),
                ShardSettings(),
                {&setting::kListen, &kUntilCaughtUp, &setting::kSkipRecord, &setting::kPublish, &setting::kMergeWait}}),
      .is_service = true,
      .run = Run};
}

}  // namespace viewkeeper
