#include "views/store/sqlite/connection.h"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>
#include <tuple>

#include "views/store/damage.h"
#include "views/store/sqlite/page_checksums.h"

namespace viewkeeper {
namespace {

constexpr int kBusyTimeoutMs = 5000;
// Readers that always overlap keep the log from starting over. Each time it grows this much, a commit waits for them.
constexpr int kWaitForReadersPages = (128 << 20) / kSqlitePageBytes;
constexpr int kWaitForReadersMs = 250;
// The file keeps room for a large commit, since writing over it is cheaper than making it grow.
constexpr size_t kLogsKept = 16;

[[noreturn]] void ThrowIoFault(
    std::string_view path, std::string_view cause,
    std::string hint = "check the disk's free space, health and permissions, then start again") {
  Throw(MakeError(sqlstate::kIo, "the store in {} failed: {}", path, cause).WithHint(std::move(hint)));
}

[[noreturn]] void ThrowFault(sqlite3* database, std::string_view path) {
  const int system_error = errno;  // sqlite3_system_errno() is not set when a commit fails.
  const int code = sqlite3_errcode(database);
  std::string cause = sqlite3_errmsg(database);
  if (code == SQLITE_CORRUPT) Throw(DamageError(path, cause));
  if (code == SQLITE_NOTADB) Throw(DamageError(path, "it is not a store, nor any SQLite database"));
  if (sqlite3_extended_errcode(database) == SQLITE_IOERR_DATA)
    Throw(DamageError(path, "a page does not match its checksum"));
  if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) {
    cause += " (" + std::generic_category().message(system_error) + ")";
  }
  if (code == SQLITE_BUSY) ThrowIoFault(path, cause, "other programs must open this file read-only");
  ThrowIoFault(path, cause);
}

[[noreturn]] void ThrowFault(sqlite3* database) { ThrowFault(database, sqlite3_db_filename(database, "main")); }

// SQLite takes a null pointer for NULL.
const char* NeverNull(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

void SqliteStatement::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void SqliteStatement::Check(int code) const {
  if (code != SQLITE_OK) [[unlikely]]
    ThrowFault(sqlite3_db_handle(statement_.get()));
}

void SqliteStatement::BindNull(int parameter) { Check(sqlite3_bind_null(statement_.get(), parameter)); }

void SqliteStatement::BindInteger(int parameter, int64_t number) {
  Check(sqlite3_bind_int64(statement_.get(), parameter, number));
}

void SqliteStatement::BindReal(int parameter, double number) {
  Check(sqlite3_bind_double(statement_.get(), parameter, number));
}

void SqliteStatement::BindText(int parameter, std::string_view text) {
  Check(sqlite3_bind_text64(statement_.get(), parameter, NeverNull(text), text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void SqliteStatement::BindBlob(int parameter, std::string_view bytes) {
  Check(sqlite3_bind_blob64(statement_.get(), parameter, NeverNull(bytes), bytes.size(), SQLITE_STATIC));
}

bool SqliteStatement::Step() {
  const int code = sqlite3_step(statement_.get());
  if (code == SQLITE_ROW) return true;
  Reset();
  Check(code == SQLITE_DONE ? SQLITE_OK : code);
  return false;
}

void SqliteStatement::Reset() { sqlite3_reset(statement_.get()); }

int64_t SqliteStatement::Integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view SqliteStatement::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void SqliteConnection::Close::operator()(sqlite3* database) const { sqlite3_close_v2(database); }

SqliteConnection::SqliteConnection(const std::string& path, Access access, size_t cache_bytes)
    : log_pages_to_wait_at_(kWaitForReadersPages) {
  // Counting allocations takes a global mutex for each. Refused, harmlessly, if SQLite is already in use.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

  // Debian's SQLite would read a name that starts with "file:" as a URI.
  const std::string name = path.starts_with('/') ? path : "./" + path;
  const int mode = access == Access::kWrite ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* database = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &database, mode | SQLITE_OPEN_NOMUTEX, PageChecksumVfs());
  database_.reset(database);
  if (code != SQLITE_OK) ThrowFault(database, path);
  sqlite3_busy_timeout(database, kBusyTimeoutMs);
  // In this order, or a new file's cache is counted in pages of the default size.
  Execute(fmt::format("PRAGMA page_size = {}; PRAGMA cache_size = -{}", kSqlitePageBytes, cache_bytes / 1024));
}

SqliteStatement SqliteConnection::Prepare(const std::string& sql) {
  sqlite3_stmt* prepared = nullptr;
  const int code = sqlite3_prepare_v3(database_.get(), sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr);
  if (code != SQLITE_OK) ThrowFault(database_.get());
  SqliteStatement statement;
  statement.statement_.reset(prepared);
  return statement;
}

void SqliteConnection::Execute(const std::string& sql) {
  if (sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) ThrowFault(database_.get());
}

std::string SqliteConnection::QueryText(const std::string& sql) {
  SqliteStatement statement = Prepare(sql);
  if (!statement.Step()) return "";
  std::string text(statement.Bytes(0));
  while (statement.Step()) continue;  // A pragma commits, and may fail, only after it has given its row.
  return text;
}

int SqliteConnection::rows_changed() const { return sqlite3_changes(database_.get()); }

bool SqliteConnection::is_in_transaction() const { return sqlite3_get_autocommit(database_.get()) == 0; }

std::string_view SqliteConnection::path() const { return sqlite3_db_filename(database_.get(), "main"); }

void SqliteConnection::ReservePageChecksums() {
  int bytes = kPageChecksumBytes;
  sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_RESERVE_BYTES, &bytes);
}

void SqliteConnection::UseWriteAheadLog(size_t log_bytes) {
  checkpoint_pages_ = static_cast<int>(log_bytes / kSqlitePageBytes);
  if (QueryText("PRAGMA journal_mode = WAL") != "wal") {
    Throw(MakeError(sqlstate::kIo, "{} cannot have a write-ahead log", path())
              .WithHint("put the data folder on a local disk"));
  }
  // Debian's default is to zero freed pages, which writes each once more.
  Execute(fmt::format("PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = {}",
                      kLogsKept * log_bytes));
  // Leaves the emptied -wal and -shm files on closing: a reader that may not write to the folder cannot make them.
  int keep = 1;
  sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
  sqlite3_wal_hook(database_.get(), AfterCommit, this);
}

void SqliteConnection::SyncLog() {
  sqlite3_file* log = nullptr;
  sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
  if (log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
    ThrowIoFault(path(), "cannot sync its log: " + std::generic_category().message(errno));
}

void SqliteConnection::FailOnRollback(WriteLatch& latch) {
  const auto fail = [](void* argument) {
    std::ignore = static_cast<WriteLatch*>(argument)->Run(
        [] { Throw(sqlstate::kIo, "an earlier fault of the store has ended its transaction"); });
  };
  sqlite3_rollback_hook(database_.get(), fail, &latch);
}

bool SqliteConnection::EmptyLog() {
  sqlite3_busy_timeout(database_.get(), kWaitForReadersMs);
  const bool emptied = QueryText("PRAGMA wal_checkpoint(TRUNCATE)") == "0";
  sqlite3_busy_timeout(database_.get(), kBusyTimeoutMs);
  return emptied;
}

// Before 3.51.3, a checkpoint on any other connection than the writer's can corrupt the file.
int SqliteConnection::AfterCommit(void* self, sqlite3* database, const char* name, int log_pages) {
  int& wait_at = static_cast<SqliteConnection*>(self)->log_pages_to_wait_at_;
  if (log_pages < kWaitForReadersPages) wait_at = kWaitForReadersPages;
  if (log_pages < static_cast<SqliteConnection*>(self)->checkpoint_pages_) return SQLITE_OK;
  const bool wait = log_pages >= wait_at;
  if (wait) wait_at = log_pages + kWaitForReadersPages;
  sqlite3_busy_timeout(database, kWaitForReadersMs);
  const int code = sqlite3_wal_checkpoint_v2(
      database, name, wait ? SQLITE_CHECKPOINT_RESTART : SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr);
  sqlite3_busy_timeout(database, kBusyTimeoutMs);
  return code == SQLITE_BUSY ? SQLITE_OK : code;
}

}  // namespace viewkeeper
