#pragma once

#include <vector>

#include "views/engine/store_status.h"
#include "views/store/store.h"

// The status as tables beside the mirrored views, for outside readers who cannot ask the service.
namespace viewkeeper {

struct StoredCatalog;

// A table for each view, and then those of the status.
std::vector<MirrorTable> MirrorTablesOf(const StoredCatalog& catalog);

// Writes what differs. `before` is null for a store that has never committed. Throws the store's faults.
void MirrorStatus(const StoreStatus* before, const StoreStatus& after, ViewMirror& mirror);

}  // namespace viewkeeper
