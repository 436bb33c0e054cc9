#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>

#include "service/metrics/monitor.h"
#include "service/transactions/transaction_waiters.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// One read's wait for a source transaction. It never blocks, and one thread at a time uses it.
class TransactionWait {
 public:
  static constexpr std::chrono::seconds kTimeoutDefault{5};
  static constexpr std::chrono::seconds kTimeoutMax{60};
  static constexpr std::string_view kTimedOut = sqlstate::kCancelled;
  static constexpr std::string_view kTooMany = sqlstate::kOutOfResources;

  // `wake` asks for a Check(), from any thread. It does not come while applying is stopped or busy with a large
  // transaction, so look now and then as well.
  TransactionWait(WantedTransaction wanted, std::chrono::microseconds timeout, std::function<void()> wake);

  // Whether a read that begins after this call shows the transaction. Fails once there is no use in waiting on.
  Result<bool> Check(const Engine& engine, const Monitor& monitor);

 private:
  const std::shared_ptr<const TransactionWaiters::Waiter> waiter_;
  bool is_added_ = false;
};

}  // namespace viewkeeper
