#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/error.h"

namespace viewkeeper {

struct HttpGet {
  std::string url;                   // http or https. It may hold a user and a password.
  std::vector<std::string> headers;  // "Name: value".
  std::string ca_file;               // Trusted in place of the system's authorities, unless it is empty.
  std::string cert_file;             // The client's own certificate and key, as PEM. Empty if it has none.
  std::string key_file;
  std::chrono::seconds patience{30};        // For connecting, and for each silence afterwards.
  const std::atomic<bool>* stop = nullptr;  // Looked at about once a second.
  std::vector<std::string> wanted_headers;
};

struct HttpReply {
  int status = 0;
  std::string refusal;                                       // The start of the body, unless the status is 200.
  std::vector<std::pair<std::string, std::string>> headers;  // Those of the wanted ones that it has.
};

// Hands the body of a response with status 200 to `receive` as it arrives. A Failure from that ends the transfer and is
// returned. Any other error, with sqlstate::kIo, means that no whole response came, and shows nothing secret.
// Follows no redirect and uses no proxy, so credentials go only where the URL says. Safe on any thread,
// whose connections stay open for its next call.
Result<HttpReply> Fetch(const HttpGet& request, absl::FunctionRef<void(std::string_view)> receive);

bool IsHttpUrl(std::string_view text);

// The URL as messages may show it: without a user, a password or a query.
std::string ShownUrl(const std::string& url);

}  // namespace viewkeeper
