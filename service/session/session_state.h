#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/session/row_stream.h"
#include "service/session/statement_finder.h"

namespace viewkeeper {

// A statement with its parameters, and how far it has run.
struct Portal {
  StatementPtr statement;  // Null while the unnamed portal is closed.
  std::string encoded;     // The parameters' bytes.
  std::vector<Value> parameters;
  std::unique_ptr<RowStream> stream;
  bool done = false;
  uint64_t rows_fetched = 0;  // By a FETCH that was suspended.
  StatementShape shape;       // Of a cursor or a FETCH, whose rows are not their statement's result.

  void Open(StatementPtr opened, RowView values);
};

// The state behind an SqlSession, which catches what these methods throw.
class SqlSession::Impl {
 public:
  Impl(SqlService::Impl& service, const std::string& user, int32_t process_id);

  const Dialect& dialect() const { return context.settings.current()->dialect; }
  void CheckText(std::string_view text) const;

  // session_statements.cc
  bool FindSimple(const StatementText& text, bool may_compile);
  void BindSimple(const StatementText& text);
  void Prepare(std::string_view name, std::string_view text, std::span<const Oid> declared);
  const StatementPtr& GetStatement(std::string_view name);
  void CloseStatement(std::string_view name);
  Portal& OpenPortal(std::string_view name, StatementPtr statement, RowView values);
  const std::shared_ptr<Portal>* FindPortal(std::string_view name) const;
  const std::shared_ptr<Portal>& GetPortal(std::string_view name) const;
  void ClosePortal(std::string_view name);
  const StatementShape& ShapeOf(const CompiledStatement& statement) const;

  // session_commands.cc
  Completion Execute(std::string_view name, uint64_t rows_max, RowSink& sink);
  StatementPtr CachedPlanFor(const Portal& portal) const;  // Null if there is none.
  bool MayAttempt(const Portal& portal) const;
  void EndTransaction(bool commit);
  bool MayWait() const { return context.settings.current()->after_tx != reached_tx_; }

  SessionContext context;
  StatementFinder finder;
  Attempts attempts;
  std::vector<StatementText> texts;
  StatementPtr simple;  // What FindSimple() found last, for the text at `simple_offset`.
  size_t simple_offset = 0;
  std::vector<Error> warnings;
  TransactionStatus state = TransactionStatus::kIdle;
  bool implicit_failed = false;

 private:
  struct Savepoint {
    std::string name;
    SessionSettings::Mark settings;
  };

  void RequireRunnable(const CompiledStatement* statement) const;
  StatementPtr CompileIfRunnable(absl::FunctionRef<StatementPtr()> compile) const;

  // The plan to run, and a snapshot of the views that it was made for.
  std::pair<StatementPtr, std::shared_ptr<Snapshot>> PlanFor(const Portal& portal);
  std::shared_ptr<Snapshot> SnapshotFor(const CompiledStatement& statement);
  void AwaitTransaction(const SettingValues& settings);
  int64_t Now();
  void OpenStream(Portal& portal);
  // Says whether there may be more rows.
  bool TakeRows(Portal& portal, uint64_t rows_max, ViewReader::RowVisitor visit);
  Completion Fetch(Portal& portal, uint64_t rows_max, ViewReader::RowVisitor visit);
  void RunCommand(const Portal& portal);
  void Finish(const sql::Command& command);
  void UseSavepoint(const sql::Command& command);
  void RequireTransaction(std::string_view what) const;
  void CloseAllStatements();

  std::optional<int64_t> now_;  // When the transaction first read the clock.
  std::shared_ptr<Snapshot> snapshot_;
  std::string reached_tx_;  // The last value of after_tx that a read has found applied.
  std::vector<Savepoint> savepoints_;
  StatementPtr unnamed_statement_;
  std::map<std::string, StatementPtr, std::less<>> statements_;
  size_t statement_bytes_ = 0;
  std::shared_ptr<Portal> unnamed_portal_ = std::make_shared<Portal>();
  std::map<std::string, std::shared_ptr<Portal>, std::less<>> portals_;
};

}  // namespace viewkeeper
