#pragma once

#include <memory>
#include <string_view>

#include "service/http/route.h"
#include "service/metrics/transaction_wait.h"

// The parameters after_tx and after_tx_timeout, which hold a request back before its handler runs.
namespace viewkeeper {

bool IsAfterTxParameter(const Target::Parameter& parameter);

// Null if the request does not ask for one. Throws a Failure for a bad value.
std::unique_ptr<TransactionWait> TransactionWaitOf(std::string_view target, const Wake& wake);

HttpResponse WaitFailure(const Error& error);

}  // namespace viewkeeper
