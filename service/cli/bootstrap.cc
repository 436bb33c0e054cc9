#include "service/source/bootstrap.h"

#include "service/cli/commands.h"
#include "service/cli/schema_keeper.h"
#include "service/cli/source_settings.h"
#include "service/cli/stop_signal.h"
#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

constexpr Setting kRestart{.name = "restart",
                           .help = "Start an unfinished bootstrap over, and do not go on with it",
                           .kind = Setting::Kind::kSwitch};

void Load(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const BootstrapOptions options{.kafka = KafkaOptionsOf(settings), .restart = settings.Switch(kRestart)};
  const Schema schema = CompileSchema(settings);
  Postgres source(settings.Text(setting::kSource));
  const std::unique_ptr<Engine> engine = OpenEngine(settings, schema, /*will_load=*/true);
  const std::atomic<bool>& stop = CatchStopSignals();
  const int64_t rows = Bootstrap(source, *engine, options, stop);
  SchemaKeeper(*engine).Finish(stop);
  Log(LogLevel::kInfo, "loaded {} rows; `viewkeeper run` goes on from Kafka", rows);
}

}  // namespace

Command BootstrapCommand() {
  return {.name = "bootstrap",
          .summary = "Load the tables straight from the source, and hand over to Kafka",
          .examples =
              "  viewkeeper bootstrap --source \"$URL\" --schema schemas/logistics --data data \\\n"
              "    --brokers localhost:9092 --topics '^shop\\.'",
          .settings = Join({{&setting::kSource, &kRestart}, EngineSettings(), KafkaSettings()}),
          .run = Load};
}

}  // namespace viewkeeper
