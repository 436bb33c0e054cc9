#include <array>

#include "service/cli/commands.h"
#include "service/cli/files.h"
#include "service/cli/source_settings.h"
#include "service/source/connector_plan.h"

namespace viewkeeper {
namespace {

constexpr int64_t kPartitionsMax = 10'000;

constexpr Setting kFormat{.name = "format",
                          .value_name = "FORMAT",
                          .help = "json, for Connect's REST API, or properties",
                          .default_value = "json"};
constexpr Setting kTopicPrefix{
    .name = "topic-prefix", .value_name = "NAME", .help = "What the topics' names start with", .default_value = "shop"};
constexpr Setting kPartitions{
    .name = "partitions", .value_name = "N", .help = "How many partitions the root's topic has", .default_value = "12"};

void PrintConnector(const Invocation& invocation) {
  constexpr std::array<std::string_view, 2> kFormats = {"json", "properties"};
  const Settings& settings = invocation.settings;
  const bool is_json = settings.Choice(kFormat, kFormats) == 0;
  const int64_t partitions = NumberOf(settings, kPartitions, 1, kPartitionsMax);
  const std::string prefix = settings.Text(kTopicPrefix);
  if (prefix != AsTopicName(prefix)) {
    settings.Refuse(kTopicPrefix,
                    MakeError(kUsageError, "a topic's name may hold only ASCII letters, digits and . _ -"));
  }
  const ChosenTree chosen = ChooseTree(settings);
  const ConnectorSettings connector = PlanConnector(chosen.tree, {chosen.address, prefix, partitions});
  Print(is_json ? connector.ToJson() : connector.ToProperties());
}

}  // namespace

Command SourceConnectorCommand() {
  return {.name = "source connector",
          .summary = "Print Debezium's settings for what `source sql` publishes",
          .examples =
              "  viewkeeper source connector --root orders --source \"$URL\" | curl --json @- connect:8083/connectors\n"
              "  viewkeeper source connector --root orders --schema schemas/logistics --format properties",
          .settings = Join({TreeSettings(), {&kFormat, &kTopicPrefix, &kPartitions}}),
          .run = PrintConnector};
}

}  // namespace viewkeeper
