#include "service/session/sql_session.h"

#include "service/session/session_state.h"

namespace viewkeeper {
namespace {

// Runs `body`, and fails the transaction if it throws.
template <typename Body>
auto Guarded(SqlSession& session, Body&& body) {
  auto outcome = Catch(std::forward<Body>(body));
  if (!outcome.ok()) session.Fail();
  return outcome;
}

}  // namespace

std::optional<uint32_t> ErrorPosition(const Error& error) { return sql::CharacterOf(error); }

SqlSession::SqlSession(SqlService& service, const std::string& user, int32_t process_id)
    : impl_(std::make_unique<Impl>(*service.impl_, user, process_id)) {}

SqlSession::~SqlSession() = default;

Status SqlSession::SetAtStartup(std::string_view name, std::string_view value) {
  return Catch([&] {
    impl_->context.settings.Set(name, std::string(value), false);
    impl_->context.settings.KeepAsInitial();
  });
}

void SqlSession::ReportParameters(absl::FunctionRef<void(std::string_view name, std::string_view value)> visit) {
  impl_->context.settings.VisitChanged(visit);
}

void SqlSession::ReportWarnings(absl::FunctionRef<void(const Error&)> visit) {
  for (const Error& warning : std::exchange(impl_->warnings, {})) visit(warning);
}

TransactionStatus SqlSession::transaction_state() const { return impl_->state; }

const Conventions& SqlSession::conventions() const { return impl_->dialect().conventions; }

Result<std::span<const StatementText>> SqlSession::Split(std::string_view query) {
  return Guarded(*this, [&] {
    impl_->simple = nullptr;
    impl_->texts.clear();
    impl_->CheckText(query);
    for (std::string_view rest = query; !rest.empty();) {
      const std::string_view text = sql::TakeStatement(rest);
      if (!text.empty()) impl_->texts.push_back({query, static_cast<size_t>(text.data() - query.data()), text.size()});
    }
    return std::span<const StatementText>(impl_->texts);
  });
}

Status SqlSession::BindSimple(const StatementText& statement) {
  return Guarded(*this, [&] { impl_->BindSimple(statement); });
}

Status SqlSession::Prepare(std::string_view name, std::string_view sql, std::span<const Oid> declared) {
  return Guarded(*this, [&] { impl_->Prepare(name, sql, declared); });
}

Result<const StatementShape*> SqlSession::DescribeStatement(std::string_view name) {
  return Guarded(*this, [&] { return &impl_->ShapeOf(*impl_->GetStatement(name)); });
}

Status SqlSession::Bind(std::string_view portal, std::string_view statement, RowView parameters) {
  return Guarded(*this, [&] {
    const StatementPtr& bound = impl_->GetStatement(statement);
    if (const size_t wanted = bound->shape.parameters.size(); parameters.size() != wanted)
      Throw(sqlstate::kProtocolViolation, "bind message supplies {} parameters, but the statement requires {}",
            parameters.size(), wanted);
    impl_->OpenPortal(portal, bound, parameters);
  });
}

Result<const StatementShape*> SqlSession::DescribePortal(std::string_view name) {
  return Guarded(*this, [&]() -> const StatementShape* {
    const Portal& portal = *impl_->GetPortal(name);
    return portal.shape.returns_rows ? &portal.shape : &portal.statement->shape;
  });
}

Result<Completion> SqlSession::Execute(std::string_view portal, uint64_t rows_max, RowSink& sink) {
  return Guarded(*this, [&] { return impl_->Execute(portal, rows_max, sink); });
}

std::optional<Result<Completion>> SqlSession::TryToExecute(std::string_view portal, uint64_t rows_max, RowSink& sink) {
  const std::shared_ptr<Portal>* found = impl_->FindPortal(portal);
  if (found == nullptr || rows_max != 0 || !impl_->MayAttempt(**found)) return std::nullopt;
  std::optional<Result<Completion>> completion;
  if (!impl_->attempts.Try([&] { completion = Execute(portal, 0, sink); })) (*found)->done = false;
  return completion;
}

void SqlSession::CloseStatement(std::string_view name) { impl_->CloseStatement(name); }

void SqlSession::ClosePortal(std::string_view name) { impl_->ClosePortal(name); }

void SqlSession::Sync() {
  if (impl_->state == TransactionStatus::kIdle) impl_->EndTransaction(!impl_->implicit_failed);
}

void SqlSession::Fail() {
  if (impl_->state == TransactionStatus::kIdle) {
    impl_->implicit_failed = true;
  } else {
    impl_->state = TransactionStatus::kFailed;
  }
}

bool SqlSession::IsCheapToBind(const StatementText& statement) { return impl_->FindSimple(statement, false); }

bool SqlSession::IsCheapToPrepare(std::string_view sql, std::span<const Oid> declared) {
  return impl_->finder.Find(sql, declared, impl_->dialect(), false) != nullptr;
}

bool SqlSession::IsCheapToExecute(std::string_view portal) const {
  const std::shared_ptr<Portal>* found = impl_->FindPortal(portal);
  if (found == nullptr) return true;
  const Portal& open = **found;
  if (!open.statement->cheap || impl_->MayWait()) return false;
  const StatementPtr plan = impl_->CachedPlanFor(open);
  return plan ? plan->cheap : !open.statement->shape.returns_rows;
}

void SqlSession::Interrupt() { impl_->context.interrupted = true; }

void SqlSession::Abandon() {
  impl_->context.abandoned = true;
  Interrupt();
}

}  // namespace viewkeeper
