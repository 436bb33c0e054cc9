#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "views/base/memory_budget.h"
#include "views/store/files.h"
#include "views/store/store.h"

namespace viewkeeper {

inline constexpr std::string_view kRocksDbFolderName = "rocksdb";

// False if the data folder's subfolder of that name is some other program's.
bool IsRocksDbStore(const std::string& folder);

// Both throw a Failure. The store keeps `lock` until it is closed.
std::unique_ptr<Store> OpenRocksDbStore(const std::string& folder, AdvisoryLock lock, const MemoryBudget& budget);
std::unique_ptr<StoreReader> OpenRocksDbReader(const std::string& folder);

}  // namespace viewkeeper
