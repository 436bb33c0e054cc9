#pragma once

#include <optional>
#include <string_view>

#include "views/base/arena.h"
#include "views/value/json.h"
#include "views/value/value.h"

namespace viewkeeper {

// The last member of that name. Empty unless `object` is one.
std::optional<JsonView> FindMember(JsonView object, std::string_view key);

// A step of a path as an index into an array.
std::optional<int64_t> ParseJsonIndex(std::string_view step);

// As ->> gives it: a string unquoted, null as NULL, and anything else as JSON.
Value JsonAsText(JsonView json, Arena& arena);

}  // namespace viewkeeper
