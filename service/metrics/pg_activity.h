#pragma once

#include <atomic>
#include <cstdint>

namespace viewkeeper {

// What the clients of the PostgreSQL protocol have done. Any thread adds to it.
struct PgActivity {
  std::atomic<int64_t> sessions_open = 0;
  std::atomic<uint64_t> logins_accepted = 0;
  std::atomic<uint64_t> logins_refused = 0;
  std::atomic<uint64_t> sessions_ended = 0;  // By a limit or a breach of the protocol.
  std::atomic<uint64_t> statements = 0;      // That completed.
  std::atomic<uint64_t> errors = 0;
  std::atomic<uint64_t> rows = 0;
};

}  // namespace viewkeeper
