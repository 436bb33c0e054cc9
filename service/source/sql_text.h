#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace viewkeeper {

using Names = std::vector<std::string>;

std::string QuoteName(std::string_view name);
std::string QuoteName(std::string_view schema, std::string_view name);
std::string QuoteLiteral(std::string_view text);
// Dollar quotes, with a tag that `body` does not hold.
std::string QuoteBody(std::string_view body);

// The text form of an array, for a query's parameter.
std::string ArrayText(const std::vector<std::string>& items);

// `"a", "b"`, or `t."a", t."b"` given the alias `t`.
std::string ColumnList(const Names& columns, std::string_view alias = {});

}  // namespace viewkeeper
