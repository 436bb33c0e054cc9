#include "service/http/api.h"

#include "service/http/route.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kUndefinedObject = "42704";

bool Matches(std::string_view pattern, std::string_view path) {
  for (size_t star = 0; (star = pattern.find('*')) != std::string_view::npos;) {
    if (!path.starts_with(pattern.substr(0, star))) return false;
    if (pattern.substr(star) == "**") return true;
    path.remove_prefix(std::min(path.find('/', star), path.size()));
    pattern.remove_prefix(star + 1);
  }
  return pattern == path;
}

}  // namespace

HttpResponse Answer(const HttpRequest& request, const Engine& engine, const Monitor& monitor) {
  try {
    const Target target = ParseTarget(request.target);
    for (const Route& route : Routes()) {
      if (Matches(route.pattern, target.path)) return route.handler({{engine, monitor}, request, target});
    }
    return ErrorResponse(404, MakeError(kUndefinedObject, "there is nothing at this path")
                                  .WithHint("try /v1/views, /v1/views/NAME/rows, /v1/views/NAME/rows/KEY, /metrics, "
                                            "/healthz or /readyz"));
  } catch (const Failure& failure) {
    return ErrorResponse(400, failure.error());
  } catch (const HttpFailure& failure) {
    return ErrorResponse(failure.status, failure.error);
  }
}

}  // namespace viewkeeper
