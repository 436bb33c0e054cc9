#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "service/access/protocol.h"
#include "service/pgwire/login.h"
#include "service/pgwire/pg_limits.h"
#include "service/pgwire/roster.h"

namespace viewkeeper::pgwire {

using Moment = std::chrono::steady_clock::time_point;

// What the connections of a server share.
struct Site {
  Site(SqlService& service, const Access& access, const PgLimits& given_limits, PgActivity& counters)
      : limits(given_limits), rules(access), activity(counters), roster(service, limits.connections_max, counters) {}

  PgLimits limits;
  LoginRules rules;
  PgActivity& activity;
  Roster roster;
  std::function<Moment()> now = std::chrono::steady_clock::now;
};

// One client, from its first byte to its last: cuts the input into messages, and keeps the limits.
class Connection final : public Protocol {
 public:
  Connection(Site& site, Wake wake, bool is_surplus);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override;

  Step Turn(std::string_view input, std::string& output) override;

 private:
  // These take what they use off `input`, and throw a Failure to end the connection.
  Step LogIn(std::string_view& input, std::string& output);
  Step Converse(std::string_view& input, std::string& output);
  Then TakeMessages(std::string_view& input);
  // Returns the time until a limit may be reached.
  std::chrono::seconds WatchTransaction(bool was_active);

  Site& site_;
  Wake wake_;
  const bool is_surplus_;
  Login login_;
  Roster::Seat seat_;
  size_t bytes_to_discard_ = 0;  // Of an oversized message.
  const Moment connected_at_;
  Moment active_at_;
  std::optional<Moment> transaction_began_at_;
};

}  // namespace viewkeeper::pgwire
