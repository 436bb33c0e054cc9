#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"

namespace viewkeeper {
namespace {

void Check(const Invocation& invocation) {
  const Schema schema = CompileSchema(invocation.settings);
  std::string text = schema.Explain();
  for (const std::string& note : schema.catalog().notes) text += fmt::format("note: {}\n", note);
  if (schema.catalog().views.empty()) text += "note: no materialized view is declared\n";
  Print(text);
}

}  // namespace

Command CheckCommand() {
  return {.name = "check",
          .summary = "Validate the schema files, and print each view's key, indexes and plan",
          .examples =
              "  viewkeeper check --schema schemas/logistics\n"
              "  viewkeeper check --schema pg_dump.sql --schema views.sql",
          .settings = SchemaSettings(),
          .run = Check};
}

}  // namespace viewkeeper
