#include "views/store/data_folder.h"

#include "views/base/error.h"
#include "views/store/format_file.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kLockName = "LOCK";

}  // namespace

bool IsPassedOver(std::string_view name) {
  return name == kLockName || name == kFormatFileName || name == "lost+found" || name.starts_with('.');
}

AdvisoryLock LockDataFolder(const std::string& folder) {
  AdvisoryLock lock(fmt::format("{}/{}", folder, kLockName), AdvisoryLock::Access::kCreate);
  if (!lock.TryLockExclusive()) {
    Throw(MakeError(sqlstate::kWrongState, "the data folder {} is locked by another process", folder)
              .WithHint("stop the viewkeeper that uses it, or give --data another folder"));
  }
  return lock;
}

}  // namespace viewkeeper
