#pragma once

#include "views/catalog/catalog.h"
#include "views/sql/declarations.h"

namespace viewkeeper::sql {

// Fills catalog.tables, and sets each table's Relation::index and, if no view may read it, Relation::refusal.
void ResolveTables(Declarations& declarations, Catalog& catalog);

}  // namespace viewkeeper::sql
