#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "views/engine/view_reader.h"
#include "views/store/open_store.h"

struct LZ4F_cctx_s;

namespace viewkeeper {

// Makes a backup of the commit that a reader sees, piece by piece. One thread at a time.
class BackupWriter {
 public:
  // `kind` is what a restore makes unless it is told otherwise.
  BackupWriter(ViewReader reader, StoreKind kind);

  // Appends the next piece. Requires: !is_done().
  Status Next(std::string& out);
  bool is_done() const { return is_done_; }

 private:
  struct Free {
    void operator()(LZ4F_cctx_s* context) const;
  };

  void ReadEntries();

  ViewReader reader_;
  std::unique_ptr<LZ4F_cctx_s, Free> compressor_;
  std::string content_;  // Not yet compressed.
  KeyRange unread_;
  uint64_t entries_ = 0;
  bool has_begun_ = false;
  bool is_done_ = false;
};

// Writes kBackupFileName into a folder, which is made if need be, and returns its size. A crash leaves all of the file
// or none. Refuses a folder that holds a backup already.
Result<uint64_t> WriteBackupFolder(BackupWriter& writer, const std::string& folder);

}  // namespace viewkeeper
