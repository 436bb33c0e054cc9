#include "service/pgwire/pg_server.h"

#include <pthread.h>

#include "service/access/listener.h"
#include "service/pgwire/connection.h"
#include "views/base/percent_encoding.h"

namespace viewkeeper {
namespace {

constexpr std::chrono::seconds kFarewellTime{1};  // A client that is not reading is closed without one.

// Otherwise `ulimit -s` would decide how deep a query may be before it crashes the process.
void SizeStacksForSql() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, SqlSession::kSqlStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace

struct PgServer::State {
  Access access;
  PgLimits limits;
  std::string url_address;
  std::unique_ptr<Listener> listener;  // Outlives the threads that wake its connections.
  std::unique_ptr<SqlService> service;
  std::unique_ptr<pgwire::Site> site;
};

PgServer::PgServer(std::unique_ptr<State> state) : state_(std::move(state)) {}

PgServer::~PgServer() {
  if (state_->site) state_->site->roster.Dismiss(kFarewellTime);
  state_->listener->Stop();
}

Result<std::unique_ptr<PgServer>> PgServer::Listen(const std::string& address, Access access, const PgLimits& limits) {
  const auto [folder, port] = SplitAddress(address);
  const bool is_file = folder.starts_with('/') && IsPort(port);
  if (is_file) access.tls = nullptr;  // Drivers never ask for it there.
  Result<std::unique_ptr<Listener>> listener =
      Listener::Open({.address = is_file ? fmt::format("{}/.s.PGSQL.{}", folder, port) : address,
                      .is_file = is_file,
                      .has_credentials = access.password.has_value(),
                      .credentials_hint = "pass --pg-password-file FILE, or set VIEWKEEPER_PG_PASSWORD",
                      .tls = access.tls,
                      .connections_max = limits.connections_max,
                      .input_bytes_max = pgwire::kHeadBytes + pgwire::Conversation::kMessageBytesMax,
                      .transfer_time = limits.idle_time});
  RETURN_IF_ERROR(listener);
  const std::string url_address =
      is_file ? fmt::format("{}:{}", PercentEncoded(folder, "-_."), port) : (*listener)->address();
  return std::unique_ptr<PgServer>(
      new PgServer(std::make_unique<State>(State{access, limits, url_address, std::move(*listener)})));
}

Status PgServer::Start(const Engine& engine, Monitor& monitor) {
  SizeStacksForSql();
  const size_t memory = state_->limits.query_memory_max;
  Result<std::unique_ptr<SqlService>> service =
      SqlService::Open(engine, monitor, {.limits = {.query_memory_max = memory, .total_memory_max = 3 * memory}});
  RETURN_IF_ERROR(service);
  state_->service = std::move(*service);
  state_->site =
      std::make_unique<pgwire::Site>(*state_->service, state_->access, state_->limits, monitor.pg_activity());
  state_->listener->Start([&site = *state_->site](Wake wake, bool is_surplus) {
    return std::make_unique<pgwire::Connection>(site, std::move(wake), is_surplus);
  });
  return {};
}

std::string PgServer::url() const {
  return fmt::format("postgresql://{}@{}/{}", state_->access.user, state_->url_address, kDatabaseName);
}

}  // namespace viewkeeper
