#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "service/http/message.h"

namespace viewkeeper {

// What a request says about the form of its response.
struct Framing {
  bool is_http_1_0 = false;
  bool keeps_alive = false;
  bool is_head = false;
};

// Cuts one connection's input into requests.
class RequestReader {
 public:
  RequestReader();
  ~RequestReader();

  // Takes what it can from the front of `input`, and says whether `request` is now whole. Until then, pass the same
  // one again. Throws an HttpFailure on anything but a GET or HEAD with no body, after which the input is of no use.
  bool Read(std::string_view& input, HttpRequest& request, Framing& framing);

 private:
  class Parser;
  std::unique_ptr<std::optional<Parser>> parser_;
  size_t head_bytes_ = 0;
};

}  // namespace viewkeeper
