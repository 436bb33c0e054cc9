#include "service/http/after_tx.h"

#include "service/metrics/freshness.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kAfterTx = "after_tx";
constexpr std::string_view kTimeout = "after_tx_timeout";

std::chrono::microseconds ParseTimeout(const std::string& text) {
  const Result<std::chrono::microseconds> timeout = ParseMaxStaleness(text);
  if (timeout.ok() && *timeout <= TransactionWait::kTimeoutMax) return *timeout;
  Throw(MakeError(sqlstate::kBadParameter, "{} is not a time of up to {} s", kTimeout,
                  TransactionWait::kTimeoutMax.count())
            .WithHint("write it as 500ms or 10s"));
}

}  // namespace

bool IsAfterTxParameter(const Target::Parameter& parameter) {
  return parameter.name == kAfterTx || parameter.name == kTimeout;
}

std::unique_ptr<TransactionWait> TransactionWaitOf(std::string_view target, const Wake& wake) {
  // Most requests are spared the parsing. The name may be written with escapes.
  const std::string_view query = target.substr(std::min(target.find('?'), target.size()));
  if (query.find(kAfterTx) == std::string_view::npos && query.find('%') == std::string_view::npos) return nullptr;
  std::optional<WantedTransaction> wanted;
  std::chrono::microseconds timeout = TransactionWait::kTimeoutDefault;
  for (const Target::Parameter& parameter : ParseTarget(target).parameters) {
    if (parameter.name == kTimeout) timeout = ParseTimeout(parameter.value);
    if (parameter.name != kAfterTx) continue;
    if (wanted) Throw(MakeError(sqlstate::kBadParameter, "after_tx is given twice").WithHint("give the later one"));
    wanted = WantedTransaction::Parse(parameter.value).OrThrow();
  }
  return wanted ? std::make_unique<TransactionWait>(std::move(*wanted), timeout, wake) : nullptr;
}

HttpResponse WaitFailure(const Error& error) {
  if (error.sqlstate == TransactionWait::kTimedOut) return ErrorResponse(504, error);
  return ErrorResponse(error.sqlstate == TransactionWait::kTooMany ? 503 : 400, error);
}

}  // namespace viewkeeper
