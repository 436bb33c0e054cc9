#include <algorithm>
#include <future>

#include "service/metrics/freshness.h"
#include "service/metrics/transaction_wait.h"
#include "service/session/session_state.h"
#include "views/engine/engine.h"
#include "views/value/datetime.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using enum sql::Command::Kind;

constexpr size_t kSavepointsMax = 1000;
constexpr size_t kAttemptedPartsMax = 2000;  // No clock is read between the parts of one row.
constexpr std::chrono::milliseconds kInterruptCheckPeriod{50};
constexpr std::string_view kNoTransaction = "25P01";
constexpr std::string_view kActiveTransaction = "25001";

std::string Counted(std::string tag, uint64_t rows) {
  AppendInteger(static_cast<int64_t>(rows), tag.append(1, ' '));
  return tag;
}

}  // namespace

Completion SqlSession::Impl::Execute(std::string_view name, uint64_t rows_max, RowSink& sink) {
  context.interrupted = false;
  if (context.abandoned) Throw(sqlstate::kCancelled, "canceling statement because its client has gone");
  // The command may close its own portal.
  const std::shared_ptr<Portal> portal = GetPortal(name);
  const StatementPtr statement = portal->statement;
  const sql::Command& command = statement->command;
  RequireRunnable(statement.get());
  // The sink may refer to their conventions, and set_config() may replace them.
  const std::shared_ptr<const SettingValues> settings = context.settings.current();
  uint64_t rows = 0;
  const auto give = [&](RowView row) {
    ++rows;
    if (!sink.Row(row)) Throw(sqlstate::kCancelled, "canceling statement because its rows could not be sent");
  };
  if (command.kind == kFetch || command.kind == kMove) return Fetch(*portal, rows_max, give);
  if (statement->shape.returns_rows || portal->shape.returns_rows) {
    if (TakeRows(*portal, rows_max, give)) return {.suspended = true};
    return {.tag = command.kind == kExplain || command.kind == kShow ? command.tag : Counted("SELECT", rows)};
  }
  if (std::exchange(portal->done, true) && command.kind != kEmpty)
    Throw(sqlstate::kWrongState, "portal \"{}\" cannot be run", name);
  const bool rolls_back = command.kind == kCommit && state == TransactionStatus::kFailed;
  RunCommand(*portal);
  return {.tag = rolls_back ? "ROLLBACK" : command.tag};
}

StatementPtr SqlSession::Impl::CachedPlanFor(const Portal& portal) const {
  return context.service.Specialize(portal.statement, portal.parameters, dialect(), finder.snapshot, false);
}

bool SqlSession::Impl::MayAttempt(const Portal& portal) const {
  if (portal.statement->command.kind != kSelect || portal.done || portal.stream || MayWait()) return false;
  const StatementPtr plan = CachedPlanFor(portal);
  return plan && plan->plan.parts <= kAttemptedPartsMax;
}

std::pair<StatementPtr, std::shared_ptr<Snapshot>> SqlSession::Impl::PlanFor(const Portal& portal) {
  StatementPtr plan = context.service.Specialize(portal.statement, portal.parameters, dialect(), finder.snapshot, true);
  std::shared_ptr<Snapshot> snapshot = SnapshotFor(*plan);
  if (snapshot && snapshot->reader.schema_version() != plan->catalog->version)
    plan = context.service.Specialize(portal.statement, portal.parameters, dialect(), &snapshot->reader, true);
  return {std::move(plan), std::move(snapshot)};
}

std::shared_ptr<Snapshot> SqlSession::Impl::SnapshotFor(const CompiledStatement& statement) {
  if (!statement.plan.reads_views || statement.command.kind == kExplain) return nullptr;
  const SettingValues& settings = *context.settings.current();
  const SqlService::Impl& service = context.service;
  if (MayWait()) AwaitTransaction(settings);
  if (!snapshot_ || settings.snapshot_per_statement) {
    std::shared_ptr<const StoreStatus> status = service.engine.status();
    snapshot_ = std::make_shared<Snapshot>(Snapshot{std::move(status), service.engine.Read().OrThrow()});
    finder.snapshot = settings.snapshot_per_statement ? nullptr : &snapshot_->reader;
  }
  if (settings.max_staleness.count() > 0)
    RequireFresh(*snapshot_->status, service.monitor, settings.max_staleness).OrThrow();
  return snapshot_;
}

