#include "service/http/response_head.h"

#include <boost/beast/http/status.hpp>

#include "views/value/text.h"

namespace viewkeeper {

void AppendResponseHead(const HttpResponse& response, const Framing& framing, std::string& out) {
  namespace http = boost::beast::http;
  const auto append = [&](std::string_view name, std::string_view value) {
    out.append(name).append(": ").append(value).append("\r\n");
  };
  AppendInteger(response.status, out.append("HTTP/1.1 "));
  out.append(" ").append(http::obsolete_reason(static_cast<http::status>(response.status))).append("\r\n");
  if (response.status != 304) append("Content-Type", response.content_type);
  if (response.status != 304 && !response.stream) append("Content-Length", std::to_string(response.body.size()));
  if (response.stream && !framing.is_http_1_0) append("Transfer-Encoding", "chunked");
  if (!framing.keeps_alive || framing.is_http_1_0) append("Connection", framing.keeps_alive ? "keep-alive" : "close");
  if (response.status == 401) append("WWW-Authenticate", "Bearer");
  if (response.status == 405) append("Allow", "GET, HEAD");
  bool has_tag = false;
  for (const auto& [name, value] : response.headers) {
    append(name, value);
    has_tag |= name == "ETag";
  }
  // A client may keep what has a tag, but must ask again before each use.
  append("Cache-Control", has_tag ? "private, no-cache" : "no-store");
  out.append("X-Content-Type-Options: nosniff\r\n\r\n");
}

}  // namespace viewkeeper
