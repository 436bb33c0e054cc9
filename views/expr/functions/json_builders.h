#pragma once

#include <string>
#include <string_view>

#include "views/value/conventions.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// The key that a value of `type` makes in an object. Throws unless it is a scalar.
// The key lies in the value or in `buffer`.
std::string_view JsonKey(const Type& type, Value value, const Conventions& conventions, std::string& buffer);

}  // namespace viewkeeper
