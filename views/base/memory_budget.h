#pragma once

#include <cstddef>

namespace viewkeeper {

// Divides --memory among the parts that grow. The rest is left for code, stacks and the allocator's slack.
struct MemoryBudget {
  size_t total_bytes = size_t{256} << 20;

  size_t kafka_queue_bytes() const { return total_bytes / 32; }    // Fetched, not yet decoded.
  size_t decoded_queue_bytes() const { return total_bytes / 20; }  // Decoded, not yet applied.
  size_t row_cache_bytes() const { return total_bytes / 10 * 3; }  // Groups of rows, changed or not.
  size_t pending_keys_bytes() const { return total_bytes / 32; }   // Touched, not yet recomputed.
  size_t feed_bytes() const { return total_bytes / 10; }           // Changes of views, not yet logged.
  size_t write_piece_bytes() const { return total_bytes / 20; }    // Copied for the store at once.
  size_t store_bytes() const { return total_bytes / 5; }           // The store's own buffers and caches.
};

}  // namespace viewkeeper
