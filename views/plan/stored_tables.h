#pragma once

#include <map>
#include <string>
#include <vector>

#include "views/plan/plan.h"

namespace viewkeeper {

// Where a declared table is in a plan.
struct StoredTable {
  RelationId relation = 0;
  std::vector<uint32_t> columns;  // The declared position of each stored column.

  uint32_t PositionOf(uint32_t declared) const;  // Requires: it is stored.
};

using StoredTables = std::map<uint32_t, StoredTable>;  // By position in Catalog::tables.

// Adds to the plan the tables that the normalized queries or retention read, with only the columns read or named in
// `keep_columns`, and each grouped under the table that owns its rows.
StoredTables LayOutTables(Plan& plan, const std::vector<Query>& queries, const std::vector<std::string>& keep_columns);

}  // namespace viewkeeper
