#include "service/pgwire/connection.h"

#include <algorithm>

namespace viewkeeper::pgwire {
namespace {

using std::chrono::ceil;
using std::chrono::seconds;

constexpr char kTerminate = 'X';
constexpr std::chrono::microseconds kTurnTime{500};  // Then the thread's other clients have theirs.
constexpr int kMessagesBetweenLooks = 8;
constexpr seconds kLoginTime{30};
constexpr std::chrono::hours kRestTime{1};

}  // namespace

Connection::Connection(Site& site, Wake wake, bool is_surplus)
    : site_(site), wake_(std::move(wake)), is_surplus_(is_surplus), login_(site.rules), connected_at_(site.now()) {}

Connection::~Connection() {
  if (seat_.backend != nullptr) site_.roster.Leave(seat_.process_id);
}

Protocol::Step Connection::Turn(std::string_view input, std::string& output) {
  try {
    if (site_.roster.is_dismissed()) Throw("57P01", "terminating connection because viewkeeper is stopping");
    std::string_view rest = input;
    Step step = seat_.backend == nullptr ? LogIn(rest, output) : Converse(rest, output);
    step.consumed = input.size() - rest.size();
    return step;
  } catch (const Failure& failure) {
    ++(seat_.backend == nullptr ? site_.activity.logins_refused : site_.activity.sessions_ended);
    if (seat_.backend != nullptr && !seat_.backend->is_working()) seat_.backend->MoveAnswersTo(output);
    AppendReport(Severity::kFatal, failure.error(), output);
    return {.then = Then::kClose};
  }
}

Protocol::Step Connection::LogIn(std::string_view& input, std::string& output) {
  const seconds left = ceil<seconds>(connected_at_ + kLoginTime - site_.now());
  if (left.count() <= 0) Throw(sqlstate::kCancelled, "the login took more than {} s", kLoginTime.count());
  switch (login_.Advance(input, output)) {
    case Login::Outcome::kIncomplete:
      return {.patience = left};
    case Login::Outcome::kStartTls:
      return {.then = Then::kStartTls};
    case Login::Outcome::kCancel:
      site_.roster.Cancel(login_.cancel_key());
      return {.then = Then::kClose};
    case Login::Outcome::kAccepted:
      // Refused no sooner, so that a cancel request gets through when the server is full.
      if (is_surplus_) {
        Throw(MakeError(sqlstate::kTooManyConnections, "sorry, too many clients already: the limit is {}",
                        site_.limits.connections_max)
                  .WithHint("make the clients' pools smaller, or raise --pg-connections"));
      }
      seat_ = site_.roster.Join(login_, wake_);
      seat_.backend->MoveAnswersTo(output);
      ++site_.activity.logins_accepted;
      break;
    case Login::Outcome::kContinue:
      break;
  }
  return {.then = Then::kAgain};
}

Protocol::Step Connection::Converse(std::string_view& input, std::string& output) {
  Backend& backend = *seat_.backend;
  const bool was_working = backend.is_working();
  const size_t input_bytes = input.size();
  if (was_working) backend.Collect(output);
  const Then then = TakeMessages(input);
  if (!backend.is_working()) backend.MoveAnswersTo(output);
  return {.then = then, .patience = WatchTransaction(was_working || input.size() < input_bytes)};
}

Protocol::Then Connection::TakeMessages(std::string_view& input) {
  Backend& backend = *seat_.backend;
  const Moment turn_end = site_.now() + kTurnTime;
  for (int number = 1; !backend.is_working(); ++number) {
    if (backend.conversation().TakeTransactionEnd()) transaction_began_at_.reset();
    const size_t discarded = std::min(bytes_to_discard_, input.size());
    bytes_to_discard_ -= discarded;
    input.remove_prefix(discarded);
    if (input.size() < kHeadBytes) break;
    if (backend.is_full() || (number % kMessagesBetweenLooks == 0 && site_.now() >= turn_end)) return Then::kAgain;
    const char type = input[0];
    if (type == kTerminate) return Then::kClose;
    Conversation::CheckType(type);
    const size_t size = BodySize(input.substr(1));
    if (size > Conversation::kMessageBytesMax) {
      backend.conversation().RefuseOversized(type);
      bytes_to_discard_ = kHeadBytes + size;
    } else if (input.size() < kHeadBytes + size) {
      break;
    } else {
      backend.Take(type, input.substr(kHeadBytes, size));
      input.remove_prefix(kHeadBytes + size);
    }
  }
  return Then::kWait;
}

seconds Connection::WatchTransaction(bool was_active) {
  if (!seat_.backend->is_working() && !seat_.backend->conversation().is_in_transaction()) {
    transaction_began_at_.reset();
    return kRestTime;
  }
  const PgLimits& limits = site_.limits;
  const Moment now = site_.now();
  if (!transaction_began_at_) transaction_began_at_ = now;
  if (was_active) active_at_ = now;
  const Moment idle_at = active_at_ + limits.idle_time;
  const Moment overdue_at = *transaction_began_at_ + limits.transaction_time;
  if (now >= idle_at) {
    Throw(MakeError("25P03", "terminating connection after {} s idle in a transaction", limits.idle_time.count())
              .WithHint("commit or roll back after reading, turn autocommit on, or raise --pg-idle-time"));
  }
  if (now >= overdue_at) {
    Throw(MakeError("25P04", "terminating connection after {} s in one transaction", limits.transaction_time.count())
              .WithHint("use shorter transactions, or raise --pg-transaction-time"));
  }
  return ceil<seconds>(std::min(idle_at, overdue_at) - now);
}

}  // namespace viewkeeper::pgwire
