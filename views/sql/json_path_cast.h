#pragma once

#include <string_view>

#include "views/sql/syntax.h"

namespace viewkeeper::sql {

// Paths are held as text, so a cast to jsonpath is dropped from the arguments of the functions and operators that take
// one, and refused anywhere else.
const Node& WithoutPathCast(std::string_view callee, const Node& argument);

}  // namespace viewkeeper::sql
