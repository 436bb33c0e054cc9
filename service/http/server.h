#pragma once

#include <memory>
#include <optional>
#include <string>

#include "service/access/access.h"
#include "service/access/listener.h"
#include "service/http/conversation.h"

namespace viewkeeper {

// A read-only HTTP/1.1 server with threads of its own, which answers by Routes().
class HttpServer {
 public:
  // An `address` that is not HOST:PORT, or that needs a token, has sqlstate::kBadParameter.
  static Result<std::unique_ptr<HttpServer>> Listen(const std::string& address, const Access& access);
  ~HttpServer();  // Closes every connection, and waits for the handlers that are running.

  // What `site` refers to must outlive the server.
  void Start(const Site& site);
  void Start(const Gateway& gateway);  // So must this.

  std::string url() const;

 private:
  HttpServer(std::unique_ptr<Listener> listener, std::string_view address, Access access);

  void Open(const Site* site, const Gateway* gateway);

  const std::unique_ptr<Listener> listener_;
  const std::string host_;  // As given, in lower case.
  const Access access_;
  std::optional<Site> site_;
  std::optional<Venue> venue_;
  // Last, since jobs refer to all the rest.
  std::optional<Workers> workers_;
  std::optional<Workers> peer_workers_;
};

}  // namespace viewkeeper
