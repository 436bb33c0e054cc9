#include "service/session/statement_cache.h"

namespace viewkeeper {
namespace {

constexpr size_t kGenerationBytes = 4 << 20;
constexpr size_t kEntryBytes = 128;

}  // namespace

std::optional<StatementPtr> StatementCache::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = young_.find(key); found != young_.end()) return found->second;
  const auto found = old_.find(key);
  if (found == old_.end()) return std::nullopt;
  StatementPtr statement = found->second;
  AddLocked(key, statement);
  return statement;
}

void StatementCache::Add(const std::string& key, const StatementPtr& statement) {
  const std::lock_guard lock(mutex_);
  AddLocked(key, statement);
}

void StatementCache::AddLocked(const std::string& key, const StatementPtr& statement) {
  const size_t bytes = kEntryBytes + key.size() + (statement ? statement->bytes : 0);
  if (bytes > kGenerationBytes) return;
  if (young_bytes_ + bytes > kGenerationBytes) {
    old_ = std::exchange(young_, {});
    young_bytes_ = 0;
  }
  young_[key] = statement;
  young_bytes_ += bytes;
}

}  // namespace viewkeeper
