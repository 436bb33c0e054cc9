#pragma once

#include <atomic>

#include "service/cli/common_settings.h"

namespace viewkeeper {

// For `run`: where a new replica starts from, and whether it gives backups to others.
SettingList ReplicaSettings();

// The backups and peers that --restore-from names.
std::vector<std::string> RestoreSourcesOf(const Settings& settings);
std::string PeerCaFileOf(const Settings& settings);

// Makes the data folder from the first source that gives a whole backup, and says whether one did before `stop` was
// set. Throws a Failure.
bool RestoreFromFirst(const std::vector<std::string>& sources, const Settings& settings, const std::atomic<bool>& stop);

// Does nothing if no backup is named, or the data folder holds a store. Returns early once `stop` is set.
// Throws a Failure if no source gives a whole backup.
void RestoreIfEmpty(const Settings& settings, const std::atomic<bool>& stop);

// Site::backup_kind.
std::optional<StoreKind> BackupKindOf(const Settings& settings);

}  // namespace viewkeeper
