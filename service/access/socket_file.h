#pragma once

#include <string>

namespace viewkeeper {

// The right to a Unix socket's name. A socket that a killed process left there is removed, and so is ours at the end.
class SocketFile {
 public:
  // Throws a Failure if a running program has the name, or something else than a socket does.
  explicit SocketFile(std::string path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  // Any local user may connect, as on loopback. The folder's permissions narrow that. Requires: it has been bound.
  void OpenToAll() const;

 private:
  std::string path_;
};

}  // namespace viewkeeper
