#pragma once

#include <vector>

#include "views/value/value.h"

namespace viewkeeper {

// The parts that string_to_array() gives. `delimiter` and `null_text` may be NULL.
std::vector<Value> SplitText(std::string_view text, Value delimiter, Value null_text);

}  // namespace viewkeeper
