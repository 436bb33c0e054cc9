#pragma once

#include <absl/hash/hash.h>

#include <cstdint>
#include <string_view>

namespace viewkeeper {

// The layout of an object whose members so far have `layout`, which starts at 0, and which goes on with `name`.
inline uint64_t ExtendLayout(uint64_t layout, std::string_view name) { return absl::HashOf(layout, name) | 1; }

}  // namespace viewkeeper
