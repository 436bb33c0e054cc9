#include "service/cli/commands.h"
#include "service/cli/files.h"
#include "service/cli/source_settings.h"
#include "service/source/installation_sql.h"

namespace viewkeeper {
namespace {

constexpr Setting kRemove{
    .name = "remove", .help = "Print the SQL that takes it all away again", .kind = Setting::Kind::kSwitch};

void PrintSql(const Invocation& invocation) {
  const RootTree tree = ChooseTree(invocation.settings).tree;
  Print(invocation.settings.Switch(kRemove) ? RemovalSql(tree) : InstallationSql(tree));
}

}  // namespace

Command SourceSqlCommand() {
  return {.name = "source sql",
          .summary = "Print the SQL that gives each deeper child table a trigger-fed copy with the root's id",
          .examples =
              "  viewkeeper source sql --root orders --schema schemas/logistics > triggers.sql\n"
              "  viewkeeper source sql --root orders --source \"$URL\" | psql -v ON_ERROR_STOP=1 \"$URL\"",
          .settings = Join({TreeSettings(), {&kRemove}}),
          .run = PrintSql};
}

}  // namespace viewkeeper
