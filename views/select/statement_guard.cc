#include "views/select/statement_guard.h"

#include "views/base/arena_limit.h"

namespace viewkeeper {
namespace {

// The first lot is free, so that small statements run whatever large ones hold.
constexpr size_t kLotBytes = 256 << 10;

}  // namespace

StatementGuard::~StatementGuard() {
  if (taken_ > 0) memory_.taken -= taken_;
}

void StatementGuard::SetTimeout(std::chrono::milliseconds timeout) {
  using Clock = std::chrono::steady_clock;
  deadline_ = timeout.count() == 0 ? Clock::time_point::max() : Clock::now() + timeout;
}

void StatementGuard::CheckTime() const {
  if (interrupted_) Throw(sqlstate::kCancelled, "canceling statement due to user request");
  if (std::chrono::steady_clock::now() < deadline_) return;
  Throw(MakeError(sqlstate::kCancelled, "canceling statement due to statement timeout")
            .WithHint("see its path with EXPLAIN, or raise statement_timeout"));
}

void StatementGuard::Charge(ptrdiff_t bytes) {
  used_ += static_cast<size_t>(bytes);
  if (bytes <= 0) return;
  if (used_ > bytes_max()) Throw(QueryTooLarge(bytes_max()));
  if (used_ <= taken_ + kLotBytes) return;
  const size_t more = (used_ - taken_) / kLotBytes * kLotBytes;
  taken_ += more;
  if (memory_.taken.fetch_add(more) + more <= memory_.total_max) return;
  Throw(MakeError(kOutOfMemory, "the running queries need more than {} KiB of memory in all", memory_.total_max >> 10)
            .WithHint("try again when fewer large queries run, and close cursors that are no longer read"));
}

}  // namespace viewkeeper
