#include "service/http/rows.h"

#include "service/http/row_query.h"
#include "service/http/target.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

constexpr std::string_view kNoData = "02000";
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

}  // namespace

HttpResponse Rows(const Call& call) {
  ViewReader reader = call.Read();
  return ListRows(reader, call.View(reader), call.target);
}

HttpResponse Row(const Call& call) {
  ViewReader reader = call.Read();
  return GetRow(reader, call.View(reader), call.target);
}

}  // namespace viewkeeper
