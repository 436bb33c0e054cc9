#include "service/http/api.h"

#include "service/http/skipped_routes.h"

namespace viewkeeper {
namespace {

bool Matches(std::string_view pattern, std::string_view path) {
  for (size_t star = 0; (star = pattern.find('*')) != std::string_view::npos;) {
    if (!path.starts_with(pattern.substr(0, star))) return false;
    if (pattern.substr(star) == "**") return true;
    path.remove_prefix(std::min(path.find('/', star), path.size()));
    pattern.remove_prefix(star + 1);
  }
  return pattern == path;
}

HttpResponse NotFound(const ApiCall& /*call*/) { return NothingAtPath(); }

constexpr Route kNotFound{"", NotFound, Route::kQuick};

}  // namespace

const Route& FindRoute(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  for (const Route& route : Routes()) {
    if (Matches(route.pattern, path)) return route;
  }
  return kNotFound;
}

HttpResponse Answer(const Route& route, const Site& site, const HttpRequest& request) {
  return Guarded([&] {
    const Target target = ParseTarget(request.target);
    const ApiCall call{site, request, target};
    return MarkedIfUnverified(call, route.handler(call));
  });
}

HttpResponse NothingAtPath() {
  return ErrorResponse(404, MakeError(sqlstate::kUndefinedObject, "there is nothing at this path")
                                .WithHint("/v1/views lists the views, and /v1/openapi.json describes the paths"));
}

HttpResponse Alive() { return {.body = "{\"alive\":true}\n"}; }

HttpResponse Readiness(const std::optional<Error>& why_not, const HttpRequest& request) {
  if (!why_not) return {.body = "{\"ready\":true}\n"};
  if (request.is_authorized) return ErrorResponse(503, *why_not);
  // The reason may quote a record.
  return ErrorResponse(503, MakeError(sqlstate::kWrongState, "not ready").WithHint("send the token to be told why"));
}

HttpResponse Guarded(absl::FunctionRef<HttpResponse()> handler) {
  try {
    return handler();
  } catch (const Failure& failure) {
    return ErrorResponse(400, failure.error());
  } catch (const HttpFailure& failure) {
    return ErrorResponse(failure.status, failure.error);
  }
}

}  // namespace viewkeeper
