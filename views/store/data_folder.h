#pragma once

#include <string>
#include <string_view>

#include "views/store/files.h"

// What a data folder holds beside its store.
namespace viewkeeper {

// A store is put together in this subfolder, and moved out of it when it is whole.
inline constexpr std::string_view kRestoreFolderName = "unfinished-restore";

// Whether a folder with an entry of this name still counts as empty.
bool IsPassedOver(std::string_view name);

// Throws a Failure if another process has the folder.
AdvisoryLock LockDataFolder(const std::string& folder);

}  // namespace viewkeeper
