#pragma once

#include <string>
#include <string_view>

#include "views/base/arena.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// The binary forms that values take in PostgreSQL's protocol and in its COPY. Those of arrays and records hold type
// OIDs, which only a session knows, so neither function takes one.

inline constexpr std::string_view kBadBinary = "22P03";

// PostgreSQL's receive function for `type`, without its modifiers. The result may point into `bytes`. Throws a Failure.
Value ParseBinary(const Type& type, std::string_view bytes, Arena& arena);

// PostgreSQL's send function. Requires: `value` is not NULL.
void AppendBinary(const Type& type, Value value, std::string& out);

}  // namespace viewkeeper
