#pragma once

#include <string>
#include <vector>

#include "service/session/sql_service.h"
#include "views/sql/client_text.h"

namespace viewkeeper {

// Takes one session's statements from the cache, or compiles them. Unless `may_compile`, what is not cached is null
// and nothing is thrown.
class StatementFinder {
 public:
  explicit StatementFinder(SqlService::Impl& service) : service_(service) {}

  StatementPtr Find(std::string_view text, std::span<const Oid> declared, const Dialect& dialect, bool may_compile);

  // For a statement of a simple query. The result may take its literals as parameters, which are then in values().
  StatementPtr FindSimple(std::string_view text, const Dialect& dialect, bool may_compile);
  // Valid until the next FindSimple(), and while its text is.
  RowView values() const { return values_; }

  // That of a transaction which keeps its snapshot, and so its views.
  const ViewReader* snapshot = nullptr;

 private:
  bool ReadLiterals(const CompiledStatement& statement, const Dialect& dialect);

  SqlService::Impl& service_;
  std::string key_;
  std::string general_;
  std::vector<sql::Literal> literals_;
  std::vector<Oid> declared_;
  std::vector<Value> values_;
  Arena arena_;
};

}  // namespace viewkeeper
