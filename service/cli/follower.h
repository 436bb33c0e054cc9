#pragma once

#include <atomic>
#include <memory>

#include "service/cli/schema_keeper.h"
#include "service/cli/settings.h"
#include "service/ingest/pipeline.h"
#include "service/kafka/kafka_options.h"

namespace viewkeeper {

// The way from Kafka into one store, as the settings have it.
class Follower {
 public:
  // Needs no store, so a bad setting throws its Failure before there is one. The references outlive the follower.
  Follower(const Settings& settings, KafkaOptions kafka, bool until_caught_up, Monitor& monitor,
           std::shared_ptr<const ShardScope> shard = nullptr);

  // As Ingest(). To be called once.
  Result<RecordCounts> Run(Engine& engine, SchemaKeeper& keeper, const std::atomic<bool>& stop);

 private:
  const Settings& settings_;
  const KafkaOptions kafka_;
  Monitor& monitor_;
  std::unique_ptr<RecordSource> source_;
  IngestOptions options_;
};

}  // namespace viewkeeper
