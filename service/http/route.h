#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "service/http/allowance.h"
#include "service/http/limits.h"
#include "service/http/message.h"
#include "service/http/target.h"
#include "service/metrics/monitor.h"
#include "views/engine/engine.h"
#include "views/store/open_store.h"

namespace viewkeeper {

struct SiteAllowances {
  Allowance long_reads{kLongReadsMax};
  Allowance page_bytes{kAllPagesBytesMax};
  Allowance backups{kBackupsMax};
};

// What handlers read from. It outlives them and their streams.
struct Site {
  const Engine& engine;
  const Monitor& monitor;
  std::optional<StoreKind> backup_kind;  // The engine's kind of store. Absent if backups are refused.
  bool asks_for_token = false;
  SiteAllowances allowances;
};

// One request, valid until its handler returns.
struct ApiCall {
  const Site& site;
  const HttpRequest& request;
  const Target& target;

  // The last commit. A fault ends the request with status 500.
  ViewReader Read() const;
  // The view that /v1/views/NAME/... names. An unknown one ends the request with status 404.
  size_t View(const ViewReader& reader) const;
};

// Ends a request with an ErrorResponse. A Failure that leaves a handler does the same with status 400, so a handler
// lets out only those that the request caused.
struct HttpFailure {
  int status = 0;
  Error error;
};

struct Route {
  enum Trait : uint8_t {
    kOpen = 1,        // Needs no token, so it shows nothing of the views.
    kQuick = 2,       // Takes microseconds, so it runs on the network thread and not on a worker.
    kWaits = 4,       // Takes after_tx.
    kOftenQuick = 8,  // So it is first run as an Attempt on the network thread.
  };

  std::string_view pattern;  // * stands for one segment, and a last ** for one or more.
  HttpResponse (*handler)(const ApiCall& call);
  uint8_t traits = 0;
};

std::span<const Route> Routes();

}  // namespace viewkeeper
