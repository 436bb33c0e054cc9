#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/session/pg_types.h"
#include "views/base/attempt.h"
#include "views/engine/view_reader.h"

namespace viewkeeper {

class Engine;
class Monitor;

inline constexpr std::string_view kDatabaseName = "viewkeeper";

struct SqlLimits {
  size_t query_bytes_max = 1 << 20;                     // Refuse with 54000.
  size_t query_memory_max = 16 << 20;                   // Of one running statement. Fail with 53200.
  size_t total_memory_max = 48 << 20;                   // Of all of them together. Fail with 53200.
  std::chrono::milliseconds statement_timeout{30'000};  // Until a session sets its own. Fail with 57014.
  std::chrono::milliseconds max_staleness{0};           // Until a session sets its own. 0 for none.
  std::chrono::microseconds attempt_time = Attempt::kUsualTime;
};

// A table whose rows are made when a statement reads it. `rows` may be called from any thread, and may throw a Failure.
struct VirtualTable {
  std::string name;  // In the schema `public`.
  std::vector<Field> columns;
  std::function<void(ViewReader::RowVisitor visit)> rows;
};

struct SqlOptions {
  SqlLimits limits;
  std::vector<VirtualTable> tables;
};

// What the sessions of one server share: the catalog and the cache of plans. Safe to use from any thread.
class SqlService {
 public:
  // The monitor gives the status tables and the test of max_staleness.
  static Result<std::unique_ptr<SqlService>> Open(const Engine& engine, const Monitor& monitor, SqlOptions options);
  ~SqlService();  // Requires: no session is alive.

  class Impl;

 private:
  friend class SqlSession;
  explicit SqlService(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

enum class TransactionStatus : char { kIdle = 'I', kInTransaction = 'T', kFailed = 'E' };

struct ResultColumn {
  std::string name;
  Type type;      // What the values are held as.
  PgType wire;    // What to describe them as. Binary output must follow this: an `oid`, say, is held as a bigint.
  Oid table = 0;  // With `number`, the view's column that it is a bare copy of; else 0.
  int16_t number = 0;
};

struct ParameterType {
  Type type;    // What Bind() takes.
  Oid oid = 0;  // What to describe it as, and what its binary format is.
};

struct StatementShape {
  std::vector<ParameterType> parameters;
  bool returns_rows = false;
  std::vector<ResultColumn> columns;
};

class RowSink {
 public:
  virtual ~RowSink() = default;
  // The row is valid during the call, which may block. Returning false abandons the statement, with 57014.
  virtual bool Row(RowView row) = 0;
};

struct Completion {
  bool suspended = false;  // The row limit was reached; Execute() goes on from there.
  std::string tag;         // "SELECT 3", "BEGIN". Empty for an empty statement.
};

// One statement of a simple query.
struct StatementText {
  std::string_view query;  // The whole message, in which error positions count.
  size_t offset = 0;
  size_t length = 0;
};

// An error's place in the query's text, in characters from 1. Other places (a view and key) have none.
std::optional<uint32_t> ErrorPosition(const Error& error);

// One connection's SQL state. One thread at a time, but for Interrupt(). Calls that are not known to be cheap need
// kSqlStackBytes of stack. A call that fails also fails the open transaction.
//
//   simple query:  Split, then for each statement BindSimple, DescribePortal("") and Execute(""); then Sync
//   extended:      a call for each message. "" names the unnamed statement and the unnamed portal
class SqlSession {
 public:
  static constexpr size_t kSqlStackBytes = 8 << 20;

  SqlSession(SqlService& service, const std::string& user, int32_t process_id);
  ~SqlSession();

  // A parameter of the startup message other than user and database, or one `-c NAME=VALUE` of its `options`.
  Status SetAtStartup(std::string_view name, std::string_view value);

  // Visits the reported parameters that changed since the last call: at first, all of them.
  void ReportParameters(absl::FunctionRef<void(std::string_view name, std::string_view value)> visit);
  // Visits, once, the warnings raised since the last call.
  void ReportWarnings(absl::FunctionRef<void(const Error&)> visit);

  TransactionStatus transaction_state() const;
  // For reading parameters and writing results: it has the session's time zone.
  const Conventions& conventions() const;

  // Valid until the next Split(). An empty query has none.
  Result<std::span<const StatementText>> Split(std::string_view query);
  // Makes the unnamed portal of a statement from Split().
  Status BindSimple(const StatementText& statement);

  // `declared` may be shorter than the statement's parameters, and has 0 for those to infer.
  Status Prepare(std::string_view name, std::string_view sql, std::span<const Oid> declared);
  // Valid until the statement is closed or replaced.
  Result<const StatementShape*> DescribeStatement(std::string_view name);
  // Copies the parameters. Requires: one of each type in the statement's shape.
  Status Bind(std::string_view portal, std::string_view statement, RowView parameters);
  // Valid until the portal is closed or replaced, or its transaction ends.
  Result<const StatementShape*> DescribePortal(std::string_view name);
  // 0 for `rows_max` is no limit. Rows are streamed to the sink as they are found.
  Result<Completion> Execute(std::string_view portal, uint64_t rows_max, RowSink& sink);
  // Execute() as an Attempt, so it is brief. If absent, the sink's rows are void, and the portal is as it was.
  std::optional<Result<Completion>> TryToExecute(std::string_view portal, uint64_t rows_max, RowSink& sink);
  void CloseStatement(std::string_view name);
  void ClosePortal(std::string_view name);

  // Ends the implicit transaction, if that is what is open, with its portals and its snapshot.
  void Sync();
  // Fails the open transaction, for an error that the wire side raised.
  void Fail();

  // Whether the work takes only microseconds and yields at most one row, so that a network thread may do it: a read by
  // key whose plan is cached, a SET or a BEGIN. Split, Bind, Sync and the Describe and Close calls always are cheap.
  bool IsCheapToBind(const StatementText& statement);
  bool IsCheapToPrepare(std::string_view sql, std::span<const Oid> declared);
  bool IsCheapToExecute(std::string_view portal) const;

  // Makes the running Execute(), if any, fail with 57014. Any thread.
  void Interrupt();
  // The same, and every later one too.
  void Abandon();

  class Impl;

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace viewkeeper
