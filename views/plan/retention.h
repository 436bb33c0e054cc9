#pragma once

#include <map>
#include <set>

#include "views/plan/stored_tables.h"

namespace viewkeeper {

using ColumnsByTable = std::map<uint32_t, std::set<uint32_t>>;  // Positions in the Catalog.

// Adds what it takes to tell whether a row of the needed tables is retained: the predicates' columns, and the foreign
// keys that lead to them, through tables that no view reads too.
void AddColumnsForRetention(const Catalog& catalog, ColumnsByTable& needed);

void PlanRetention(Plan& plan, const StoredTables& stored);

}  // namespace viewkeeper
