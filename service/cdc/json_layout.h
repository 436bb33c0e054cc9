#pragma once

#define XXH_INLINE_ALL  // Names are short, so a call would cost more than their hash.
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace viewkeeper {

// The layout of an object whose members so far have `layout`, which starts at 0, and which goes on with `name`.
inline uint64_t ExtendLayout(uint64_t layout, std::string_view name) {
  return XXH3_64bits_withSeed(name.data(), name.size(), layout) | 1;
}

}  // namespace viewkeeper
