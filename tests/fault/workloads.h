#pragma once

#include <span>
#include <string_view>

#include "tests/fault/node.h"

namespace viewkeeper::fault {

inline constexpr size_t kWorkloadSteps = 12;

// Something that passes crash points. A new point needs one that reaches it.
struct Workload {
  std::string_view name;
  void (*prepare)(const Site&);  // In the parent; the others each run in a child.
  void (*run)(const Site&);
  void (*recover)(const Site&);  // Checks what a kill left of `run`, and finishes the job.
};

std::span<const Workload> Workloads();

}  // namespace viewkeeper::fault
