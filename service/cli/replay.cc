#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/feed_settings.h"
#include "service/cli/format_settings.h"
#include "service/cli/report.h"
#include "service/cli/schema_keeper.h"
#include "service/cli/skip_settings.h"
#include "service/cli/stop_signal.h"
#include "service/ingest/capture_source.h"
#include "service/ingest/pipeline.h"
#include "service/metrics/log.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kStopped = "stopped by a signal; the same command goes on from here";

void Replay(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const Schema schema = CompileSchema(settings);
  const SkipOptions skip = SkipOptionsOf(settings);
  Monitor monitor;
  const DecodeOptions formats = DecodeOptionsOf(settings, monitor, false);
  CaptureSource::CheckReadable(invocation.arguments).OrThrow();
  const std::atomic<bool>& stop = CatchStopSignals();
  const std::unique_ptr<Engine> engine = OpenEngine(settings, schema);
  SchemaKeeper(*engine).Finish(stop);
  if (stop) return LogText(LogLevel::kWarning, kStopped);
  CaptureSource source(invocation.arguments);
  const IngestOptions options{.budget = BudgetOf(settings),
                              .pinned_clock_us = PinnedClockOf(settings, engine->schema().catalog().conventions),
                              .merge = MergeOptionsOf(settings),
                              .skip = skip,
                              .formats = formats};
  const RecordCounts counts = Ingest(source, *engine, monitor, options, stop).OrThrow();
  if (stop) LogText(LogLevel::kWarning, kStopped);
  ReportApplied(counts, *engine->status());
}

}  // namespace

Command ReplayCommand() {
  return {.name = "replay",
          .summary = "Apply captured records as if they came from Kafka",
          .examples =
              "  viewkeeper replay --schema schemas/logistics --data data capture.jsonl\n"
              "  kcat -C -b localhost:9092 -t shop.orders -J -e | viewkeeper replay --schema schema.sql --data data -",
          .settings = Join({EngineSettings(), FormatSettings(), {&setting::kSkipRecord}}),
          .arguments = {"CAPTURE", "files that `kcat -J` wrote; - is standard input", 1, SIZE_MAX},
          .run = Replay};
}

}  // namespace viewkeeper
