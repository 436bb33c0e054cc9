#include "service/http/api.h"

#include "service/http/row_query.h"
#include "service/http/status_json.h"
#include "service/http/target.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

constexpr size_t kPageBytesMax = size_t{16} << 20;
constexpr std::string_view kNoData = "02000";
constexpr std::string_view kUndefinedObject = "42704";
constexpr size_t kRowsPathSegments = 4;  // v1, views, NAME, rows.

// An error in the view's SQL, or in the store, is the server's; one in the request is the client's.
HttpResponse ReadFailed(const Error& error) {
  return ErrorResponse(error.sqlstate == sqlstate::kBadParameter ? 400 : 500, error);
}

HttpResponse GetRow(ViewReader& reader, size_t view, const Target& target) {
  const ViewInfo& info = reader.views()[view];
  if (!target.parameters.empty()) {
    Throw(MakeError(sqlstate::kBadParameter, "a read by key takes no parameters")
              .WithHint(fmt::format("filters go on /v1/views/{}/rows", info.name)));
  }
  Arena arena;
  const std::vector<Value> key =
      ParseKey(info, std::span(target.segments).subspan(kRowsPathSegments), reader.conventions(), arena);
  HttpResponse response;
  const Result<bool> found = reader.Get(
      view, key, [&](RowView row) { AppendJsonRow(info.columns, row, reader.conventions(), response.body); });
  if (!found.ok()) return ReadFailed(found.error());
  if (!*found) return ErrorResponse(404, MakeError(kNoData, "view {} has no row with this key", info.name));
  response.body.push_back('\n');
  return response;
}

HttpResponse ListRows(ViewReader& reader, size_t view, const Target& target) {
  const ViewInfo& info = reader.views()[view];
  Arena arena;
  RowRequest request = ParseRowRequest(info, target.parameters, reader.conventions(), arena);
  HttpResponse response;
  uint64_t rows_shown = 0;
  bool is_cut = false;
  const auto list = [&] {
    response.body = "[";
    rows_shown = 0;
    return reader.List(view, request, [&](RowView row) {
      is_cut = response.body.size() >= kPageBytesMax;
      if (is_cut) return;
      if (rows_shown++ > 0) response.body += ",\n ";
      AppendJsonRow(info.columns, row, reader.conventions(), response.body);
    });
  };
  Result<RowPage> page = list();
  // A page of very large rows ends early. Reading only those rows again gives the place where the next begins.
  if (page.ok() && is_cut) {
    request.limit = rows_shown;
    page = list();
  }
  if (!page.ok()) return ReadFailed(page.error());
  response.body += "]\n";
  if (const std::optional<std::string>& next = page->next) {
    response.headers.emplace_back("Link", fmt::format("<{}>; rel=\"next\"", NextPageUrl(target, *next)));
  }
  return response;
}

HttpResponse AnswerAboutViews(const Target& target, const Engine& engine, const Monitor& monitor) {
  Result<ViewReader> reader = engine.Read();
  if (!reader.ok()) return ReadFailed(reader.error());
  if (target.segments.size() < kRowsPathSegments)
    return {.body = StatusJson(reader->views(), *engine.status(), monitor)};
  const Result<size_t> view = reader->FindView(target.segments[2].text);
  if (!view.ok()) return ErrorResponse(404, view.error());
  return target.segments.size() == kRowsPathSegments ? ListRows(*reader, *view, target)
                                                     : GetRow(*reader, *view, target);
}

HttpResponse Route(const Target& target, const Engine& engine, const Monitor& monitor) {
  if (target.path == "/healthz") return {.body = "{\"alive\":true}\n"};
  if (target.path == "/readyz") {
    const std::optional<Error> why = monitor.WhyNotReady(*engine.status());
    return why ? ErrorResponse(503, *why) : HttpResponse{.body = "{\"ready\":true}\n"};
  }
  if (target.path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = monitor.RenderMetrics(*engine.status(), engine.SizeOnDisk())};
  }
  const bool is_rows = target.path.starts_with("/v1/views/") && target.segments.size() >= kRowsPathSegments &&
                       target.segments[3].text == "rows";
  if (is_rows || target.path == "/v1/views" || target.path == "/v1/views/") {
    return AnswerAboutViews(target, engine, monitor);
  }
  return ErrorResponse(404, MakeError(kUndefinedObject, "there is nothing at this path")
                                .WithHint("try /v1/views, /v1/views/NAME/rows, /v1/views/NAME/rows/KEY, /metrics, "
                                          "/healthz or /readyz"));
}

}  // namespace

HttpResponse Answer(const HttpRequest& request, const Engine& engine, const Monitor& monitor) {
  Result<HttpResponse> response = Catch([&] { return Route(ParseTarget(request.target), engine, monitor); });
  return response.ok() ? std::move(*response) : ErrorResponse(400, response.error());
}

}  // namespace viewkeeper