void SqlSession::Impl::AwaitTransaction(const SettingValues& settings) {
  if (settings.after_tx.empty()) return reached_tx_.clear();
  WantedTransaction wanted = WantedTransaction::Parse(settings.after_tx).OrThrow();
  if (snapshot_ && !settings.snapshot_per_statement && !wanted.IsIn(*snapshot_->status).OrThrow()) {
    Throw(MakeError(kActiveTransaction, "this transaction's snapshot is older than source transaction {}", wanted.id)
              .WithHint("set after_tx before the transaction's first query, or use READ COMMITTED"));
  }
  const auto woken = std::make_shared<std::promise<void>>();
  const std::future<void> wakening = woken->get_future();
  TransactionWait wait(std::move(wanted), settings.after_tx_timeout, [woken] { woken->set_value(); });
  while (!wait.Check(context.service.engine, context.service.monitor).OrThrow()) {
    if (context.interrupted) Throw(sqlstate::kCancelled, "canceling statement due to user request");
    wakening.wait_for(kInterruptCheckPeriod);
  }
  reached_tx_ = settings.after_tx;
}

int64_t SqlSession::Impl::Now() {
  using std::chrono::microseconds;
  if (!now_) {
    const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
    now_ = std::chrono::duration_cast<microseconds>(since_1970).count() - kMicros1970To2000;
  }
  return *now_;
}

void SqlSession::Impl::OpenStream(Portal& portal) {
  auto [plan, snapshot] = PlanFor(portal);
  portal.stream = std::make_unique<RowStream>(
      std::make_unique<Execution>(context, plan, portal.parameters, std::move(snapshot), Now()));
}

bool SqlSession::Impl::TakeRows(Portal& portal, uint64_t rows_max, ViewReader::RowVisitor visit) {
  if (std::exchange(portal.done, true)) return false;
  const std::chrono::milliseconds timeout = context.settings.current()->statement_timeout;
  if (!portal.stream && (rows_max == 0 || portal.statement->cheap)) {
    auto [plan, snapshot] = PlanFor(portal);
    Execution execution(context, plan, portal.parameters, std::move(snapshot), Now());
    if (!plan->cheap) execution.guard().SetTimeout(timeout);
    execution.Run([&](RowView row) { return visit(row), true; });
    return false;
  }
  if (!portal.stream) OpenStream(portal);
  // A stream that fails or ends is freed at once.
  std::unique_ptr<RowStream> stream = std::move(portal.stream);
  stream->guard().SetTimeout(timeout);
  if (!stream->Take(rows_max == 0 ? UINT64_MAX : rows_max, visit)) return false;
  portal.stream = std::move(stream);
  portal.done = false;
  return true;
}

Completion SqlSession::Impl::Fetch(Portal& portal, uint64_t rows_max, ViewReader::RowVisitor visit) {
  const sql::Command& command = portal.statement->command;
  Portal& cursor = *GetPortal(command.name);
  const StatementShape& shape = ShapeOf(*portal.statement);
  const bool same_columns =
      std::ranges::equal(shape.columns, portal.shape.columns, {}, &ResultColumn::type, &ResultColumn::type);
  const sql::Command::Kind kind = cursor.statement->command.kind;
  if (!same_columns || (kind != kSelect && !(kind == kDeclare && cursor.shape.returns_rows)))
    Throw(sqlstate::kWrongState, "portal \"{}\" cannot be fetched from", command.name);
  const uint64_t left = command.rows - portal.rows_fetched;
  const uint64_t wanted = rows_max == 0 || command.kind == kMove ? left : std::min(left, rows_max);
  const bool more = wanted > 0 && TakeRows(cursor, wanted, [&](RowView row) {
                      ++portal.rows_fetched;
                      if (command.kind == kFetch) visit(row);
                    });
  if (more && wanted < left) return {.suspended = true};
  return {.tag = Counted(command.tag, portal.rows_fetched)};
}

