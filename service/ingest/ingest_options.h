#pragma once

#include <functional>
#include <optional>

#include "service/cdc/decoder.h"
#include "service/ingest/merge_options.h"
#include "service/ingest/skipping.h"
#include "views/base/memory_budget.h"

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

}  // namespace viewkeeper
