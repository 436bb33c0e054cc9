#include "views/store/sqlite/reader_pool.h"

namespace viewkeeper {
namespace {

// Each commit empties the readers' caches, so larger ones would gain little.
constexpr size_t kReaderCacheBytes = size_t{256} << 10;
constexpr size_t kIdleReadersMax = 16;

SqliteConnection& RequireStore(SqliteConnection& connection) {
  if (!EntryTable::Exists(connection)) Throw(sqlstate::kWrongState, "{} holds no store yet", connection.path());
  return connection;
}

}  // namespace

SqliteReaderPool::Reader::Reader(const std::string& path)
    : connection_(path, SqliteConnection::Access::kRead, kReaderCacheBytes), entries_(RequireStore(connection_)) {}

bool SqliteReaderPool::Reader::EndTransaction() {
  return !connection_.is_in_transaction() || Catch([&] { end_.Run(); }).ok();
}

std::unique_ptr<SqliteReaderPool::Reader> SqliteReaderPool::Take() {
  std::unique_ptr<Reader> reader;
  std::unique_lock lock(mutex_);
  const uint64_t period = period_;
  if (!idle_.empty()) {
    reader = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  if (!reader) reader = std::make_unique<Reader>(path_);
  reader->taken_in_ = period;
  if (!reader->connection_.is_in_transaction()) {
    reader->begin_.Run();
    reader->first_read_.Run();  // It is the first read that fixes what a transaction sees.
  }
  return reader;
}

void SqliteReaderPool::GiveBack(std::unique_ptr<Reader> reader) {
  const std::lock_guard lock(mutex_);
  const bool is_current = reader->taken_in_ == period_ && period_ % 2 == 0;
  if (idle_.size() < kIdleReadersMax && (is_current || reader->EndTransaction())) idle_.push_back(std::move(reader));
}

void SqliteReaderPool::AroundCommit(absl::FunctionRef<void()> commit) {
  std::unique_lock lock(mutex_);
  ++period_;
  std::erase_if(idle_, [](const std::unique_ptr<Reader>& reader) { return !reader->EndTransaction(); });
  lock.unlock();
  commit();
  lock.lock();
  ++period_;
}

}  // namespace viewkeeper
