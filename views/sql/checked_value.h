#pragma once

#include <string_view>

#include "views/expr/expression.h"

namespace viewkeeper::sql {

// `value`, or a check violation with `message` if `broken` is true.
ExprPtr MakeChecked(const ExprPtr& value, ExprPtr broken, std::string_view message);

}  // namespace viewkeeper::sql
