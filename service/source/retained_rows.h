#pragma once

#include <string>

#include "views/catalog/catalog.h"

namespace viewkeeper {

// A word of SQL, quoted or not, as a regular expression's group.
inline constexpr std::string_view kSqlWord = R"re(("(?:[^"]|"")+"|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*))re";

// The SELECT, changed to read only the rows that --retain keeps. Throws a Failure.
std::string OverRetainedRows(const Catalog& catalog, const std::string& select);

}  // namespace viewkeeper
