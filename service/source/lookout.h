#pragma once

#include <thread>

#include "service/kafka/kafka_options.h"
#include "service/metrics/monitor.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// Logs, once each, the faults of the source's side that a running service can see for itself: topics that compaction
// makes lossy, NULLs that arrive as defaults, and the cause when a view begins to fail, as it does when a column is
// dropped. It works on a thread of its own until it is destroyed.
std::jthread StartLookout(const Engine& engine, const Monitor& monitor, KafkaOptions kafka);

}  // namespace viewkeeper
