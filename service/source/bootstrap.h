#pragma once

#include <atomic>
#include <cstdint>

#include "service/cdc/shard_scope.h"
#include "service/kafka/kafka_options.h"
#include "service/source/postgres.h"
#include "views/engine/engine.h"

namespace viewkeeper {

struct BootstrapOptions {
  KafkaOptions kafka;
  bool restart = false;                     // Do not go on with an unfinished load.
  std::shared_ptr<const ShardScope> shard;  // With one, only its rows are loaded.
};

// Makes the store hold the source's rows and no others, and leaves it at Kafka offsets from which no later change is
// missed. Returns how many rows it read. Throws a Failure, on `stop` too; the next call then goes on from the last
// commit.
int64_t Bootstrap(Postgres& source, Engine& engine, const BootstrapOptions& options, const std::atomic<bool>& stop);

}  // namespace viewkeeper
