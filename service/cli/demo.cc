#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "service/cli/access_settings.h"
#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"
#include "service/cli/pg_settings.h"
#include "service/cli/serve.h"
#include "service/cli/stop_signal.h"
#include "service/demo/demo_source.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWelcome = R"(
A shop's orders are changing on an embedded Kafka broker ({1}).
The views of schemas/logistics are kept in {2}.
The status page is at {0}/
Try these in another terminal:

  curl {0}/v1/views/order_summary/rows/1
  curl {0}/v1/views/order_document/rows/2
  curl '{0}/v1/views/order_summary/rows?client_id=eq.7'
  curl '{0}/v1/views/order_summary/rows?order=id.desc&limit=3'
  curl {0}/v1/views/carrier_load/rows
  curl {0}/v1/views
  curl {0}/metrics
  psql {3} -c 'SELECT * FROM order_summary ORDER BY id DESC LIMIT 5'

Ctrl-C stops it.

)";

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code cause;
    path_ = (fs::temp_directory_path(cause) / "viewkeeper-demo-XXXXXX").string();
    if (!cause && mkdtemp(path_.data()) == nullptr) cause = {errno, std::generic_category()};
    if (!cause) return;
    Throw(MakeError(sqlstate::kIo, "cannot make a temporary folder: {}", cause.message()).WithHint("pass --data DIR"));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code unused;
    fs::remove_all(path_, unused);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

void Demo(const Invocation& invocation) {
  Settings settings = invocation.settings;
  const std::atomic<bool>& stop = CatchStopSignals();
  std::optional<TemporaryFolder> temporary;
  if (!settings.IsGiven(setting::kData)) settings.Set(setting::kData, {temporary.emplace().path()}, "", false);
  const std::string folder = settings.Text(setting::kData);
  // Made-up orders must never mix with real ones, nor with those of an earlier demo, whose broker is gone.
  if (std::error_code unused; fs::exists(folder, unused) && !fs::is_empty(folder, unused)) {
    settings.Refuse(setting::kData,
                    MakeError(kUsageError, "the demo needs a new or empty folder, and {} is neither", folder)
                        .WithHint("name another, or give none for a temporary one"));
  }
  if (!settings.IsGiven(setting::kPgListen)) settings.Set(setting::kPgListen, {"127.0.0.1:0"}, "", false);
  const DemoSource source;
  std::string pg_url;
  const ServeOptions options{
      .compile = [] { return Schema::Compile(DemoSchemaFiles(), {}).OrThrow(); },
      .kafka = {.brokers = source.brokers(), .topics = {std::string(EventWriter::kTopicPattern)}},
      .on_listening =
          [&](const std::string& url) { Print(fmt::format(kWelcome, url, source.brokers(), folder, pg_url)); },
      .on_pg_listening = [&](const std::string& url) { pg_url = url; }};
  Serve(settings, options, stop);
}

}  // namespace

Command DemoCommand() {
  return {.name = "demo",
          .summary = "Serve the logistics example, with live traffic on an embedded broker",
          .examples =
              "  viewkeeper demo\n"
              "  viewkeeper demo --store sqlite --data /tmp/demo --listen 127.0.0.1:9000",
          .settings = Join({AccessSettings(), PgSettings(), {&setting::kStore, &setting::kData, &setting::kListen}}),
          .is_service = true,
          .run = Demo};
}

}  // namespace viewkeeper
