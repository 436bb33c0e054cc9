#include "service/cli/source_settings.h"

#include <absl/strings/numbers.h>

#include "service/metrics/log.h"
#include "service/source/drift.h"

namespace viewkeeper {

namespace setting {

const Setting kSource{.name = "source",
                      .value_name = "URL",
                      .help = "The source database, as postgresql://USER@HOST/DATABASE; PGPASSWORD and ~/.pgpass work"};
const Setting kRoot{.name = "root", .value_name = "TABLE", .help = "The table whose id routes the rows below it"};
const Setting kInclude{.name = "include",
                       .value_name = "TABLE,...",
                       .help = "Further tables to capture, each to a topic of its own",
                       .kind = Setting::Kind::kList};
const Setting kExclude{.name = "exclude",
                       .value_name = "TABLE,...",
                       .help = "Tables to leave out, with all that reaches the root only through them",
                       .kind = Setting::Kind::kList};

}  // namespace setting

int64_t NumberOf(const Settings& settings, const Setting& setting, int64_t least, int64_t most) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(settings.Text(setting), &number) || number < least || number > most) {
    settings.Refuse(setting,
                    MakeError(kUsageError, "{} must be a whole number from {} to {}", setting.name, least, most));
  }
  return number;
}

SettingList TreeSettings() {
  return Join({{&setting::kRoot, &setting::kSource, &setting::kInclude, &setting::kExclude}, SchemaSettings()});
}

ChosenTree ChooseTree(const Settings& settings) {
  TreeChoice choice{.root = settings.Text(setting::kRoot),
                    .include = settings.OptionalList(setting::kInclude),
                    .exclude = settings.OptionalList(setting::kExclude)};
  if (!settings.IsGiven(setting::kSource) && !settings.IsGiven(setting::kSchema)) {
    Throw(MakeError(kUsageError, "the tables' foreign keys are needed").WithHint("give --source URL or --schema PATH"));
  }
  ChosenTree chosen;
  SourceTables tables;
  if (settings.IsGiven(setting::kSource)) {
    Postgres source(settings.Text(setting::kSource));
    tables = ReadSourceTables(source);
    chosen.address = source.address();
  }
  if (settings.IsGiven(setting::kSchema)) {
    const Schema schema = CompileSchema(settings);
    if (!settings.IsGiven(setting::kSource)) tables = DeclaredTables(schema.catalog());
    for (const TableLayout& table : schema.tables()) {
      // A fed table may be yet to come.
      if (FindTable(tables, NameOf(table)) != nullptr) choice.include.push_back(table.QualifiedName());
    }
  }
  chosen.tree = PlanRootTree(tables, choice);
  for (const std::string& note : chosen.tree.notes) LogText(LogLevel::kWarning, note);
  return chosen;
}

}  // namespace viewkeeper
