#include "service/cli/schema_keeper.h"

#include <absl/strings/str_join.h>

#include <csignal>

#include "service/cli/common_settings.h"
#include "service/metrics/log.h"
#include "views/engine/stored_catalog.h"

namespace viewkeeper {
namespace {

// The longest that arriving changes wait for the rebuild, but for its commit.
constexpr std::chrono::milliseconds kSliceTime{40};
constexpr std::chrono::milliseconds kSliceTimeAlone{500};
constexpr std::chrono::seconds kReportPeriod{5};

std::atomic<bool> reload_requested = false;

void Refuse(Engine& engine, const Error& why) {
  Log(LogLevel::kError, "the schema files were not taken, and the views go on as they were: {}", why.ToString());
  engine.NoteRefusal(why);
}

}  // namespace

std::unique_ptr<Engine> OpenEngineOrKeepViews(const Settings& settings, const Result<Schema>& schema,
                                              const std::string& shard_label) {
  Result<std::unique_ptr<Engine>> engine =
      schema.ok() ? Catch([&] { return OpenEngine(settings, *schema, false, shard_label); }) : schema.error();
  if (engine.ok()) return std::move(*engine);
  Result<std::unique_ptr<Engine>> kept = Catch([&] {
    const SchemaText text = ReadSchemaText(*OpenStoreForReading(settings.Text(setting::kData)).OrThrow());
    return OpenEngine(settings, Schema::Compile(text.files, text.options).OrThrow(), false, shard_label);
  });
  if (!kept.ok()) Throw(engine.error());
  Refuse(**kept, engine.error());
  (*kept)->Commit().OrThrow();
  return std::move(*kept);
}

SchemaKeeper::SchemaKeeper(Engine& engine, std::function<Schema()> reload)
    : engine_(engine), reload_(std::move(reload)), version_(engine.schema_version()) {}

Result<bool> SchemaKeeper::Tend() {
  Report();
  const bool reloads = reload_ && TakeReloadRequest();
  if (reloads) Reload();
  if (!engine_.AwaitsRebuilding()) return reloads;
  RETURN_IF_ERROR(RebuildFor(kSliceTime));
  return true;
}

void SchemaKeeper::Reload() {
  LogText(LogLevel::kInfo, "reading the schema files again");
  const Status taken = Catch([&] { engine_.ChangeSchema(reload_()).OrThrow(); });
  if (!taken.ok()) return Refuse(engine_, taken.error());
  is_building_ = false;
  if (&engine_.next_schema() == &engine_.schema()) LogText(LogLevel::kInfo, "they declare the views that are served");
}

void SchemaKeeper::Finish(const std::atomic<bool>& stop) {
  RebuildWhile([&] { return !stop && engine_.AwaitsRebuilding(); });
}

void SchemaKeeper::Prepare(const std::atomic<bool>& stop) {
  RebuildWhile([&] { return !stop && engine_.MustRebuildFirst(); });
}

Status SchemaKeeper::RebuildFor(Clock::duration time) {
  const Clock::time_point end = Clock::now() + time;
  do {
    RETURN_IF_ERROR(engine_.RebuildSome());
  } while (engine_.CanRebuildMore() && Clock::now() < end);
  return {};
}

void SchemaKeeper::RebuildWhile(absl::FunctionRef<bool()> goes_on) {
  for (Report(); goes_on(); Report()) {
    RebuildFor(kSliceTimeAlone).OrThrow();
    engine_.Commit().OrThrow();
  }
}

void SchemaKeeper::Report() {
  if (version_ == engine_.schema_version() && !engine_.AwaitsRebuilding()) return;
  const std::shared_ptr<const StoreStatus> status = engine_.status();
  const Clock::time_point now = Clock::now();
  if (std::exchange(version_, status->schema_version) != status->schema_version) {
    const std::string length = fmt::format(", after {:.1f} s", std::chrono::duration<double>(now - began_).count());
    Log(LogLevel::kInfo, "serving the new schema{}", std::exchange(is_building_, false) ? length : "");
  }
  if (!status->rebuild) return;
  const RebuildStatus& rebuild = *status->rebuild;
  const bool is_news = !std::exchange(is_building_, true);
  if (is_news) began_ = now;
  if (!is_news && now - reported_ < kReportPeriod) return;
  reported_ = now;
  Log(LogLevel::kInfo, "rebuilding {}: {} rows copied, {} of {} passes done",
      rebuild.views.empty() ? "tables" : absl::StrJoin(rebuild.views, ", "), rebuild.rows_copied, rebuild.passes_done,
      rebuild.passes);
}

bool TakeReloadRequest() { return reload_requested.exchange(false); }

void CatchReloadSignal() {
  std::signal(SIGHUP, [](int) { reload_requested = true; });
}

}  // namespace viewkeeper
