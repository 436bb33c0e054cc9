#include <algorithm>
#include <filesystem>

#include "service/cli/commands.h"
#include "service/cli/files.h"
#include "service/cli/format_settings.h"
#include "service/cli/source_settings.h"
#include "service/source/doctor.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

constexpr Setting kSlotLagMax{.name = "slot-lag-max",
                              .value_name = "SIZE",
                              .help = "How much WAL a replication slot may hold back",
                              .default_value = "1GiB"};

// Absent if there is no store yet, as before the first run.
std::optional<StoreStatus> ReadStoreStatus(const std::string& folder) {
  if (std::error_code missing; std::filesystem::is_empty(folder, missing) || missing) return std::nullopt;
  return ViewReader::Open(OpenStoreForReading(folder).OrThrow()).OrThrow().ReadStatus().OrThrow();
}

void Doctor(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const std::vector<std::string> connectors = settings.OptionalList(setting::kConnector);
  if (connectors.size() > 1) {
    settings.Refuse(setting::kConnector,
                    MakeError(kUsageError, "one connector is checked at a time").WithHint("name it with --connector"));
  }
  const bool has_source = settings.IsGiven(setting::kSource);
  const bool has_kafka =
      std::ranges::any_of(KafkaSettings(), [&](const Setting* one) { return settings.IsGiven(*one); });
  if (!has_source && !has_kafka && connectors.empty()) {
    Throw(MakeError(kUsageError, "there is nothing to check")
              .WithHint("give --source, --connector, or --brokers and --topics"));
  }
  const uint64_t slot_lag_max = settings.Bytes(kSlotLagMax);
  Patient patient{.schema = CompileSchema(settings), .store = ReadStoreStatus(settings.OptionalText(setting::kData))};
  patient.tables = DeclaredTables(patient.schema.catalog());
  if (!connectors.empty()) patient.connector = ReadConnectorFile(connectors[0]);

  Findings findings;
  if (has_source) {
    Postgres source(settings.Text(setting::kSource));
    patient.tables = ReadSourceTables(source);
    ExamineDatabase(patient, source, slot_lag_max, findings);
  }
  if (patient.connector) ExamineConnector(patient, findings);
  if (has_kafka) ExamineTopics(patient, KafkaOptionsOf(settings), findings);

  size_t faults = 0;
  for (const Finding& finding : findings.all()) {
    const bool is_fault = finding.severity == Finding::Severity::kFault;
    faults += is_fault ? 1 : 0;
    Print(fmt::format("{} [{}]: {}\n  fix: {}\n", is_fault ? "fault" : "warning", finding.check, finding.problem,
                      finding.fix));
  }
  if (!has_source) Print("not checked: the database (give --source)\n");
  if (!patient.connector) Print("not checked: the connector (give --connector)\n");
  if (!has_kafka) Print("not checked: the topics (give --brokers and --topics)\n");
  const std::string summary = fmt::format("faults: {}; warnings: {}", faults, findings.all().size() - faults);
  if (faults > 0) Throw(sqlstate::kWrongState, "{}", summary);
  Print(summary + "\n");
}

}  // namespace

Command SourceDoctorCommand() {
  return {.name = "source doctor",
          .summary =
              "Check the source database, the connector's settings and the topics, and print each fault with its fix",
          .examples =
              "  viewkeeper source doctor --schema schemas/logistics --source \"$URL\" --connector shop.json \\\n"
              "    --brokers localhost:9092 --topics '^shop\\.'",
          .settings = Join({{&setting::kSource, &setting::kConnector, &kSlotLagMax, &setting::kData},
                            SchemaSettings(),
                            KafkaSettings()}),
          .run = Doctor};
}

}  // namespace viewkeeper
