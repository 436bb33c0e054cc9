#pragma once

#include <atomic>

#include "service/ingest/ingest_options.h"
#include "service/ingest/record_source.h"
#include "service/metrics/monitor.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// Applies the source's records until it ends, `stop` is set, or a fault comes. The calling thread is the engine's
// writer, and another reads and decodes. All that came before an undecodable or lost record is committed, but for
// source transactions that are not whole. A stop waits for the rest of one that is being applied.
Result<RecordCounts> Ingest(RecordSource& source, Engine& engine, Monitor& monitor, const IngestOptions& options,
                            const std::atomic<bool>& stop);

}  // namespace viewkeeper
