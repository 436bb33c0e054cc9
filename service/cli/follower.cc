#include "service/cli/follower.h"

#include "service/cli/common_settings.h"
#include "service/cli/feed_settings.h"
#include "service/cli/format_settings.h"
#include "service/cli/skip_settings.h"
#include "service/kafka/kafka_source.h"
#include "service/source/lookout.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::seconds kOutagePatience{15};  // With --until-caught-up.

}  // namespace

Follower::Follower(const Settings& settings, KafkaOptions kafka, bool until_caught_up, Monitor& monitor,
                   std::shared_ptr<const ShardScope> shard)
    : settings_(settings), kafka_(std::move(kafka)), monitor_(monitor) {
  source_ = OrUsageError(OpenKafkaSource({.kafka = kafka_,
                                          .patience = until_caught_up ? std::optional(kOutagePatience) : std::nullopt,
                                          .assume_complete = settings.Switch(setting::kAssumeComplete)},
                                         monitor));
  options_ = {.budget = kafka_.budget,
              .until_caught_up = until_caught_up,
              .merge = MergeOptionsOf(settings),
              .skip = SkipOptionsOf(settings),
              .formats = DecodeOptionsOf(settings, monitor, !until_caught_up)};
  options_.formats.shard = std::move(shard);
}

Result<RecordCounts> Follower::Run(Engine& engine, SchemaKeeper& keeper, const std::atomic<bool>& stop) {
  const std::jthread lookout = options_.until_caught_up ? std::jthread() : StartLookout(engine, monitor_, kafka_);
  options_.pinned_clock_us = PinnedClockOf(settings_, engine.schema().catalog().conventions);
  options_.tend = [&] { return keeper.Tend(); };
  return Ingest(*source_, engine, monitor_, options_, stop);
}

}  // namespace viewkeeper
