#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "views/base/error.h"

namespace viewkeeper {

// A GET or a HEAD. The server refuses other methods.
struct HttpRequest {
  std::string_view target;  // The path and query, as sent.
};

struct HttpResponse {
  int status = 200;
  std::string_view content_type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

HttpResponse ErrorResponse(int status, const Error& error);

}  // namespace viewkeeper
