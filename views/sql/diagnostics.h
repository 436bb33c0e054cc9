#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"

namespace viewkeeper::sql {

// PostgreSQL's error codes for faults in the text of SQL.
inline constexpr std::string_view kAmbiguousColumn = "42702";
inline constexpr std::string_view kDuplicateObject = "42710";
inline constexpr std::string_view kDuplicateAlias = "42712";
inline constexpr std::string_view kGroupingError = "42803";
inline constexpr std::string_view kDuplicateTable = "42P07";
inline constexpr std::string_view kBadColumnReference = "42P10";
inline constexpr std::string_view kBadFunctionDefinition = "42P13";
inline constexpr std::string_view kBadTableDefinition = "42P16";
inline constexpr std::string_view kBadRecursion = "42P19";
inline constexpr std::string_view kWindowingError = "42P20";

// "did you mean X?" for the candidate nearest to `name`, or `otherwise` if none is near. A candidate may be
// qualified ("o.id"); only its last part is compared.
std::string Suggest(std::string_view name, const std::vector<std::string>& candidates, std::string otherwise);

// The name as it must be written in SQL, apart from being a keyword.
std::string QuoteIfNeeded(std::string_view name);
std::string Quote(std::string_view name);

}  // namespace viewkeeper::sql
