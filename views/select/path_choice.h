#pragma once

#include <vector>

#include "views/select/select_plan.h"

namespace viewkeeper {

// The tests that the conjuncts put on the source's columns, of those that a key of the column's type can answer.
std::vector<ColumnTest> ColumnTestsOf(const Source& source, const std::vector<ExprPtr>& conjuncts);

// The sort keys as columns of the source. Empty unless all are.
std::vector<IndexColumn> OrderOnColumns(const Source& source, const std::vector<SortKey>& keys);

// With no statistics to go by, an equality is taken to be narrower than a range, and a range than neither. `limited`
// says that only the first rows in `order` are wanted.
ViewPath ChoosePath(const ViewInfo& view, const std::vector<ColumnTest>& tests, const std::vector<IndexColumn>& order,
                    bool limited);

bool HasBothBounds(const ViewPath& path);

}  // namespace viewkeeper
