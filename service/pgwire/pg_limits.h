#pragma once

#include <chrono>
#include <cstddef>

namespace viewkeeper {

// A connection that passes one of these is told so and closed.
struct PgLimits {
  int connections_max = 0;
  // For a client to go on with its transaction, or to take some of its result.
  std::chrono::seconds idle_time{};
  // However busy it is, since its snapshot keeps the store from reclaiming space.
  std::chrono::seconds transaction_time{};
  // Passing this one fails only the statement.
  size_t query_memory_max = size_t{16} << 20;
};

}  // namespace viewkeeper
