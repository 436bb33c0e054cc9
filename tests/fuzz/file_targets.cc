// Records, captures, schema files, settings files and connector files.

#include "service/cdc/connector_profile.h"
#include "service/cdc/connector_settings.h"
#include "service/cli/settings.h"
#include "tests/fuzz/depot.h"
#include "tests/fuzz/target.h"
#include "tests/harness/event.h"

namespace viewkeeper::fuzz {
namespace {

void ApplyCapture(std::string_view capture) {
  const std::unique_ptr<Engine> engine = OpenEngine(DepotSchema(), {"sales"});
  const Status applied = Catch([&] { Replay(capture, *engine); });
  CHECK(applied.ok() || applied.error().sqlstate != sqlstate::kCorruption, "{}", applied.error().ToString());
  CheckRows(*engine);
}

const Target kCapture("capture", ApplyCapture);

// Lines of OP|TABLE|LSN|ROW, so that no mutation is spent on the envelope.
const Target kRows("rows", [](std::string_view input) {
  std::string capture;
  for (const std::string_view line : Split(input, '\n')) {
    const std::vector<std::string_view> parts = Split(line, '|');
    if (parts.size() != 4 || parts[0].empty()) return;
    const uint64_t lsn = std::strtoull(std::string(parts[2]).c_str(), nullptr, 10);
    Event event{.op = parts[0][0], .table = std::string(parts[1]), .time_us = static_cast<int64_t>(lsn)};
    event.transaction = event.lsn = lsn;
    if (event.op == 'r') event.snapshot = parts[0].substr(1);
    (event.op == 'd' ? event.before : event.after) = parts[3];
    capture += event.Json() + '\n';
  }
  ApplyCapture(capture);
});

const Target kSchema("schema", [](std::string_view input) { CompileViews(input).Explain(); });

// The query of one view, which is also maintained.
const Target kView("view", [](std::string_view input) {
  const Schema schema = CompileViews("CREATE MATERIALIZED VIEW v AS " + std::string(input));
  schema.Explain();
  // A view has no time limit, and these can ask for minutes of work.
  if (MentionsAny(input, {"generate_series", "recursive", "repeat", "pad", "fill"})) return;
  const std::unique_ptr<Engine> engine = OpenEngine(schema);
  const Status applied = Catch([&] { ReplayTraffic(*engine); });
  CHECK(applied.ok(), "a view's SQL stopped the applying: {}", applied.error().ToString());
  CheckRows(*engine);
});

const Target kSettings("settings", [](std::string_view input) {
  using Kind = Setting::Kind;
  static constexpr Setting kMemory{.name = "memory", .default_value = "1"};
  static constexpr Setting kSchemas{.name = "schema", .kind = Kind::kList, .is_path = true};
  static constexpr Setting kTopics{.name = "topics", .kind = Kind::kList};
  static constexpr Setting kKafka{.name = "kafka", .kind = Kind::kPairs};
  static constexpr Setting kComplete{.name = "assume-complete", .kind = Kind::kSwitch};
  static constexpr const Setting* kKnown[] = {&kMemory, &kSchemas, &kTopics, &kKafka, &kComplete};
  Settings settings;
  if (input.starts_with("VIEWKEEPER_")) {
    const std::string variable(input);
    const char* const environment[] = {variable.c_str(), nullptr};
    settings.SetFromEnvironment(kKnown, environment);
  } else {
    settings.SetFromFile(kKnown, "folder/viewkeeper.toml", input);
  }
  settings.OptionalList(kSchemas);
  settings.OptionalList(kTopics);
  settings.Pairs(kKafka);
  settings.Switch(kComplete);
  settings.Bytes(kMemory);
});

const Target kConnector("connector", [](std::string_view input) {
  const ConnectorSettings settings = ConnectorSettings::Parse(input);
  settings.List("table.include.list");
  settings.ToJson();
  ConnectorSettings::Parse(settings.ToProperties());
  ConnectorProfile::Of(settings);
});

}  // namespace
}  // namespace viewkeeper::fuzz
