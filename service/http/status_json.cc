#include "service/http/status_json.h"

#include <algorithm>
#include <cmath>

#include "service/http/json_writer.h"

namespace viewkeeper {
namespace {

void WriteView(const ViewInfo& view, const StoreStatus& status, JsonWriter& json) {
  json.Open('{').Key("name").String(view.name);
  if (const auto counts = std::ranges::find(status.views, view.name, &ViewStatus::name); counts != status.views.end()) {
    json.Key("rows").Scalar(counts->rows).Key("errors").Scalar(counts->errors);
  }
  json.Key("columns").Open('[');
  for (const Field& column : view.columns) {
    json.Open('{').Key("name").String(column.name).Key("type").String(column.type.Name()).Close('}');
  }
  json.Close(']').Key("key");
  if (view.key) {
    json.Open('[');
    for (const uint32_t column : *view.key) json.String(view.columns[column].name);
    json.Close(']');
  } else {
    json.Null();
  }
  json.Key("indexes").Open('[');
  for (const ViewIndex& index : view.indexes) {
    json.Open('[');
    for (const auto& [column, order] : index.columns) {
      const std::string_view nulls = order.nulls_first ? ".nullsfirst" : ".nullslast";
      json.String(fmt::format("{}{}{}", view.columns[column].name, order.descending ? ".desc" : "",
                              order.nulls_first == order.descending ? "" : nulls));
    }
    json.Close(']');
  }
  json.Close(']').Close('}');
}

}  // namespace

std::string StatusJson(std::span<const ViewInfo> views, const StoreStatus& status, const Monitor& monitor) {
  std::string text;
  JsonWriter json(text);
  const std::optional<Error> not_ready = monitor.WhyNotReady(status);
  json.Open('{').Key("ready").Scalar(!not_ready).Key("not_ready").Fault(not_ready);
  json.Key("stopped").Fault(monitor.stop_cause()).Key("kafka_outage").Fault(monitor.kafka_outage());
  const std::optional<double> lag = FreshnessLagSeconds(status);
  json.Key("freshness_lag_seconds");
  lag ? json.Scalar(std::round(*lag * 1000) / 1000) : json.Null();
  json.Key("views").Open('[');
  for (const ViewInfo& view : views) WriteView(view, status, json);
  json.Close(']').Key("partitions").Open('[');
  for (const auto& [range, records] : monitor.OffsetLags(status)) {
    json.Open('{').Key("topic").String(range.topic).Key("partition").Scalar(range.partition);
    json.Key("end_offset").Scalar(range.end).Key("offset_lag").Scalar(records).Close('}');
  }
  json.Close(']').Close('}');
  text.push_back('\n');
  return text;
}

}  // namespace viewkeeper
