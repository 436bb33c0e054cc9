#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"
#include "service/cli/shard_settings.h"
#include "views/engine/schema_change.h"
#include "views/store/open_store.h"

namespace viewkeeper {
namespace {

void Check(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const std::optional<ShardedSchema> sharded =
      IsSharded(settings) ? std::optional(CompileSharded(settings)) : std::nullopt;
  const Schema schema = sharded ? sharded->schema : CompileSchema(settings);
  std::string text = schema.Explain();
  if (sharded) text += "\n" + ExplainSharding(schema.plan(), *sharded->sharding);
  for (const std::string& note : schema.catalog().notes) text += fmt::format("note: {}\n", note);
  if (schema.catalog().views.empty()) text += "note: no materialized view is declared\n";
  if (const std::string folder = settings.OptionalText(setting::kData); !folder.empty()) {
    text += fmt::format("\ndata folder {}\n", folder);
    text += FindStore(folder).OrThrow() ? DescribeChange(*OpenStoreForReading(folder).OrThrow(), schema,
                                                         settings.Switch(setting::kForgetColumns))
                                        : "  it holds no views yet\n";
  }
  Print(text);
}

}  // namespace

Command CheckCommand() {
  return {
      .name = "check",
      .summary = "Validate the schema files, and print each view's key, indexes and plan",
      .examples =
          "  viewkeeper check --schema schemas/logistics\n"
          "  viewkeeper check --schema pg_dump.sql --schema views.sql\n"
          "  viewkeeper check --schema views.sql --shard-group tracking --root orders\n"
          "  viewkeeper check --schema schemas/logistics --data data    # what starting on that folder would rebuild",
      .settings = Join({SchemaSettings(), ShardedSchemaSettings(), {&setting::kData, &setting::kForgetColumns}}),
      .run = Check};
}

}  // namespace viewkeeper
