#pragma once

#include <string>
#include <vector>

#include "tests/simulation/world.h"

namespace viewkeeper::simulation {

// The tables, a view all_TABLE that copies each, and the views below. The planner stores items with their order only if
// a foreign key says that it owns them.
std::string SchemaText(bool orders_own_items);
std::string TablesText(bool orders_own_items);  // Its tables alone.

// What each view must hold, by name, worked out from nothing by plain loops. Rows are in RowText()'s form, sorted.
std::map<std::string, std::vector<std::string>> Recompute(const Tables& tables);

// Reads a row of an all_TABLE view.
Row ParseRow(const std::string& text);

}  // namespace viewkeeper::simulation
