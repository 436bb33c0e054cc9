#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "views/store/write_latch.h"

struct sqlite3;
struct sqlite3_stmt;

namespace viewkeeper {

// Larger pages speed up long commits, and slow down short or scattered ones.
inline constexpr int kSqlitePageBytes = 8192;

// A prepared statement. It must not outlive its connection. Faults throw a Failure.
class SqliteStatement {
 public:
  SqliteStatement() = default;

  // Parameters count from 1. Bytes are not copied: they must last until the statement is reset.
  void BindNull(int parameter);
  void BindInteger(int parameter, int64_t number);
  void BindReal(int parameter, double number);
  void BindText(int parameter, std::string_view text);
  void BindBlob(int parameter, std::string_view bytes);

  // Moves to the next row. At the end, or on a fault, resets the statement.
  bool Step();
  void Reset();
  // For a statement that returns no rows.
  void Run() { Step(); }

  // Columns count from 0. Bytes are valid until the next step or reset.
  int64_t Integer(int column) const;
  std::string_view Bytes(int column) const;

 private:
  friend class SqliteConnection;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };

  void Check(int code) const;

  std::unique_ptr<sqlite3_stmt, Finalize> statement_;
};

// One thread at a time. Closing rolls back an open transaction. Faults throw a Failure.
class SqliteConnection {
 public:
  enum class Access : uint8_t { kWrite, kRead };

  SqliteConnection(const std::string& path, Access access, size_t cache_bytes);

  SqliteStatement Prepare(const std::string& sql);
  void Execute(const std::string& sql);
  // The first column of the first row, or "" if there is no row.
  std::string QueryText(const std::string& sql);
  int rows_changed() const;
  bool is_in_transaction() const;
  std::string_view path() const;

  // Gives each page a checksum. Requires: none has been written.
  void ReservePageChecksums();
  // Switches to WAL mode with synced commits, and makes this connection the one that checkpoints, when the log has
  // grown to `log_bytes`.
  void UseWriteAheadLog(size_t log_bytes);
  // Requires: a transaction is open.
  void SyncLog();
  // A fault, even in a read, can make SQLite roll back and then commit each later statement by itself.
  void FailOnRollback(WriteLatch& latch);
  // Checkpoints and empties the log, unless a reader is still using it. Requires: no transaction is open.
  bool EmptyLog();

 private:
  struct Close {
    void operator()(sqlite3* database) const;
  };

  static int AfterCommit(void* self, sqlite3* database, const char* name, int log_pages);

  std::unique_ptr<sqlite3, Close> database_;
  int checkpoint_pages_ = 0;
  int log_pages_to_wait_at_;
};

}  // namespace viewkeeper
