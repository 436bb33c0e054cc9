#pragma once

#include <atomic>
#include <string_view>

namespace viewkeeper {

// Only tests assign it. No setting, signal or environment variable does.
inline std::atomic<void (*)(std::string_view name)> crash_point_hook = nullptr;

// Marks a moment at which a crash must be survived, such as between two durable steps.
// Requires: `name` is a literal, "area.moment". tests/fault finds each in the sources, and kills a process there.
inline void CrashPoint(std::string_view name) {
  if (const auto hook = crash_point_hook.load(std::memory_order_relaxed)) [[unlikely]]
    hook(name);
}

}  // namespace viewkeeper
