#pragma once

#include <string>
#include <string_view>

#include "views/base/arena.h"
#include "views/value/conventions.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// PostgreSQL's input function for `type`, with its modifiers applied as on assignment to a column. The result may
// point into `text`. Throws a Failure with PostgreSQL's SQLSTATE and message.
Value ParseText(const Type& type, std::string_view text, const Conventions& conventions, Arena& arena);

// PostgreSQL's output function. Requires: `value` is not NULL.
void AppendText(const Type& type, Value value, const Conventions& conventions, std::string& out);

}  // namespace viewkeeper
