#pragma once

#include <string>
#include <string_view>

#include "views/value/conventions.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// Common types travel in PostgreSQL's binary form, which costs both sides far less than text. The rest travel as text.

// What to SELECT for the column. Requires: its type in the source holds no value that the declared type does not.
std::string BinaryColumnSql(const Field& column);

// Reads a field of that expression. The value may point into `bytes`. Throws a Failure.
Value ReadBinaryColumn(const Type& type, std::string_view bytes, const Conventions& conventions, Arena& arena);

}  // namespace viewkeeper
