#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"
#include "views/engine/store_status.h"

namespace viewkeeper {

// A source transaction that a client wants its reads to show.
struct WantedTransaction {
  std::string connector;  // Empty for the only one.
  uint64_t id = 0;

  // Reads `ID` or `CONNECTOR:ID`. Anything else has sqlstate::kBadParameter.
  static Result<WantedTransaction> Parse(std::string_view text);

  // Whether the commit that `status` is of shows it. Fails if it could be of several connectors.
  Result<bool> IsIn(const StoreStatus& status) const;
};

// The reads that wait for transactions. Safe to use from any thread.
class TransactionWaiters {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kWaitersMax = 256;

  struct Waiter {
    WantedTransaction wanted;
    Clock::time_point deadline;
    std::function<void()> wake;  // Runs on the writer's thread, so it must return at once.
  };

  // The waiter is woken once, unless it has been dropped by then. False if kWaitersMax wait already.
  bool Add(const std::shared_ptr<const Waiter>& waiter);
  // Wakes those whose transaction is in `status`, or whose time is up.
  void Tend(const StoreStatus& status);
  size_t size() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const Waiter>> waiters_;
};

}  // namespace viewkeeper
