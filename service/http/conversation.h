#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "service/access/access.h"
#include "service/access/protocol.h"
#include "service/access/workers.h"
#include "service/http/gateway.h"
#include "service/http/route.h"
#include "views/base/attempt.h"

namespace viewkeeper {

// What a server's conversations share. It outlives them.
struct Venue {
  const Site* site = nullptr;  // Null if there is a gateway.
  Workers& workers;
  std::optional<Secret> token;
  bool uses_tls = false;
  // On loopback, the name that was given for it. The Host header must then be that or another name for loopback.
  std::optional<std::string> loopback_name;
  std::chrono::steady_clock::time_point (*now)() = [] { return std::chrono::steady_clock::now(); };
  const Gateway* gateway = nullptr;
  Workers* peer_workers = nullptr;  // For its responses that await a peer.
  std::chrono::microseconds attempt_time = Attempt::kUsualTime;
};

// HTTP/1.1 with one client. Its requests are answered one at a time, in order.
std::unique_ptr<Protocol> MakeConversation(const Venue& venue, Wake wake, bool is_surplus);

}  // namespace viewkeeper
