#pragma once

#include <atomic>

#include "service/cli/common_settings.h"

namespace viewkeeper {

// For `run`: where a new replica starts from, and whether it gives backups to others.
SettingList ReplicaSettings();

// Does nothing if no backup is named, or the data folder holds a store. Returns early once `stop` is set.
// Throws a Failure if no source gives a whole backup.
void RestoreIfEmpty(const Settings& settings, const std::atomic<bool>& stop);

// Site::backup_kind.
std::optional<StoreKind> BackupKindOf(const Settings& settings);

}  // namespace viewkeeper
