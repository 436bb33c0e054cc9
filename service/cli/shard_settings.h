#pragma once

#include <memory>
#include <string_view>

#include "service/cli/common_settings.h"
#include "views/plan/sharding.h"

// The settings of sharded mode. The functions throw a Failure.
namespace viewkeeper {

namespace setting {
extern const Setting kShardGroup;
extern const Setting kShardTopic;
extern const Setting kShardUrl;
extern const Setting kShardCapacity;
}  // namespace setting

SettingList ShardedSchemaSettings();
SettingList ShardSettings();  // These include those.

// Refuses the mode's other settings without --shard-group.
bool IsSharded(const Settings& settings);
void RefuseWhenSharded(const Settings& settings, const Setting& setting, std::string_view why);

struct ShardedSchema {
  Schema schema;  // It stores each routed table's root id, though no view may read that.
  std::shared_ptr<const Sharding> sharding;
};

ShardedSchema CompileSharded(const Settings& settings);

}  // namespace viewkeeper