void SqlSession::Impl::RunCommand(const Portal& portal) {
  const sql::Command& command = portal.statement->command;
  switch (command.kind) {
    case kBegin:
      if (state != TransactionStatus::kIdle)
        warnings.push_back(MakeError(kActiveTransaction, "there is already a transaction in progress"));
      state = TransactionStatus::kInTransaction;
      [[fallthrough]];
    case kSet:
      for (const auto& [name, value] : command.assignments) context.settings.Set(name, value, command.local);
      return;
    case kResetAll:
      return context.settings.ResetAll();
    case kCommit:
    case kRollback:
      return Finish(command);
    case kSavepoint:
    case kRelease:
    case kRollbackTo:
      return UseSavepoint(command);
    case kDeallocate:
      if (command.name.empty()) return CloseAllStatements();
      GetStatement(command.name);
      return CloseStatement(command.name);
    case kDiscardAll:
      if (state != TransactionStatus::kIdle)
        Throw(kActiveTransaction, "DISCARD ALL cannot run inside a transaction block");
      context.settings.ResetAll();
      portals_.clear();
      return CloseAllStatements();
    case kDeclare: {
      RequireTransaction("DECLARE CURSOR");
      Portal& cursor = OpenPortal(command.name, portal.statement, portal.parameters);
      cursor.shape = {.returns_rows = true, .columns = portal.statement->shape.columns};
      return OpenStream(cursor);
    }
    case kClose:
      if (command.name.empty()) return portals_.clear();
      GetPortal(command.name);
      return ClosePortal(command.name);
    default:
      return;
  }
}

void SqlSession::Impl::Finish(const sql::Command& command) {
  if (command.chain) RequireTransaction(command.tag + " AND CHAIN");
  if (state == TransactionStatus::kIdle)
    warnings.push_back(MakeError(kNoTransaction, "there is no transaction in progress"));
  const std::optional<std::string> isolation =
      command.chain ? context.settings.Find("transaction_isolation") : std::nullopt;
  EndTransaction(command.kind == kCommit && state != TransactionStatus::kFailed);
  if (!command.chain) return;
  state = TransactionStatus::kInTransaction;
  context.settings.Set("transaction_isolation", isolation, true);
}

void SqlSession::Impl::EndTransaction(bool commit) {
  ClosePortal("");
  portals_.clear();
  savepoints_.clear();
  finder.snapshot = nullptr;
  snapshot_.reset();
  now_.reset();
  context.settings.EndTransaction(commit);
  state = TransactionStatus::kIdle;
  implicit_failed = false;
}

void SqlSession::Impl::RequireTransaction(std::string_view what) const {
  if (state == TransactionStatus::kIdle) Throw(kNoTransaction, "{} can only be used in transaction blocks", what);
}

void SqlSession::Impl::UseSavepoint(const sql::Command& command) {
  RequireTransaction(command.kind == kSavepoint ? command.tag : command.tag + " of a savepoint");
  if (command.kind == kSavepoint) {
    if (savepoints_.size() == kSavepointsMax)
      Throw(sqlstate::kLimitExceeded, "a transaction may hold at most {} savepoints", kSavepointsMax);
    savepoints_.push_back({command.name, context.settings.mark()});
    return;
  }
  const auto found = std::ranges::find(savepoints_.rbegin(), savepoints_.rend(), command.name, &Savepoint::name);
  if (found == savepoints_.rend()) Throw("3B001", "savepoint \"{}\" does not exist", command.name);
  if (command.kind == kRollbackTo) {
    context.settings.RollBackTo(found->settings);
    state = TransactionStatus::kInTransaction;
  }
  savepoints_.erase(found.base() - (command.kind == kRelease ? 1 : 0), savepoints_.end());
}

}  // namespace viewkeeper
