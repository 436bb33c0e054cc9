#pragma once

#include <set>

#include "views/base/memory_budget.h"
#include "views/engine/stored_catalog.h"

// What a version that was replaced or abandoned leaves in the store. Storage faults are thrown.
namespace viewkeeper {

std::set<SpaceId> SpacesOf(const StoredCatalog& catalog);

// Lists as garbage what `gone` stores and `kept` does not, but for feeds.
void Discard(const StoredCatalog& gone, const StoredCatalog& kept, ChangeState& state);
void DiscardFeed(uint32_t log, ChangeState& state);

// Deletes a little of the garbage, and clears `is_sweeping` once there is none.
void Sweep(Store& store, const MemoryBudget& budget, ChangeState& state);

}  // namespace viewkeeper
