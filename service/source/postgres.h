#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"

struct pg_cancel;
struct pg_conn;

namespace viewkeeper {

// Where a connection leads. It never holds the password.
struct SourceAddress {
  std::string host = "localhost";
  std::string port = "5432";
  std::string user = "debezium";
  std::string database = "postgres";
};

// A read-only session on the source database, with text forms that do not depend on the server's settings. Every
// method throws a Failure that names the cause and never holds the password. One thread at a time.
class Postgres {
 public:
  using Row = std::vector<std::string>;  // In text form. NULL is empty.
  using BinaryRow = std::span<const std::optional<std::string_view>>;

  // `url` is anything that libpq takes, so PGPASSWORD and ~/.pgpass work too.
  explicit Postgres(const std::string& url);

  // Without parameters, `sql` may be several statements; the rows are those of the last.
  std::vector<Row> Query(const std::string& sql, const std::vector<std::string>& parameters = {});
  // The first column of the first row, or "" if there is none.
  std::string QueryValue(const std::string& sql, const std::vector<std::string>& parameters = {});
  int64_t QueryInteger(const std::string& sql, const std::vector<std::string>& parameters = {});

  // Streams a SELECT's rows, each valid during its call, in PostgreSQL's binary form. If `visit` throws, the session is
  // of no further use.
  void Copy(const std::string& select, absl::FunctionRef<void(BinaryRow)> visit);

  // Makes a running statement fail. Alone among the methods, it may be called from another thread.
  void Cancel() const;

  // The database's clock, in µs from 1970.
  int64_t NowUs();
  SourceAddress address() const;

 private:
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unique_ptr<pg_cancel, void (*)(pg_cancel*)> canceller_;
};

// A whole number as the source printed it.
int64_t SourceInteger(std::string_view text);

}  // namespace viewkeeper
