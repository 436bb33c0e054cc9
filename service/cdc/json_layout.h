#pragma once

#define XXH_INLINE_ALL  // Names are short, so a call would cost more than their hash.
#include <xxhash.h>

#include <bit>
#include <cstdint>
#include <string_view>

namespace viewkeeper {

// The layout of an object whose members so far have `layout`, which starts at 0, and which goes on with `name`.
inline uint64_t ExtendLayout(uint64_t layout, std::string_view name) {
  // Seeding the hash with `layout` would make each name wait for the one before it.
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  return (std::rotl(layout, 29) * kOddMultiplier + XXH3_64bits(name.data(), name.size())) | 1;
}

}  // namespace viewkeeper
