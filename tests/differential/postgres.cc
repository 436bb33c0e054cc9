#include "tests/differential/postgres.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

namespace viewkeeper::differential {
namespace {

Answer Execute(PGconn* connection, const std::string& sql) {
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection, sql.c_str()), PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) return {.error = PQerrorMessage(connection)};
  Answer answer;
  for (int i = 0; i < PQntuples(result.get()); ++i) {
    Row& row = answer.rows.emplace_back(PQnfields(result.get()));
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      if (PQgetisnull(result.get(), i, column) == 0) row[column] = PQgetvalue(result.get(), i, column);
    }
  }
  std::ranges::sort(answer.rows);
  return answer;
}

std::vector<Row> RowsOrThrow(Answer answer, const std::string& sql) {
  if (answer.error) throw std::runtime_error(sql + "\n" + *answer.error);
  return std::move(answer.rows);
}

}  // namespace

Postgres::Postgres() : name_(fmt::format("viewkeeper_differential_{}", getpid())) {
  const char* url = std::getenv("VIEWKEEPER_TEST_POSTGRES");
  if (url == nullptr)
    throw std::runtime_error("set VIEWKEEPER_TEST_POSTGRES to the URL of a PostgreSQL 15, or use tests/run");
  admin_.reset(PQconnectdb(url));
  const std::string create = "CREATE DATABASE " + name_ + " TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'";
  RowsOrThrow(Execute(admin_.get(), create), create);
  const std::array<const char*, 4> keys = {"dbname", "dbname", "client_encoding", nullptr};
  const std::array<const char*, 4> values = {url, name_.c_str(), "UTF8", nullptr};
  session_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  // With pg_catalog last in the path, this now() hides the real one.
  Require(R"(CREATE EXTENSION citext;
             CREATE FUNCTION now() RETURNS timestamptz STABLE RETURN current_setting('test.clock')::timestamptz;
             SET search_path = trial, public, pg_catalog;
             SET jit = off; SET max_parallel_workers_per_gather = 0; SET synchronous_commit = off;
             SET client_min_messages = error; SET log_min_messages = fatal)");
}

Postgres::~Postgres() {
  session_.reset();
  Execute(admin_.get(), "DROP DATABASE " + name_);
}

void Postgres::Reset(const std::string& time_zone) {
  Require("DROP SCHEMA IF EXISTS trial CASCADE; CREATE SCHEMA trial; SET TIME ZONE " + Quoted(time_zone));
  SetClock(kFirstClockUs);
}

void Postgres::SetClock(int64_t time_us) {
  Require(fmt::format("SELECT set_config('test.clock', to_timestamp({})::text, false)", time_us / 1'000'000));
}

Answer Postgres::Ask(const std::string& sql) {
  return Execute(session_.get(), absl::StrReplaceAll(sql, {{"CURRENT_DATE", "now()::date"},
                                                           {"LOCALTIMESTAMP", "now()::timestamp"},
                                                           {"MATERIALIZED VIEW", "VIEW"}}));
}

std::vector<Row> Postgres::Require(const std::string& sql) { return RowsOrThrow(Ask(sql), sql); }

}  // namespace viewkeeper::differential
