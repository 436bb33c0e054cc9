#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "views/store/sqlite/entry_table.h"

namespace viewkeeper {

// Read connections, each in a transaction that shows the last commit. Safe on any thread. Faults throw a Failure.
//
// Beginning and ending a transaction take system calls, so one serves reader after reader until the next commit.
class SqliteReaderPool {
 public:
  class Reader {
   public:
    explicit Reader(const std::string& path);
    EntryTable& entries() { return entries_; }

   private:
    friend class SqliteReaderPool;

    // False if the connection is of no more use.
    bool EndTransaction();

    SqliteConnection connection_;
    EntryTable entries_;
    SqliteStatement begin_ = connection_.Prepare("BEGIN");
    SqliteStatement first_read_ = connection_.Prepare("SELECT 1 FROM sqlite_master WHERE rowid = 0");
    SqliteStatement end_ = connection_.Prepare("COMMIT");
    uint64_t taken_in_ = 0;  // A period of the pool.
  };

  explicit SqliteReaderPool(std::string path) : path_(std::move(path)) {}

  std::unique_ptr<Reader> Take();
  // Requires: it has no cursor left.
  void GiveBack(std::unique_ptr<Reader> reader);

  // Runs `commit` with no idle reader in a transaction, which would be outdated and keep the log from starting over.
  // Requires: every commit to the file is made so, unless no reader is taken twice.
  void AroundCommit(absl::FunctionRef<void()> commit);

 private:
  const std::string path_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Reader>> idle_;
  uint64_t period_ = 0;  // Odd during a commit, and after one that failed.
};

}  // namespace viewkeeper
