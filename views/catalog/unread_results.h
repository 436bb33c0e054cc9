#pragma once

#include <absl/functional/function_ref.h>

#include "views/catalog/query.h"

namespace viewkeeper {

// Drops the aggregates, window functions and dependent grouping keys whose slots nothing reads.
inline void DropUnreadResults(Query& query, absl::FunctionRef<bool(Slot)> is_read) {
  const auto is_unread = [&](const auto& result) { return !is_read(result.slot); };
  if (query.grouping) {
    std::erase_if(query.grouping->keys, [&](const GroupKey& key) { return key.dependent && is_unread(key); });
    std::erase_if(query.grouping->calls, is_unread);
  }
  if (query.windowing) std::erase_if(query.windowing->calls, is_unread);
}

}  // namespace viewkeeper
