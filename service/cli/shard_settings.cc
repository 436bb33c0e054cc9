#include "service/cli/shard_settings.h"

#include <algorithm>

#include "service/cli/source_settings.h"

namespace viewkeeper {

namespace setting {

const Setting kShardGroup{.name = "shard-group",
                          .value_name = "NAME",
                          .help = "Share the rows with the other instances in this Kafka consumer group"};
const Setting kShardTopic{
    .name = "shard-topic", .value_name = "TOPIC", .help = "The root's topic, whose partitions the group divides"};
const Setting kShardUrl{.name = "shard-url",
                        .value_name = "URL",
                        .help = "How the group's other instances reach this one; by default, the --listen address"};
const Setting kShardCapacity{.name = "shard-capacity",
                             .value_name = "COUNT",
                             .help = "The most partitions to hold, which share --memory equally; by default, all"};

}  // namespace setting

SettingList ShardedSchemaSettings() { return {&setting::kShardGroup, &setting::kRoot}; }

SettingList ShardSettings() {
  return Join({ShardedSchemaSettings(),
               {&setting::kShardTopic, &setting::kShardUrl, &setting::kShardCapacity, &setting::kSource}});
}

bool IsSharded(const Settings& settings) {
  if (settings.IsGiven(setting::kShardGroup)) return true;
  for (const Setting* other : {&setting::kShardTopic, &setting::kShardUrl, &setting::kShardCapacity}) {
    if (settings.IsGiven(*other))
      settings.Refuse(*other, MakeError(kUsageError, "{} needs --shard-group", other->name));
  }
  return false;
}

void RefuseWhenSharded(const Settings& settings, const Setting& setting, std::string_view why) {
  if (setting.kind == Setting::Kind::kSwitch ? !settings.Switch(setting) : !settings.IsGiven(setting)) return;
  settings.Refuse(setting, MakeError(kUsageError, "{} does not go with --shard-group: {}", setting.name, why)
                               .WithHint("leave it to an instance that is not sharded"));
}

ShardedSchema CompileSharded(const Settings& settings) {
  const Schema plain = CompileSchema(settings);
  const RootTree tree =
      PlanRootTree(DeclaredTables(plain.catalog()), {.root = settings.Text(setting::kRoot), .only_fed = true});
  std::vector<RoutedTable> routed;
  for (const RootedTable& table : tree.routed) {
    // A fed table with a foreign key to the root is reached twice.
    if (std::ranges::count(routed, table.name.Dotted(), &RoutedTable::name) == 0)
      routed.push_back({table.name.Dotted(), table.root_columns});
  }
  const auto sharding = std::make_shared<const Sharding>(PlanSharding(plain.plan(), std::move(routed)).OrThrow());
  SchemaOptions options = plain.text().options;
  for (const TableLayout& table : plain.tables()) {
    const RoutedTable* found = sharding->Find(table.QualifiedName());
    if (found == nullptr) continue;
    for (const std::string& column : found->columns) options.keep_columns.push_back(found->name + "." + column);
  }
  return {Schema::Compile(plain.text().files, options).OrThrow(), sharding};
}

}  // namespace viewkeeper
