#pragma once

#include <xxhash.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace viewkeeper {

// An event has some fifty names, and XXH3 on each would be a third of parsing it. Nearly all fit two words.
inline uint64_t HashName(std::string_view name) {
  const auto ends = [&]<typename Word>(Word first, Word last) {
    std::memcpy(&first, name.data(), sizeof(Word));
    std::memcpy(&last, name.data() + name.size() - sizeof(Word), sizeof(Word));
    // No UTF-8 has the byte 0xff, so neither factor is 0.
    const auto product =
        static_cast<unsigned __int128>(first ^ 0x9e37'79ff'7f4a'7c15U) * (last ^ 0xc2b2'aeff'27d4'eb4fU);
    return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) + (name.size() << 1);
  };
  if (name.size() - 4 < 4) return ends(uint32_t{}, uint32_t{});
  if (name.size() - 8 <= 8) return ends(uint64_t{}, uint64_t{});
  if (name.size() - 2 < 2) return ends(uint16_t{}, uint16_t{});
  return XXH3_64bits(name.data(), name.size());
}

// The layout of an object whose members so far have `layout`, which starts at 0, and which goes on with `name`.
inline uint64_t ExtendLayout(uint64_t layout, std::string_view name) {
  // Seeding the hash with `layout` would make each name wait for the one before it.
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  return (std::rotl(layout, 29) * kOddMultiplier + HashName(name)) | 1;
}

}  // namespace viewkeeper
