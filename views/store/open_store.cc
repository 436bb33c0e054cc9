#include "views/store/open_store.h"

#include <filesystem>
#include <optional>

#include "views/store/data_folder.h"
#include "views/store/format_file.h"
#include "views/store/rocksdb/rocksdb_store.h"
#include "views/store/sqlite/sqlite_store.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

std::string_view FlagOf(StoreKind kind) { return kind == StoreKind::kRocksDb ? "rocksdb" : "sqlite"; }

struct Contents {
  std::optional<StoreKind> store;
  bool is_restoring = false;
  std::string other_file;  // Any one. Empty if there is none.
};

Contents Inspect(const std::string& folder) {
  CheckFormatFile(folder);
  Contents contents;
  std::error_code fault;
  for (fs::directory_iterator entry(folder, fault), end; !fault && entry != end; entry.increment(fault)) {
    const std::string name = entry->path().filename();
    if (name == kSqliteFileName) {
      contents.store = StoreKind::kSqlite;
    } else if (name == kRocksDbFolderName && IsRocksDbStore(folder)) {
      contents.store = StoreKind::kRocksDb;
    } else if (name == kRestoreFolderName) {
      contents.is_restoring = true;
    } else if (!IsPassedOver(name)) {
      contents.other_file = name;
    }
  }
  if (fault) {
    Throw(MakeError(sqlstate::kIo, "cannot read the data folder {}: {}", folder, fault.message())
              .WithHint("check the path given to --data"));
  }
  return contents;
}

void CheckContents(StoreKind kind, const std::string& folder) {
  const Contents contents = Inspect(folder);
  if (contents.store && contents.store != kind) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder {} holds a {} store, not a {} store", folder,
                    FlagOf(*contents.store), FlagOf(kind))
              .WithHint(fmt::format("pass --store {}, or give --data another folder", FlagOf(*contents.store))));
  }
  if (!contents.store && contents.is_restoring) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder {} holds a restore that has not finished", folder)
              .WithHint("run `viewkeeper restore` again, or empty the folder"));
  }
  if (!contents.store && !contents.other_file.empty()) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder {} holds no store but other files, such as {}", folder,
                    contents.other_file)
              .WithHint("give --data an empty or new folder"));
  }
}

}  // namespace

Result<std::unique_ptr<Store>> OpenStore(StoreKind kind, const std::string& folder, const MemoryBudget& budget) {
  return Catch([&] {
    CreateFolder(folder);
    CheckContents(kind, folder);  // Before the lock file is made, so that a stranger's folder is left as it was.
    AdvisoryLock lock = LockDataFolder(folder);
    CheckContents(kind, folder);  // Another process may have come and gone.
    WriteFormatFile(folder);
    return kind == StoreKind::kRocksDb ? OpenRocksDbStore(folder, std::move(lock), budget)
                                       : OpenSqliteStore(folder, std::move(lock), budget);
  });
}

Result<std::optional<StoreKind>> FindStore(const std::string& folder) {
  std::error_code unused;  // Inspect() meets the same fault.
  const bool is_absent = fs::status(folder, unused).type() == fs::file_type::not_found;
  return Catch([&] { return is_absent ? std::nullopt : Inspect(folder).store; });
}

Result<std::unique_ptr<StoreReader>> OpenStoreForReading(const std::string& folder) {
  return Catch([&] {
    const std::optional<StoreKind> kind = Inspect(folder).store;
    if (!kind) {
      Throw(MakeError(sqlstate::kWrongState, "the data folder {} holds no store", folder)
                .WithHint("give --data the folder that `run` or `replay` wrote"));
    }
    return kind == StoreKind::kRocksDb ? OpenRocksDbReader(folder) : OpenSqliteReader(folder);
  });
}

}  // namespace viewkeeper
