#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "service/session/session_settings.h"
#include "service/session/sql_catalog.h"
#include "service/session/statement_cache.h"
#include "views/select/statement_guard.h"

namespace viewkeeper {

// Faults are thrown. A statement is compiled for the views of `snapshot`, or if that is null for the latest.
class SqlService::Impl {
 public:
  Impl(const Engine& engine, const Monitor& monitor, SqlOptions options);

  int64_t VersionOf(const ViewReader* snapshot) const;
  // Replaces `key` by that of a statement in the cache.
  void MakeKey(std::string_view text, std::span<const Oid> declared, const Dialect& dialect, const ViewReader* snapshot,
               std::string& key) const;

  StatementPtr Compile(std::string_view text, std::span<const Oid> declared, const Dialect& dialect,
                       const ViewReader* snapshot);
  // The statement as it must run now: under `dialect`, over those views, and for the values that its plan depends on.
  // Unless `may_compile`, what is not cached is null and nothing is thrown.
  StatementPtr Specialize(const StatementPtr& statement, RowView values, const Dialect& dialect,
                          const ViewReader* snapshot, bool may_compile);

  const Engine& engine;
  const Monitor& monitor;
  const SqlLimits limits;
  StatementCache cache;
  QueryMemory memory;
  std::atomic<size_t> open_streams = 0;

 private:
  std::shared_ptr<const SqlCatalog> CatalogOf(const ViewReader* snapshot);
  std::shared_ptr<CompiledStatement> Compile(const sql::ClientRequest& request, const Dialect& dialect,
                                             const ViewReader* snapshot);

  std::vector<VirtualTable> tables_;
  std::mutex catalog_mutex_;
  std::shared_ptr<const SqlCatalog> latest_catalog_;
  std::mutex large_statement_;
};

}  // namespace viewkeeper
