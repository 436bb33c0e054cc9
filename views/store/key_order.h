#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace viewkeeper {

inline constexpr size_t kKeyHeadBytes = 8;

// The key's first bytes as a big-endian number, padded with zeros. Where two heads differ, the keys are in their order.
inline uint64_t KeyHead(std::string_view key) {
  const auto bytes_at = [&]<typename Word>(size_t position, Word word) {
    std::memcpy(&word, key.data() + position, sizeof word);
    return __builtin_bswap64(word) >> (8 * position);
  };
  const size_t size = key.size();
  if (size >= kKeyHeadBytes) return bytes_at(0, uint64_t{});
  // Loads that overlap cover any size without a loop.
  if (size >= 4) return bytes_at(0, uint32_t{}) | bytes_at(size - 4, uint32_t{});
  return size == 0 ? 0 : bytes_at(0, uint8_t{}) | bytes_at(size / 2, uint8_t{}) | bytes_at(size - 1, uint8_t{});
}

// The numbers below `count`, in the bytewise order of their keys. Equal keys keep their order.
std::vector<uint32_t> KeyOrder(size_t count, absl::FunctionRef<std::string_view(size_t)> key_of);

}  // namespace viewkeeper
