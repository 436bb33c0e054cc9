#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "service/metrics/monitor.h"
#include "service/session/sql_session.h"
#include "tests/harness/replica.h"

namespace viewkeeper {

// Views over orders 1 to `orders` and three clients, served in memory. See shop.cc for the schema and the rows.
class ServedShop {
 public:
  explicit ServedShop(int orders = 6, SqlOptions options = {});

  void Insert(const std::string& table, const std::string& json);
  void Commit();
  SqlService& service() { return *service_; }
  const Engine& engine() { return replica_.engine(); }
  const Monitor& monitor() const { return monitor_; }

 private:
  Replica replica_{std::nullopt};
  Monitor monitor_;
  std::unique_ptr<SqlService> service_;
  int64_t events_ = 0;
};

// Drives a session as the wire side does. An outcome is the rows, each as its values joined by "|" and all joined by
// "; ", or else the tag of a command, or else "!" and the SQLSTATE.
class Client {
 public:
  explicit Client(ServedShop& shop) : session_(shop.service(), "ann", 7) {}

  // The outcome of the last statement that ran.
  std::string Query(const std::string& sql);
  // Through the unnamed statement. The parameters are in text form, or null.
  std::string Query(const std::string& sql, const std::vector<const char*>& parameters);
  // A suspended portal's rows are followed by " ...".
  std::string Execute(const std::string& portal, uint64_t rows_max = 0);

  SqlSession* operator->() { return &session_; }
  const Error& error() const { return error_; }

 private:
  std::string Outcome(absl::FunctionRef<std::string()> body);
  std::string Rows(const std::string& portal, uint64_t rows_max);

  SqlSession session_;
  Error error_;
};

struct Case {
  std::string sql;
  std::string outcome;
};

// In order, in one session.
void ExpectOutcomes(Client& client, const std::vector<Case>& cases);

}  // namespace viewkeeper
