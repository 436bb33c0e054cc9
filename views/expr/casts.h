#pragma once

#include <string>

#include "views/expr/resolve.h"

namespace viewkeeper {

bool CanCast(const Type& from, const Type& to, CastContext context);

// What `value::text` gives, which for a few types is not their output function's text.
void AppendAsText(const Type& type, Value value, const Conventions& conventions, std::string& out);

}  // namespace viewkeeper
