#include "service/http/status_routes.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "service/http/json_writer.h"
#include "service/http/status_json.h"
#include "service/page/page_files.h"
#include "service/page/plan_graph.h"

namespace viewkeeper {
namespace {

constexpr size_t kErrorsShownMax = 20;

// Trusted Types make the browser refuse to turn any string into markup.
constexpr std::string_view kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view ContentTypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

void WriteNode(const PlanNode& node, JsonWriter& json) {
  json.Open('{').Key("kind").String(node.kind).Key("name").String(node.name).Key("detail").String(node.detail);
  json.Key("steps").String(node.steps).Key("inputs").Open('[');
  for (const PlanNode& input : node.inputs) WriteNode(input, json);
  json.Close(']').Close('}');
}

}  // namespace

HttpResponse Page(const ApiCall& call) {
  const std::string name = call.target.path == "/" ? "index.html" : call.target.segments.back().text;
  const std::span<const PageFile> files = PageFiles();
  const auto file = std::ranges::find(files, name, &PageFile::name);
  if (file == files.end()) {
    return ErrorResponse(404, MakeError("58P01", "the status page has no such file").WithHint("the page is at /"));
  }
  return {.content_type = ContentTypeOf(name),
          .body = std::string(file->text),
          .headers = {{"Content-Security-Policy", std::string(kPagePolicy)}, {"Referrer-Policy", "no-referrer"}}};
}

HttpResponse Samples(const ApiCall& call) {
  size_t count = Monitor::kSamplesMax;
  for (const Target::Parameter& parameter : call.target.parameters) {
    if (parameter.name == "limit" && absl::SimpleAtoi(parameter.value, &count)) continue;
    Throw(MakeError(sqlstate::kBadParameter, "cannot read the parameter {}", parameter.name)
              .WithHint("limit=N gives the latest N samples"));
  }
  return {.body = SamplesJson(call.site.monitor, count)};
}

HttpResponse ViewPlanGraph(const ApiCall& call) {
  HttpResponse response;
  JsonWriter json(response.body);
  const ViewReader reader = call.Read();
  WriteNode(PlanGraph(call.site.engine.SchemaOf(reader), reader.views()[call.View(reader)].name), json);
  response.body.push_back('\n');
  return response;
}

HttpResponse ViewErrors(const ApiCall& call) {
  ViewReader reader = call.Read();
  const Result<std::vector<Error>> errors = reader.Errors(call.View(reader), kErrorsShownMax);
  if (!errors.ok()) return ErrorResponse(500, errors.error());
  HttpResponse response;
  JsonWriter json(response.body);
  json.Open('[');
  for (const Error& error : *errors) json.Fault(error);
  json.Close(']');
  response.body.push_back('\n');
  return response;
}

}  // namespace viewkeeper
