#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "service/session/sql_session.h"
#include "views/select/select_plan.h"
#include "views/sql/client_command.h"

namespace viewkeeper {

struct SqlCatalog;

// A statement that is ready to run. Immutable, and shared between sessions.
struct CompiledStatement {
  std::string text;
  std::string dialect;  // Dialect::key of the settings that it was bound under.
  std::shared_ptr<const SqlCatalog> catalog;
  sql::Command command;
  SelectPlan plan;  // If the command has a SELECT.
  StatementShape shape;
  bool cheap = false;
  size_t bytes = 0;  // An estimate of its memory.
};

using StatementPtr = std::shared_ptr<const CompiledStatement>;

// The statements used lately. Safe to use from any thread.
class StatementCache {
 public:
  // Absent if the key is not known. A null statement may be stored, too.
  std::optional<StatementPtr> Find(const std::string& key);
  void Add(const std::string& key, const StatementPtr& statement);

 private:
  using Generation = absl::flat_hash_map<std::string, StatementPtr>;

  void AddLocked(const std::string& key, const StatementPtr& statement);

  std::mutex mutex_;
  // When the young generation is full it replaces the old, from which whatever was used meanwhile has been copied.
  Generation young_;
  Generation old_;
  size_t young_bytes_ = 0;
};

}  // namespace viewkeeper
