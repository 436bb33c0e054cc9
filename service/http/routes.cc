#include "service/http/api.h"
#include "service/http/backup_route.h"
#include "service/http/changes.h"
#include "service/http/openapi.h"
#include "service/http/route.h"
#include "service/http/rows.h"
#include "service/http/skipped_routes.h"
#include "service/http/status_json.h"
#include "service/http/status_routes.h"
#include "service/metrics/scrape.h"

namespace viewkeeper {
namespace {

HttpResponse Health(const ApiCall& /*call*/) { return Alive(); }

HttpResponse Ready(const ApiCall& call) {
  return Readiness(call.site.monitor.WhyNotReady(*call.site.engine.status()), call.request);
}

HttpResponse Metrics(const ApiCall& call) {
  const Engine& engine = call.site.engine;
  return {.content_type = kMetricsContentType,
          .body = call.site.monitor.RenderMetrics(*engine.status(), engine.SizeOnDisk())};
}

HttpResponse Views(const ApiCall& call) {
  return {.body = StatusJson(call.Read().views(), *call.site.engine.status(), call.site.monitor)};
}

constexpr Route kRoutes[] = {
    {"/v1/views/*/rows/**", Row, Route::kQuick | Route::kWaits},
    {"/v1/views/*/rows", Rows, Route::kOftenQuick | Route::kWaits},
    {"/v1/views/*/changes", Changes},
    {"/v1/views/*/history/**", RowHistory, Route::kWaits},
    {"/v1/views/*/history", RowHistory, Route::kWaits},
    {"/v1/views", Views},
    {"/v1/views/", Views},
    {"/v1/views/*/plan", ViewPlanGraph},
    {"/v1/views/*/errors", ViewErrors},
    {"/v1/samples", Samples},
    {"/v1/backup", Backup},
    {"/v1/skipped", SkippedRecords},
    {"/", Page, Route::kOpen | Route::kQuick},
    {"/page/*", Page, Route::kOpen | Route::kQuick},
    {"/v1/openapi.json", OpenApi},
    {"/metrics", Metrics},
    {"/healthz", Health, Route::kOpen | Route::kQuick},
    {"/readyz", Ready, Route::kOpen | Route::kQuick},
};

}  // namespace

std::span<const Route> Routes() { return kRoutes; }

}  // namespace viewkeeper
