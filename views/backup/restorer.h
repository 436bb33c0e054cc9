#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "views/backup/backup_reader.h"
#include "views/engine/store_status.h"
#include "views/store/staged_store.h"

namespace viewkeeper {

// Makes a data folder from a backup. The folder holds no store until Finish() has checked every byte.
// Faults throw a Failure.
class Restorer {
 public:
  // Refuses a folder that is not empty. Without a `kind`, the store is of the original's kind.
  Restorer(const std::string& folder, std::optional<StoreKind> kind, const MemoryBudget& budget);

  void Read(std::string_view bytes) { reader_.Read(bytes); }
  StoreStatus Finish();

 private:
  void Put(std::string_view key, std::string_view value);

  StagedStore stage_;
  BackupReader reader_;
  Store* store_ = nullptr;
  const size_t commit_bytes_;
  size_t uncommitted_bytes_ = 0;
};

}  // namespace viewkeeper
