#pragma once

namespace viewkeeper {

// Has the processor start loading the memory at `address`.
inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // Or g++ takes a function that does nothing else to have no effect, and drops the calls to it.
}

}  // namespace viewkeeper
