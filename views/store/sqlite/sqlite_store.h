#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "views/base/memory_budget.h"
#include "views/store/files.h"
#include "views/store/store.h"

namespace viewkeeper {

inline constexpr std::string_view kSqliteFileName = "views.db";

// Both throw a Failure. The store keeps `lock` until it is closed.
std::unique_ptr<Store> OpenSqliteStore(const std::string& folder, AdvisoryLock lock, const MemoryBudget& budget);
std::unique_ptr<StoreReader> OpenSqliteReader(const std::string& folder);

}  // namespace viewkeeper
