#include "views/store/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "views/base/error.h"

namespace viewkeeper {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void ThrowFault(std::string_view action, const std::string& path, int code) {
  Throw(MakeError(sqlstate::kIo, "cannot {} {}: {}", action, path, std::generic_category().message(code))
            .WithHint("check that --data names a folder on a local disk that this user may use"));
}

}  // namespace

AdvisoryLock::AdvisoryLock(std::string path, Access access)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_CLOEXEC | (access == Access::kCreate ? O_RDWR | O_CREAT : O_RDONLY), 0644)) {
  if (descriptor_ < 0) ThrowFault("open", path_, errno);
}

AdvisoryLock::AdvisoryLock(AdvisoryLock&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

AdvisoryLock::~AdvisoryLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool AdvisoryLock::TryLockExclusive() { return Apply(LOCK_EX | LOCK_NB); }
void AdvisoryLock::WaitForShared() { Apply(LOCK_SH); }
void AdvisoryLock::Unlock() { Apply(LOCK_UN); }

bool AdvisoryLock::Apply(int operation) {
  while (flock(descriptor_, operation) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (errno != EINTR) ThrowFault("lock", path_, errno);
  }
  return true;
}

void SyncFolder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) ThrowFault("open", folder, errno);
  const int code = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (code != 0) ThrowFault("sync", folder, code);
}

void CreateFolder(const std::string& folder) {
  std::error_code fault;
  if (fs::is_directory(folder, fault)) return;
  const fs::path path(folder);
  const std::string parent = path.has_parent_path() ? path.parent_path().string() : ".";
  if (parent != folder) CreateFolder(parent);
  fs::create_directory(path, fault);
  if (fault) ThrowFault("create the folder", folder, fault.value());
  SyncFolder(parent);
}

uint64_t SizeOfFiles(const std::string& folder) {
  uint64_t total = 0;
  std::error_code listing;
  for (fs::directory_iterator entry(folder, listing), end; !listing && entry != end; entry.increment(listing)) {
    std::error_code vanished;
    const uint64_t size = entry->file_size(vanished);
    if (!vanished) total += size;
  }
  return total;
}

}  // namespace viewkeeper
