#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/differential/history.h"

namespace viewkeeper::differential {

struct Answer {
  std::vector<Row> rows;  // Sorted.
  std::optional<std::string> error;
};

// A C.UTF-8 database of its own on the server that VIEWKEEPER_TEST_POSTGRES names, in which now() can be set.
class Postgres {
 public:
  Postgres();
  ~Postgres();

  void Reset(const std::string& time_zone);  // Drops all that Ask() has created.
  void SetClock(int64_t time_us);
  Answer Ask(const std::string& sql);
  std::vector<Row> Require(const std::string& sql);  // Throws on an error.

 private:
  using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

  std::string name_;
  Connection admin_{nullptr, PQfinish};
  Connection session_{nullptr, PQfinish};
};

}  // namespace viewkeeper::differential
