#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "views/base/error.h"
#include "views/maintain/change.h"
#include "views/store/store.h"

namespace viewkeeper {

// A source row as the store has it, and the event that made it so.
struct SourceRow {
  enum class Event : uint8_t { kChange, kDelete, kSnapshot, kBootstrap };

  std::string table;
  std::string json;  // Its stored columns. Null for a row that is gone.
  Event event = Event::kChange;
  SourcePosition position;  // Of a snapshot, only the time.
  std::string topic;
  int32_t partition = 0;
  int64_t offset = kNoOffset;
};

struct Provenance {
  std::optional<std::string> json;  // The view's row, if it has one under the key.
  std::optional<Error> error;
  std::vector<SourceRow> rows;  // Those that computing the key reads.
  bool has_more_rows = false;
};

// Explains one key of a view, from a store alone. `key` has each key column as PostgreSQL's text, or nothing for NULL.
Result<Provenance> TraceKey(std::unique_ptr<StoreReader> store, const std::string& view,
                            const std::vector<std::optional<std::string>>& key, size_t rows_max);

}  // namespace viewkeeper
