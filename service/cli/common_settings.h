#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "service/cli/settings.h"
#include "service/kafka/kafka_options.h"
#include "views/engine/engine.h"
#include "views/store/open_store.h"

// The settings that several commands share, and what is made from them. The functions throw a Failure.
namespace viewkeeper {

namespace setting {
extern const Setting kSchema;
extern const Setting kForgetColumns;
extern const Setting kStore;
extern const Setting kData;
extern const Setting kMemory;
extern const Setting kAssumeComplete;
extern const Setting kClock;
extern const Setting kListen;
}  // namespace setting

using SettingList = std::vector<const Setting*>;

SettingList Join(std::initializer_list<SettingList> lists);

SettingList SchemaSettings();
Schema CompileSchema(const Settings& settings);

// These include the schema's.
SettingList EngineSettings();
std::optional<int64_t> PinnedClockOf(const Settings& settings, const Conventions& conventions);  // From 1970.
MemoryBudget BudgetOf(const Settings& settings);
StoreKind StoreKindOf(const Settings& settings);
void RequireViews(const Schema& schema);
std::unique_ptr<Engine> OpenEngine(const Settings& settings, const Schema& schema, bool will_load = false);

SettingList KafkaSettings();
KafkaOptions KafkaOptionsOf(const Settings& settings);

}  // namespace viewkeeper
