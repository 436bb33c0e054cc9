#include "service/session/session_state.h"
#include "views/engine/engine.h"
#include "views/sql/diagnostics.h"
#include "views/value/row_codec.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

using Kind = sql::Command::Kind;

constexpr size_t kPreparedBytesMax = 16 << 20;
constexpr size_t kPortalsMax = 64;

}  // namespace

void Portal::Open(StatementPtr opened, RowView values) {
  stream.reset();
  statement = std::move(opened);
  encoded.clear();
  AppendRow(values, encoded);
  DecodeRow(encoded, parameters);
  done = false;
  rows_fetched = 0;
  shape = {};
}

SqlSession::Impl::Impl(SqlService::Impl& service, const std::string& user, int32_t process_id)
    : context{service, SessionSettings(user, service.engine.schema().catalog().conventions, service.limits),
              process_id},
      finder(service),
      attempts(service.limits.attempt_time) {}

void SqlSession::Impl::CheckText(std::string_view text) const {
  if (const size_t limit = context.service.limits.query_bytes_max; text.size() > limit) {
    Throw(MakeError(sqlstate::kLimitExceeded, "the query is longer than {} bytes", limit)
              .WithHint("give long values as parameters"));
  }
  CheckEncoding(text);
}

void SqlSession::Impl::RequireRunnable(const CompiledStatement* statement) const {
  if (state != TransactionStatus::kFailed) return;
  const Kind kind = statement == nullptr ? Kind::kSelect : statement->command.kind;
  if (kind == Kind::kCommit || kind == Kind::kRollback || kind == Kind::kRollbackTo || kind == Kind::kEmpty) return;
  Throw("25P02", "current transaction is aborted, commands ignored until end of transaction block");
}

StatementPtr SqlSession::Impl::CompileIfRunnable(absl::FunctionRef<StatementPtr()> compile) const {
  Result<StatementPtr> statement = Catch(compile);
  if (statement.ok() || statement.error().sqlstate != sqlstate::kSyntaxError)
    RequireRunnable(statement.ok() ? statement->get() : nullptr);
  return std::move(statement).OrThrow();
}

bool SqlSession::Impl::FindSimple(const StatementText& text, bool may_compile) {
  if (simple && simple_offset == text.offset) return true;
  simple = nullptr;
  simple_offset = text.offset;
  simple = finder.FindSimple(text.query.substr(text.offset, text.length), dialect(), may_compile);
  return simple != nullptr;
}

void SqlSession::Impl::BindSimple(const StatementText& text) {
  Result<StatementPtr> statement = Catch([&] {
    return CompileIfRunnable([&] {
      FindSimple(text, true);
      return std::move(simple);
    });
  });
  if (!statement.ok()) {
    Error error = statement.error();
    if (const std::optional<uint32_t> character = sql::CharacterOf(error))
      error.place = sql::PlaceAtCharacter(*character + CountCharacters(text.query.substr(0, text.offset)));
    Throw(std::move(error));
  }
  if (const size_t wanted = (*statement)->shape.parameters.size(); wanted > finder.values().size())
    Throw(sqlstate::kUndefinedParameter, "there is no parameter ${}", wanted);
  OpenPortal("", std::move(*statement), finder.values());
}

void SqlSession::Impl::Prepare(std::string_view name, std::string_view text, std::span<const Oid> declared) {
  if (name.empty()) unnamed_statement_ = nullptr;
  CheckText(text);
  StatementPtr statement = CompileIfRunnable([&] { return finder.Find(text, declared, dialect(), true); });
  if (name.empty()) {
    unnamed_statement_ = std::move(statement);
    return;
  }
  if (statements_.contains(name)) Throw("42P05", "prepared statement \"{}\" already exists", name);
  if (statement_bytes_ + statement->bytes > kPreparedBytesMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "the prepared statements would take over {} MiB", kPreparedBytesMax >> 20)
              .WithHint("close those that are no longer used"));
  }
  statement_bytes_ += statement->bytes;
  statements_.emplace(name, std::move(statement));
}

const StatementPtr& SqlSession::Impl::GetStatement(std::string_view name) {
  if (name.empty() && unnamed_statement_) return unnamed_statement_;
  const auto found = statements_.find(name);
  if (found == statements_.end()) Throw("26000", "prepared statement \"{}\" does not exist", name);
  return found->second;
}

void SqlSession::Impl::CloseStatement(std::string_view name) {
  if (name.empty()) unnamed_statement_ = nullptr;
  const auto found = statements_.find(name);
  if (found == statements_.end()) return;
  statement_bytes_ -= found->second->bytes;
  statements_.erase(found);
}

void SqlSession::Impl::CloseAllStatements() {
  statements_.clear();
  statement_bytes_ = 0;
}

Portal& SqlSession::Impl::OpenPortal(std::string_view name, StatementPtr statement, RowView values) {
  RequireRunnable(statement.get());
  Portal* portal = unnamed_portal_.get();
  if (!name.empty()) {
    if (portals_.contains(name)) Throw("42P03", "cursor \"{}\" already exists", name);
    size_t bytes = 0;
    for (const auto& [other, open] : portals_) bytes += open->encoded.size() + open->statement->bytes;
    if (portals_.size() == kPortalsMax || bytes > kPreparedBytesMax) {
      Throw(MakeError(sqlstate::kLimitExceeded, "a session may have at most {} cursors and portals, in {} MiB",
                      kPortalsMax, kPreparedBytesMax >> 20)
                .WithHint("close those that are no longer read"));
    }
    portal = portals_.emplace(name, std::make_shared<Portal>()).first->second.get();
  }
  portal->Open(std::move(statement), values);
  if (portal->statement->command.kind == Kind::kFetch) portal->shape = ShapeOf(*portal->statement);
  return *portal;
}

const std::shared_ptr<Portal>* SqlSession::Impl::FindPortal(std::string_view name) const {
  if (name.empty()) return unnamed_portal_->statement ? &unnamed_portal_ : nullptr;
  const auto found = portals_.find(name);
  return found == portals_.end() ? nullptr : &found->second;
}

const std::shared_ptr<Portal>& SqlSession::Impl::GetPortal(std::string_view name) const {
  const std::shared_ptr<Portal>* portal = FindPortal(name);
  if (portal == nullptr) Throw("34000", "portal \"{}\" does not exist", name);
  return *portal;
}

void SqlSession::Impl::ClosePortal(std::string_view name) {
  if (name.empty()) {
    unnamed_portal_->Open(nullptr, {});
  } else if (const auto found = portals_.find(name); found != portals_.end()) {
    portals_.erase(found);
  }
}

// A FETCH has the columns of its cursor.
const StatementShape& SqlSession::Impl::ShapeOf(const CompiledStatement& statement) const {
  const bool fetches = statement.command.kind == Kind::kFetch;
  const std::shared_ptr<Portal>* cursor = fetches ? FindPortal(statement.command.name) : nullptr;
  if (cursor == nullptr) return statement.shape;
  return (*cursor)->shape.returns_rows ? (*cursor)->shape : (*cursor)->statement->shape;
}

}  // namespace viewkeeper
