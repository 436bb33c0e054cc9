#pragma once

#include <string_view>

#include "service/http/message.h"

namespace viewkeeper {

// Answers in place of one Site, where a server stands for several stores. Called on the network threads.
class Gateway {
 public:
  virtual ~Gateway() = default;

  // As Route::kOpen.
  virtual bool IsOpen(std::string_view target) const = 0;
  // Leaves whatever takes long, and any stream, to the response's `resume`. May throw as a route's handler does.
  virtual HttpResponse Answer(const HttpRequest& request) const = 0;
};

}  // namespace viewkeeper
