#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "service/session/session_settings.h"
#include "service/session/statement_cache.h"
#include "service/session/system_catalog.h"
#include "views/select/statement_guard.h"
#include "views/sql/client_schema.h"

namespace viewkeeper {

// Faults are thrown.
class SqlService::Impl {
 public:
  Impl(const Engine& engine, const Monitor& monitor, SqlOptions options);

  StatementPtr Compile(std::string_view text, std::span<const Oid> declared, const Dialect& dialect);
  // The statement again, under `dialect` and for the values that its plan depends on.
  StatementPtr Specialize(const CompiledStatement& statement, RowView values, const Dialect& dialect);

  void ReadTable(uint32_t relation, const SessionSettings& settings, ViewReader::RowVisitor visit) const;

  const Engine& engine;
  const Monitor& monitor;
  const SqlLimits limits;
  const Conventions conventions;
  SelectCatalog catalog;
  StatementCache cache;
  QueryMemory memory;
  std::atomic<size_t> open_streams = 0;

 private:
  std::shared_ptr<CompiledStatement> Compile(const sql::ClientRequest& request, const Dialect& dialect);
  StatementShape ShapeOf(const CompiledStatement& statement) const;

  std::vector<VirtualTable> tables_;  // The relations after the views, and before those of the system.
  CatalogFacts facts_;
  std::optional<sql::ClientSchema> schema_;
  std::mutex large_statement_;
};

// Replaces `key` by that of a statement in the cache.
void MakeStatementKey(std::string_view text, std::span<const Oid> declared, const Dialect& dialect, std::string& key);

}  // namespace viewkeeper
