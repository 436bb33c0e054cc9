#pragma once

#include <atomic>
#include <functional>

#include "service/cdc/decoder.h"
#include "service/ingest/merge_options.h"
#include "service/ingest/record_source.h"
#include "service/ingest/skipping.h"
#include "service/metrics/monitor.h"
#include "views/base/memory_budget.h"
#include "views/engine/engine.h"

namespace viewkeeper {

struct IngestOptions {
  MemoryBudget budget;
  bool until_caught_up = false;
  std::optional<int64_t> pinned_clock_us;  // From 1970.
  MergeOptions merge;
  SkipOptions skip;
  DecodeOptions formats;
  // The writer's other work, called between source transactions. Says whether it wrote, and so may have more to do.
  std::function<Result<bool>()> tend;
};

// Applies the source's records until it ends, `stop` is set, or a fault comes. The calling thread is the engine's
// writer, and another reads and decodes. All that came before an undecodable or lost record is committed, but for
// source transactions that are not whole. A stop waits for the rest of one that is being applied.
Result<RecordCounts> Ingest(RecordSource& source, Engine& engine, Monitor& monitor, const IngestOptions& options,
                            const std::atomic<bool>& stop);

}  // namespace viewkeeper
