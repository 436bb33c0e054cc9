#pragma once

#include <absl/functional/function_ref.h>

#include "service/http/route.h"

namespace viewkeeper {

// One that answers 404 if no other fits.
const Route& FindRoute(std::string_view target);

HttpResponse Answer(const Route& route, const Site& site, const HttpRequest& request);

HttpResponse NothingAtPath();
HttpResponse Alive();
HttpResponse Readiness(const std::optional<Error>& why_not, const HttpRequest& request);

// Turns what `handler` throws into an ErrorResponse.
HttpResponse Guarded(absl::FunctionRef<HttpResponse()> handler);

}  // namespace viewkeeper
