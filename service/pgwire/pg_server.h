#pragma once

#include <memory>
#include <string>

#include "service/access/access.h"
#include "service/metrics/monitor.h"
#include "service/pgwire/pg_limits.h"
#include "views/base/error.h"

namespace viewkeeper {

class Engine;

// Serves the views, read-only, over PostgreSQL's protocol, with threads of its own.
class PgServer {
 public:
  // An `address` that is not HOST:PORT, or that needs a password, has sqlstate::kBadParameter.
  static Result<std::unique_ptr<PgServer>> Listen(const std::string& address, Access access, const PgLimits& limits);
  ~PgServer();  // Tells each client, interrupts the statements that are running, and waits for them.

  // Both must outlive the server.
  Status Start(const Engine& engine, Monitor& monitor);

  // "postgresql://USER@HOST:PORT/viewkeeper"
  std::string url() const;

 private:
  struct State;
  explicit PgServer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace viewkeeper
