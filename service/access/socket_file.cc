#include "service/access/socket_file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "views/base/error.h"

namespace viewkeeper {
namespace {

bool IsAbandoned(const sockaddr_un& address) {
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool is_refused =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 && errno == ECONNREFUSED;
  close(probe);
  return is_refused;
}

}  // namespace

SocketFile::SocketFile(std::string path) : path_(std::move(path)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path_.size() >= sizeof address.sun_path) {
    Throw(MakeError(sqlstate::kBadParameter, "the socket's name {} is longer than {} bytes", path_,
                    sizeof address.sun_path - 1)
              .WithHint("choose a folder with a shorter name"));
  }
  path_.copy(address.sun_path, path_.size());
  std::error_code absent;
  const std::filesystem::file_status found = std::filesystem::symlink_status(path_, absent);
  if (!std::filesystem::exists(found)) return;
  if (!std::filesystem::is_socket(found) || !IsAbandoned(address)) {
    Throw(MakeError(sqlstate::kIo, "cannot listen on {}: another program uses that name", path_)
              .WithHint("choose another folder or port"));
  }
  unlink(path_.c_str());
}

SocketFile::~SocketFile() { unlink(path_.c_str()); }

void SocketFile::OpenToAll() const { chmod(path_.c_str(), ACCESSPERMS); }

}  // namespace viewkeeper
