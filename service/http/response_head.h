#pragma once

#include <string>

#include "service/http/message.h"
#include "service/http/request_reader.h"

namespace viewkeeper {

// The status line and the headers. A stream is announced as chunked, but to HTTP/1.0.
void AppendResponseHead(const HttpResponse& response, const Framing& framing, std::string& out);

}  // namespace viewkeeper
