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

// For what fails only on a bad setting.
template <typename T>
T OrUsageError(Result<T> made) {
  if (!made.ok()) Throw(Error{std::string(kUsageError), made.error().message, made.error().hint});
  return std::move(*made);
}

SettingList SchemaSettings();
Schema CompileSchema(const Settings& settings);

// These include the schema's.
SettingList EngineSettings();
std::optional<int64_t> PinnedClockOf(const Settings& settings, const Conventions& conventions);  // From 1970.
inline constexpr uint64_t kMemoryBytesMin = uint64_t{16} << 20;
MemoryBudget BudgetOf(const Settings& settings);
StoreKind StoreKindOf(const Settings& settings);
void RequireViews(const Schema& schema);
// `shard_label` is empty but for a shard's store.
std::unique_ptr<Engine> OpenEngine(const Settings& settings, const Schema& schema, bool will_load = false,
                                   const std::string& shard_label = {});

SettingList KafkaSettings();
KafkaOptions KafkaOptionsOf(const Settings& settings);

}  // namespace viewkeeper
