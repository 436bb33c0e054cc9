#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

#include "views/base/check.h"

namespace viewkeeper {

// A client of a server that the test started on 127.0.0.1.
class LoopbackSocket {
 public:
  // `address` ends in the port.
  explicit LoopbackSocket(const std::string& address) {
    const sockaddr_in server{.sin_family = AF_INET,
                             .sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1))),
                             .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 300};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    CHECK(connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0, "cannot connect");
  }
  LoopbackSocket(const LoopbackSocket&) = delete;
  LoopbackSocket& operator=(const LoopbackSocket&) = delete;
  ~LoopbackSocket() { close(socket_); }

  void Send(std::string_view bytes) const {
    CHECK(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes), "cannot send");
  }

  char ReadByte() const {
    char byte = 0;
    CHECK(recv(socket_, &byte, 1, 0) == 1, "the server has fallen silent");
    return byte;
  }

  std::string ReadToEnd() const {
    std::string bytes;
    std::array<char, 4096> piece{};
    for (ssize_t size = 1; size != 0; bytes.append(piece.data(), size)) {
      size = recv(socket_, piece.data(), piece.size(), 0);
      CHECK(size >= 0, "the server has fallen silent");
    }
    return bytes;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

}  // namespace viewkeeper
