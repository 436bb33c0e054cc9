#include "service/transactions/transaction_waiters.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "service/transactions/transaction_state.h"

namespace viewkeeper {
namespace {

bool Shows(const StoreStatus& status, const TransactionState& state, const WantedTransaction& wanted) {
  if (wanted.connector.empty() && state.logs.size() > 1) {
    Throw(MakeError(sqlstate::kBadParameter, "transaction {} could be of any of {} connectors", wanted.id,
                    state.logs.size())
              .WithHint(fmt::format("put its connector's topic.prefix first, as in {}:{}",
                                    state.connectors.at(state.logs.front().connector).name, wanted.id)));
  }
  // Otherwise its rows, or those that they join, may be missing all the same.
  if (!status.has_caught_up || status.incomplete || status.changes_waiting > 0) return false;
  return std::ranges::any_of(state.logs, [&](const TransactionState::Log& log) {
    return (wanted.connector.empty() || state.connectors.at(log.connector).name == wanted.connector) &&
           log.applied.Contains(wanted.id);
  });
}

}  // namespace

Result<WantedTransaction> WantedTransaction::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  WantedTransaction wanted{std::string(text.substr(0, colon == std::string_view::npos ? 0 : colon))};
  if (absl::SimpleAtoi(std::string(text.substr(colon + 1)), &wanted.id) && wanted.id > 0) return wanted;
  return MakeError(sqlstate::kBadParameter, "after_tx is not a transaction's id")
      .WithHint("give what `SELECT pg_current_xact_id()` returned in the source transaction");
}

Result<bool> WantedTransaction::IsIn(const StoreStatus& status) const {
  return Catch([&] { return Shows(status, TransactionState::Unpacked(status.transactions), *this); });
}

bool TransactionWaiters::Add(const std::shared_ptr<const Waiter>& waiter) {
  const std::lock_guard lock(mutex_);
  std::erase_if(waiters_, [](const std::weak_ptr<const Waiter>& other) { return other.expired(); });
  if (waiters_.size() >= kWaitersMax) return false;
  waiters_.push_back(waiter);
  return true;
}

void TransactionWaiters::Tend(const StoreStatus& status) {
  const std::lock_guard lock(mutex_);
  if (waiters_.empty()) return;
  const TransactionState state = TransactionState::Unpacked(status.transactions);
  const Clock::time_point now = Clock::now();
  std::erase_if(waiters_, [&](const std::weak_ptr<const Waiter>& entry) {
    const std::shared_ptr<const Waiter> waiter = entry.lock();
    if (!waiter) return true;
    const Result<bool> shows = Catch([&] { return Shows(status, state, waiter->wanted); });
    if (shows.ok() && !*shows && now < waiter->deadline) return false;
    waiter->wake();
    return true;
  });
}

size_t TransactionWaiters::size() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(waiters_, [](const std::weak_ptr<const Waiter>& waiter) { return !waiter.expired(); });
}

}  // namespace viewkeeper
