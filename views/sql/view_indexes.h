#pragma once

#include <string>
#include <vector>

#include "views/catalog/catalog.h"
#include "views/sql/statement.h"

namespace viewkeeper::sql {

// Sets the view's key and indexes from its CREATE INDEX statements, with a note for each that cannot be used in full.
void AddIndexes(const std::vector<Site>& statements, View& view, std::vector<std::string>& notes);

// The order that ASC, DESC and NULLS FIRST or LAST ask for.
SortOrder OrderOf(PgQuery__SortByDir direction, PgQuery__SortByNulls nulls);

}  // namespace viewkeeper::sql
