#pragma once

#include <memory>
#include <string>

#include "views/base/memory_budget.h"
#include "views/store/store.h"

namespace viewkeeper {

enum class StoreKind : uint8_t { kRocksDb, kSqlite };

// Creates the data folder if need be, and locks it. Refuses, with the reason, one that another process has locked, that
// holds the other kind of store, or that holds no store but other files.
Result<std::unique_ptr<Store>> OpenStore(StoreKind kind, const std::string& folder, const MemoryBudget& budget);

// The last commit in a data folder of either kind, even while another process writes to it. Changes no data.
Result<std::unique_ptr<StoreReader>> OpenStoreForReading(const std::string& folder);

// Absent if the folder holds no store, or does not exist.
Result<std::optional<StoreKind>> FindStore(const std::string& folder);

// Keeps the Store contract, but for durability, in memory.
std::unique_ptr<Store> MakeMemoryStore();

}  // namespace viewkeeper
