#include "service/cli/pg_settings.h"

#include "service/cli/source_settings.h"

namespace viewkeeper {

const Setting setting::kPgListen{.name = "pg-listen",
                                 .value_name = "HOST:PORT",
                                 .help =
                                     "Also serve the views over PostgreSQL's protocol, as database viewkeeper. "
                                     "A folder as HOST, such as /run/viewkeeper, gets a Unix socket"};

namespace {

constexpr Setting kConnections{.name = "pg-connections",
                               .value_name = "COUNT",
                               .help = "The most PostgreSQL connections at once",
                               .default_value = "100"};
constexpr Setting kIdleTime{.name = "pg-idle-time",
                            .value_name = "SECONDS",
                            .help = "Close a connection that idles this long in a transaction or in mid-result",
                            .default_value = "60"};
constexpr Setting kTransactionTime{.name = "pg-transaction-time",
                                   .value_name = "SECONDS",
                                   .help = "Close a connection whose transaction lasts this long",
                                   .default_value = "600"};
constexpr Setting kQueryMemory{.name = "pg-query-memory",
                               .value_name = "SIZE",
                               .help = "The most memory for one SELECT; all together may take three times that",
                               .default_value = "16MiB"};

constexpr int64_t kConnectionsMax = 10'000;
constexpr int64_t kSecondsMax = 86'400;

}  // namespace

SettingList PgSettings() { return {&setting::kPgListen, &kConnections, &kIdleTime, &kTransactionTime, &kQueryMemory}; }

std::unique_ptr<PgServer> ListenForPg(const Settings& settings, const Access& access) {
  if (!settings.IsGiven(setting::kPgListen)) return nullptr;
  const PgLimits limits{.connections_max = static_cast<int>(NumberOf(settings, kConnections, 1, kConnectionsMax)),
                        .idle_time = std::chrono::seconds(NumberOf(settings, kIdleTime, 1, kSecondsMax)),
                        .transaction_time = std::chrono::seconds(NumberOf(settings, kTransactionTime, 1, kSecondsMax)),
                        .query_memory_max = settings.Bytes(kQueryMemory)};
  if (limits.query_memory_max < (size_t{1} << 20))
    settings.Refuse(kQueryMemory, MakeError(sqlstate::kBadParameter, "a query needs at least 1MiB"));
  Result<std::unique_ptr<PgServer>> server = PgServer::Listen(settings.Text(setting::kPgListen), access, limits);
  if (server.ok()) return std::move(*server);
  if (server.error().sqlstate == sqlstate::kBadParameter) settings.Refuse(setting::kPgListen, server.error());
  Throw(server.error());
}

}  // namespace viewkeeper
