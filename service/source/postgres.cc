#include "service/source/postgres.h"

#include <absl/strings/match.h>
#include <libpq-fe.h>

#include <array>
#include <charconv>

#include "views/base/big_endian.h"
#include "views/base/bytes.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kCannotConnect = "08001";
constexpr std::string_view kConnectionLost = "08006";
constexpr size_t kCopyHeaderBytes = 19;  // The signature, the flags and the length of an empty extension.

// row_security=off makes a policy an error, where it would otherwise hide rows.
constexpr const char* kSessionSettings = R"(
  SET default_transaction_read_only = on; SET row_security = off; SET statement_timeout = 0;
  SET idle_in_transaction_session_timeout = 0; SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres;
  SET extra_float_digits = 1; SET bytea_output = hex; SET standard_conforming_strings = on; SET jit = off)";

using ResultHandle = std::unique_ptr<PGresult, decltype(&PQclear)>;

std::string FirstLine(const char* text) {
  const std::string_view all = text;
  return std::string(all.substr(0, all.find('\n')));
}

// libpq's complaints quote the text, or the host and port that it made of a password with a bare @ or / in it.
void CheckUrl(const std::string& url) {
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  bool is_valid = options != nullptr;
  for (const PQconninfoOption* option = options; is_valid && option->keyword != nullptr; ++option) {
    const std::string_view keyword = option->keyword;
    if (option->val == nullptr || (keyword != "host" && keyword != "port" && keyword != "dbname")) continue;
    is_valid = !absl::StrContains(option->val, '@');
  }
  PQconninfoFree(options);
  if (is_valid) return;
  Throw(MakeError(kCannotConnect, "--source is not a valid PostgreSQL URL")
            .WithHint("write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / % or space in the password "
                      "as %40 %2F %25 %20, or leave the password out and set PGPASSWORD"));
}

Error ConnectError(const PGconn* connection) {
  const std::string cause = FirstLine(PQerrorMessage(connection));
  const char* hint = "check the host, port and database in --source, and that the server is running";
  if (absl::StrContains(cause, "password")) {
    hint = "check the user and password in --source, PGPASSWORD or ~/.pgpass";
  } else if (absl::StrContains(cause, "pg_hba.conf")) {
    hint = "allow this host and user in the server's pg_hba.conf";
  } else if (absl::StrContains(cause, "permission denied")) {
    hint = "GRANT CONNECT on the database to this user";
  }
  return MakeError(kCannotConnect, "cannot connect to the source: {}", cause).WithHint(hint);
}

ResultHandle Expect(PGconn* connection, PGresult* raw) {
  ResultHandle result(raw, PQclear);
  const ExecStatusType status = PQresultStatus(raw);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_OUT) return result;
  const char* code = PQresultErrorField(raw, PG_DIAG_SQLSTATE);
  if (code == nullptr) {
    Throw(kConnectionLost, "lost the connection to the source: {}", FirstLine(PQerrorMessage(connection)));
  }
  Error error = MakeError(code, "the source says: {}", PQresultErrorField(raw, PG_DIAG_MESSAGE_PRIMARY));
  if (code == sqlstate::kNoPrivilege) {
    error.hint = fmt::format(
        "user {} needs USAGE on each schema and SELECT on each table that the views read, and "
        "BYPASSRLS if one has row security",
        PQuser(connection));
  }
  // The session is ready for another statement only once its results have run out.
  while (PGresult* rest = PQgetResult(connection)) PQclear(rest);
  Throw(std::move(error));
}

// Says whether `message` holds a row: the last one holds only the end mark.
bool SplitCopyRow(std::string_view message, std::vector<std::optional<std::string_view>>& fields) {
  ByteReader reader(message);
  const int64_t count = ReadBigEndian(reader.Take(2));
  if (count < 0) return false;
  fields.resize(count);
  for (auto& field : fields) {
    const int64_t size = ReadBigEndian(reader.Take(4));
    field = size < 0 ? std::nullopt : std::optional(reader.Take(size));
  }
  return true;
}

}  // namespace

Postgres::Postgres(const std::string& url) : connection_(nullptr, PQfinish), canceller_(nullptr, PQfreeCancel) {
  CheckUrl(url);
  // The URL overrides what comes before it, and not what comes after.
  const char* keywords[] = {"connect_timeout", "fallback_application_name", "dbname", "client_encoding", nullptr};
  const char* values[] = {"10", "viewkeeper", url.c_str(), "UTF8", nullptr};
  connection_.reset(PQconnectdbParams(keywords, values, /*expand_dbname=*/1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) Throw(ConnectError(connection_.get()));
  canceller_.reset(PQgetCancel(connection_.get()));
  Query(kSessionSettings);
}

std::vector<Postgres::Row> Postgres::Query(const std::string& sql, const std::vector<std::string>& parameters) {
  PGconn* connection = connection_.get();
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const ResultHandle result =
      Expect(connection, values.empty() ? PQexec(connection, sql.c_str())
                                        : PQexecParams(connection, sql.c_str(), static_cast<int>(values.size()),
                                                       nullptr, values.data(), nullptr, nullptr, 0));
  std::vector<Row> rows(PQntuples(result.get()));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
    }
  }
  return rows;
}

std::string Postgres::QueryValue(const std::string& sql, const std::vector<std::string>& parameters) {
  const std::vector<Row> rows = Query(sql, parameters);
  return rows.empty() ? "" : rows[0][0];
}

int64_t Postgres::QueryInteger(const std::string& sql, const std::vector<std::string>& parameters) {
  return SourceInteger(QueryValue(sql, parameters));
}

void Postgres::Copy(const std::string& select, absl::FunctionRef<void(BinaryRow)> visit) {
  PGconn* connection = connection_.get();
  Expect(connection, PQexec(connection, ("COPY (" + select + "\n) TO STDOUT (FORMAT binary)").c_str()));
  std::vector<std::optional<std::string_view>> fields;
  for (size_t skip = kCopyHeaderBytes;; skip = 0) {
    char* bytes = nullptr;
    const int size = PQgetCopyData(connection, &bytes, /*async=*/0);
    if (size < 0) break;
    const std::unique_ptr<char, decltype(&PQfreemem)> owner(bytes, PQfreemem);
    if (SplitCopyRow(std::string_view(bytes, size).substr(skip), fields)) visit(fields);
  }
  Expect(connection, PQgetResult(connection));
}

void Postgres::Cancel() const {
  std::array<char, 256> unused{};
  PQcancel(canceller_.get(), unused.data(), unused.size());
}

int64_t Postgres::NowUs() { return QueryInteger("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::int8"); }

SourceAddress Postgres::address() const {
  const PGconn* connection = connection_.get();
  return {
      .host = PQhost(connection), .port = PQport(connection), .user = PQuser(connection), .database = PQdb(connection)};
}

int64_t SourceInteger(std::string_view text) {
  int64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) {
    Throw(sqlstate::kBadData, "the source sent \"{}\" where a number was expected", text);
  }
  return number;
}

}  // namespace viewkeeper
