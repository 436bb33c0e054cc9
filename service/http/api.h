#pragma once

#include "service/http/message.h"
#include "service/metrics/monitor.h"
#include "views/engine/engine.h"

namespace viewkeeper {

// Routes a request and answers it from one commit. Safe to call from any thread.
HttpResponse Answer(const HttpRequest& request, const Engine& engine, const Monitor& monitor);

}  // namespace viewkeeper
