#include "views/store/staged_store.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "views/base/crash_point.h"
#include "views/store/data_folder.h"
#include "views/store/format_file.h"
#include "views/store/rocksdb/rocksdb_store.h"
#include "views/store/sqlite/sqlite_store.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

void Check(const std::error_code& fault, std::string_view action, const fs::path& path) {
  if (fault) Throw(sqlstate::kIo, "cannot {} {}: {}", action, path.string(), fault.message());
}

std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code fault;
  for (fs::directory_iterator entry(folder, fault), end; !fault && entry != end; entry.increment(fault)) {
    if (std::string name = entry->path().filename(); !IsPassedOver(name)) names.push_back(std::move(name));
  }
  Check(fault, "read", folder);
  return names;
}

// SQLite's log and its index, which are moved in ahead of the database.
bool IsCompanion(std::string_view name) { return name.starts_with(fmt::format("{}-", kSqliteFileName)); }

void RequireVacant(const std::string& folder) {
  if (FindStore(folder).OrThrow()) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder {} holds a store already", folder)
              .WithHint("give --data a new folder, or move this store away first"));
  }
  const std::vector<std::string> names = NamesIn(folder);
  const bool was_begun = std::ranges::count(names, kRestoreFolderName) > 0;
  for (const std::string& name : names) {
    if (name == kRestoreFolderName || (was_begun && IsCompanion(name))) continue;
    Throw(MakeError(sqlstate::kWrongState, "the data folder {} holds other files, such as {}", folder, name)
              .WithHint("give --data an empty or new folder"));
  }
}

AdvisoryLock LockVacant(const std::string& folder) {
  CreateFolder(folder);
  RequireVacant(folder);  // Before the lock file is made, so that a stranger's folder is left as it was.
  AdvisoryLock lock = LockDataFolder(folder);
  RequireVacant(folder);  // Another process may have come and gone.
  return lock;
}

void Remove(const fs::path& path) {
  std::error_code fault;
  fs::remove_all(path, fault);
  Check(fault, "remove", path);
}

}  // namespace

StagedStore::StagedStore(const std::string& folder)
    : folder_(folder), stage_(fs::path(folder) / kRestoreFolderName), lock_(LockVacant(folder)) {
  Discard();
}

StagedStore::~StagedStore() {
  store_.reset();
  // What cannot be removed now is refused as a store, and cleared away by the next attempt.
  if (!is_installed_) std::ignore = Catch([&] { Discard(); });
}

Store& StagedStore::Open(StoreKind kind, const MemoryBudget& budget) {
  main_name_ = kind == StoreKind::kRocksDb ? kRocksDbFolderName : kSqliteFileName;
  store_ = OpenStore(kind, stage_, budget).OrThrow();
  return *store_;
}

void StagedStore::Install() {
  store_.reset();
  const auto move_in = [&](std::string_view name) {
    std::error_code fault;
    fs::rename(fs::path(stage_) / name, fs::path(folder_) / name, fault);
    Check(fault, "move the store into", folder_);
  };
  for (const std::string& name : NamesIn(stage_)) {
    if (name != main_name_) move_in(name);
  }
  WriteFormatFile(folder_);
  SyncFolder(folder_);
  CrashPoint("restore.before_install");
  move_in(main_name_);
  is_installed_ = true;
  SyncFolder(folder_);
  CrashPoint("restore.after_install");
  Remove(stage_);
}

void StagedStore::Discard() {
  for (const std::string& name : NamesIn(folder_)) {
    if (IsCompanion(name)) Remove(fs::path(folder_) / name);
  }
  Remove(stage_);
}

}  // namespace viewkeeper
