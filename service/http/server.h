#pragma once

#include <functional>
#include <memory>
#include <string>

#include "service/http/message.h"
#include "views/base/error.h"

namespace viewkeeper {

// A read-only HTTP/1.1 server with threads of its own. On a loopback address it answers only requests that are
// addressed to one, so that a web page cannot reach it by pointing its own host name there.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // An `address` that is not HOST:PORT has sqlstate::kBadParameter.
  static Result<std::unique_ptr<HttpServer>> Listen(const std::string& address);
  ~HttpServer();  // Waits for the handlers that are running, and closes every connection.

  // `handler` is called on several threads at once.
  void Start(Handler handler);

  const std::string& url() const;

 private:
  class Impl;
  explicit HttpServer(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace viewkeeper
