#pragma once

#include <memory>
#include <string>

#include "views/store/files.h"
#include "views/store/open_store.h"

namespace viewkeeper {

// A new store that is filled out of sight, so that its data folder holds either all of it or no store at all.
// Faults throw a Failure.
class StagedStore {
 public:
  // Locks the folder, and clears away what an earlier attempt left. Refuses one that holds a store or other files.
  explicit StagedStore(const std::string& folder);
  ~StagedStore();  // Removes a store that was not installed.

  // Called once. The store lasts until Install().
  Store& Open(StoreKind kind, const MemoryBudget& budget);
  // Makes what was committed the data folder's store.
  void Install();

 private:
  void Discard();

  const std::string folder_;
  const std::string stage_;
  const AdvisoryLock lock_;
  std::unique_ptr<Store> store_;
  std::string_view main_name_;  // The entry by which a folder is known to hold a store.
  bool is_installed_ = false;
};

}  // namespace viewkeeper
