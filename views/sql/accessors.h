#pragma once

#include <cstddef>
#include <string_view>

#include "views/expr/expression.h"

// Pieces of syntax that are neither functions nor operators, and so are not in the resolver's table.

namespace viewkeeper::sql {

// (record).field. Requires: the record has that many fields.
ExprPtr MakeField(const ExprPtr& record, size_t index);

// array[first:last], with integer bounds.
ExprPtr MakeSlice(const ExprPtr& array, ExprPtr first, ExprPtr last);

// `value`, or a check violation with `message` if `broken` is true.
ExprPtr MakeChecked(const ExprPtr& value, ExprPtr broken, std::string_view message);

}  // namespace viewkeeper::sql
