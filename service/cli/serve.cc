#include "service/cli/serve.h"

#include <thread>

#include "service/cli/access_settings.h"
#include "service/cli/common_settings.h"
#include "service/cli/feed_settings.h"
#include "service/cli/follower.h"
#include "service/cli/pg_settings.h"
#include "service/cli/report.h"
#include "service/cli/restore.h"
#include "service/cli/schema_keeper.h"
#include "service/metrics/log.h"
#include "service/metrics/sampler.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::milliseconds kStopCheckPeriod{100};

// Refuses a schema that the other settings do not fit.
Schema Checked(const Settings& settings, const ServeOptions& options, Schema schema) {
  RequireViews(schema);
  FeedOptionsOf(settings, schema);
  PublishedTopicsOf(settings, schema, options.kafka);
  return schema;
}

// Gives an error in place of throwing it only where the service can go on with the views that it has.
Result<Schema> FirstSchema(const Settings& settings, const ServeOptions& options) {
  Result<Schema> schema = Catch(options.compile);
  const bool is_misused = !schema.ok() && schema.error().sqlstate == kUsageError;
  if (schema.ok()) schema = Catch([&] { return Checked(settings, options, *schema); });
  if (!schema.ok() &&
      (is_misused || options.until_caught_up || !FindStore(settings.OptionalText(setting::kData)).OrThrow()))
    Throw(schema.error());
  return schema;
}

}  // namespace

std::unique_ptr<HttpServer> ListenForHttp(const Settings& settings, const Access& access) {
  Result<std::unique_ptr<HttpServer>> server = HttpServer::Listen(settings.Text(setting::kListen), access);
  if (!server.ok() && server.error().sqlstate == sqlstate::kBadParameter) {
    settings.Refuse(setting::kListen, server.error());
  }
  return std::move(server).OrThrow();
}

void Serve(const Settings& settings, const ServeOptions& options, const std::atomic<bool>& stop) {
  if (!options.until_caught_up) CatchReloadSignal();
  const Result<Schema> schema = FirstSchema(settings, options);
  const Access access = AccessOf(settings);
  Monitor monitor;
  Follower follower(settings, options.kafka, options.until_caught_up, monitor);
  // The store is opened last, so that a bad setting leaves no data folder, and closed after the server.
  std::unique_ptr<Engine> engine;
  // A job that only catches up takes no port unless it is given one.
  const bool serves = !options.until_caught_up || settings.IsGiven(setting::kListen);
  const std::unique_ptr<HttpServer> server = serves ? ListenForHttp(settings, access) : nullptr;
  const std::unique_ptr<PgServer> pg_server = ListenForPg(settings, access);
  RestoreIfEmpty(settings, stop);
  if (stop) return;  // Or a restore that was stopped would be followed by an empty store.
  engine = options.until_caught_up ? OpenEngine(settings, *schema) : OpenEngineOrKeepViews(settings, schema);
  const Publishers::Topics published = PublishedTopicsOf(settings, engine->next_schema(), options.kafka);
  const std::jthread sampler = StartSampler(*engine, monitor);
  if (pg_server) {
    pg_server->Start(*engine, monitor).OrThrow();
    options.on_pg_listening(pg_server->url());
  }
  if (server) {
    server->Start({.engine = *engine, .monitor = monitor, .backup_kind = BackupKindOf(settings)});
    options.on_listening(server->url());
  }

  SchemaKeeper keeper(*engine, [&] { return Checked(settings, options, options.compile()); });
  options.until_caught_up ? keeper.Finish(stop) : keeper.Prepare(stop);
  if (stop) return;
  Publishers publishers(*engine, monitor, published, options.kafka);
  const Result<RecordCounts> counts = follower.Run(*engine, keeper, stop);
  if (counts.ok() && options.until_caught_up) publishers.Finish(stop).OrThrow();
  if (counts.ok()) return ReportApplied(*counts, *engine->status());
  if (options.until_caught_up) Throw(counts.error());
  Log(LogLevel::kError, "applying has stopped, and reads go on: {}", counts.error().ToString());
  while (!stop) std::this_thread::sleep_for(kStopCheckPeriod);
}

}  // namespace viewkeeper
