#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace viewkeeper {

// A two's-complement integer of up to 8 bytes.
inline int64_t ReadBigEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  const size_t unused_bits = (64 - 8 * bytes.size()) & 63;
  return static_cast<int64_t>(number << unused_bits) >> unused_bits;
}

template <int kBytes>
void WriteBigEndian(uint64_t number, char* out) {
  for (int i = 0; i < kBytes; ++i) out[i] = static_cast<char>(number >> (8 * (kBytes - 1 - i)));
}

template <int kBytes>
void AppendBigEndian(uint64_t number, std::string& out) {
  char bytes[kBytes];
  WriteBigEndian<kBytes>(number, bytes);
  out.append(bytes, kBytes);
}

}  // namespace viewkeeper
