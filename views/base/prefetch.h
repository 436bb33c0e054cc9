#pragma once

#include <algorithm>
#include <cstddef>

namespace viewkeeper {

// Has the processor start loading the memory at `address`.
inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // Or g++ takes a function that does nothing else to have no effect, and drops the calls to it.
}

// The same for `size` bytes. Past the first few lines, the processor sees for itself what is coming.
inline void PrefetchBytes(const void* start, size_t size) {
  constexpr size_t kLineBytes = 64;
  constexpr size_t kBytesMax = 1536;
  for (size_t offset = 0; offset < std::min(size, kBytesMax); offset += kLineBytes)
    PrefetchLine(static_cast<const char*>(start) + offset);
}

}  // namespace viewkeeper
