#pragma once

#include <string_view>

#include "views/expr/evaluate.h"

namespace viewkeeper {

// The key that a value makes in an object. Throws unless it is a scalar.
std::string_view JsonKey(const Type& type, Value value, EvalContext& context);

}  // namespace viewkeeper
