#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "service/session/sql_service.h"
#include "views/select/select_runner.h"

namespace viewkeeper {

struct Snapshot {
  std::shared_ptr<const StoreStatus> status;  // From just before, so the rows are at least as fresh.
  ViewReader reader;
};

// What a session lends to its running statements.
struct SessionContext {
  SqlService::Impl& service;
  SessionSettings settings;
  int32_t process_id = 0;
  std::atomic<bool> interrupted = false;
  std::atomic<bool> abandoned = false;
};

// One run of a statement that returns rows. It keeps the settings that it began with.
class Execution final : public SelectEnvironment {
 public:
  // `snapshot` may be null if the statement reads no view. `parameters` outlive it.
  Execution(SessionContext& session, StatementPtr statement, RowView parameters, std::shared_ptr<Snapshot> snapshot,
            int64_t now);

  // Visits rows until `visit` returns false. Throws.
  void Run(absl::FunctionRef<bool(RowView)> visit);

  SessionContext& session() { return session_; }
  ViewReader& snapshot() override { return snapshot_->reader; }
  void ReadTable(uint32_t relation, ViewReader::RowVisitor visit) override;
  StatementGuard& guard() override { return guard_; }
  const Conventions& conventions() const override { return settings_->dialect.conventions; }
  int64_t now() const override { return now_; }

 private:
  SessionContext& session_;
  std::shared_ptr<const SettingValues> settings_;
  StatementPtr statement_;
  RowView parameters_;
  std::shared_ptr<Snapshot> snapshot_;
  int64_t now_;
  StatementGuard guard_;
};

// The bodies of the functions that catalog/functions.sql declares with LANGUAGE internal.
std::vector<Function> SessionFunctions();

}  // namespace viewkeeper
