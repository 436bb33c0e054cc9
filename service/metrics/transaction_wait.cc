#include "service/metrics/transaction_wait.h"

#include "service/metrics/diagnosis.h"
#include "service/transactions/transaction_state.h"

namespace viewkeeper {
namespace {

using Clock = TransactionWaiters::Clock;

std::pair<std::string, std::string> CauseAndHint(const StoreStatus& status, const Monitor& monitor,
                                                 const WantedTransaction& wanted) {
  const TransactionState state = TransactionState::Unpacked(status.transactions);
  const Diagnosis diagnosis = Diagnose(status, monitor.Gather(status));
  const bool is_well = diagnosis.condition == Condition::kFresh || diagnosis.condition == Condition::kIdleOrStalled;
  if (state.is_off) return {"viewkeeper does not follow transactions", "run it without --partial-transactions"};
  const auto log = std::ranges::find_if(state.logs, [&](const TransactionState::Log& it) {
    return wanted.connector.empty() || state.connectors.at(it.connector).name == wanted.connector;
  });
  if (log == state.logs.end() && status.has_caught_up && diagnosis.condition != Condition::kTransactionHeld)
    return {"no transaction metadata has come from its connector", "set provide.transaction.metadata=true on it"};
  if (!is_well || log == state.logs.end()) return {diagnosis.cause, diagnosis.hint};
  if (!log->applied.has_snapshot()) {
    return {"it has not come, or it is old or changed no captured table, which only a source heartbeat can show",
            "`viewkeeper source doctor` says how to add one that does"};
  }
  return {"it has not come from the source", "check that it has committed, on the server that the connector reads"};
}

}  // namespace

TransactionWait::TransactionWait(WantedTransaction wanted, std::chrono::microseconds timeout,
                                 std::function<void()> wake)
    : waiter_(std::make_shared<const TransactionWaiters::Waiter>(
          TransactionWaiters::Waiter{std::move(wanted), Clock::now() + timeout, std::move(wake)})) {}

Result<bool> TransactionWait::Check(const Engine& engine, const Monitor& monitor) {
  const WantedTransaction& wanted = waiter_->wanted;
  const std::shared_ptr<const StoreStatus> status = engine.status();
  if (Result<bool> is_in = wanted.IsIn(*status); !is_in.ok() || *is_in) return is_in;
  if (Clock::now() >= waiter_->deadline) {
    auto [cause, hint] = CauseAndHint(*status, monitor, wanted);
    return MakeError(kTimedOut, "timed out waiting for source transaction {}: {}", wanted.id, cause)
        .WithHint(std::move(hint));
  }
  if (std::exchange(is_added_, true)) return false;
  if (!monitor.transaction_waiters().Add(waiter_)) {
    return MakeError(kTooMany, "{} reads are waiting for their transactions already", TransactionWaiters::kWaitersMax)
        .WithHint("try again, and see the status for why the views are behind");
  }
  // A commit may have come between.
  return wanted.IsIn(*engine.status());
}

}  // namespace viewkeeper
