#include "service/http/status_json.h"

#include <algorithm>

#include "service/metrics/diagnosis.h"
#include "service/metrics/freshness.h"

namespace viewkeeper {
namespace {

void WriteView(const ViewInfo& view, const StoreStatus& status, JsonWriter& json) {
  json.Open('{').Key("name").String(view.name);
  if (const auto counts = std::ranges::find(status.views, view.name, &ViewStatus::name); counts != status.views.end()) {
    json.Key("rows").Scalar(counts->rows).Key("errors").Scalar(counts->errors);
    json.Key("unverified").Scalar(counts->doubt != 0);
  }
  WriteViewShape(view, json);
  json.Close('}');
}

void WriteParts(const std::optional<Lag>& lag, JsonWriter& json) {
  if (!lag) {
    json.Null();
    return;
  }
  json.Open('{').Key("connector").Scalar(InSeconds(lag->connector)).Key("kafka").Scalar(InSeconds(lag->kafka));
  json.Key("apply").Scalar(InSeconds(lag->apply)).Close('}');
}

void WriteSchema(const StoreStatus& status, JsonWriter& json) {
  json.Open('{').Key("version").Scalar(status.schema_version).Key("rebuild");
  if (const std::optional<RebuildStatus>& rebuild = status.rebuild) {
    json.Open('{').Key("views").Open('[');
    for (const std::string& view : rebuild->views) json.String(view);
    json.Close(']').Key("rows_copied").Scalar(rebuild->rows_copied);
    json.Key("passes_done").Scalar(rebuild->passes_done).Key("passes").Scalar(rebuild->passes).Close('}');
  } else {
    json.Null();
  }
  json.Key("refusal").Fault(status.schema_refusal).Close('}');
}

void WritePartition(const PartitionLag& lag, JsonWriter& json) {
  json.Open('{').Key("topic").String(lag.range.topic).Key("partition").Scalar(lag.range.partition);
  json.Key("next_offset").Scalar(lag.next_offset).Key("end_offset").Scalar(lag.range.end);
  json.Key("offset_lag").Scalar(lag.records).Key("source_time_ms");
  lag.source_time_us == 0 ? json.Null() : json.Scalar(lag.source_time_us / 1000);
  json.Close('}');
}

}  // namespace

void WriteViewShape(const ViewInfo& view, JsonWriter& json) {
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
  json.Close(']');
}

void WriteFreshness(const StoreStatus& status, const Monitor& monitor, JsonWriter& json) {
  const Diagnosis diagnosis = Diagnose(status, monitor.Gather(status));
  json.Key("state")
      .String(diagnosis.name())
      .Key("diagnosis")
      .Open('{')
      .Key("cause")
      .String(diagnosis.cause)
      .Key("hint");
  diagnosis.hint.empty() ? json.Null() : json.String(diagnosis.hint);
  const std::optional<Lag> lag = MeasureLag(status, monitor);
  json.Close('}').Key("freshness_lag_seconds");
  lag ? json.Scalar(InSeconds(lag->total())) : json.Null();
  WriteParts(lag, json.Key("freshness_delay_seconds"));
}

std::string StatusJson(std::span<const ViewInfo> views, const StoreStatus& status, const Monitor& monitor) {
  std::string text;
  JsonWriter json(text);
  const std::optional<Error> not_ready = monitor.WhyNotReady(status);
  json.Open('{').Key("ready").Scalar(!not_ready).Key("not_ready").Fault(not_ready);
  json.Key("stopped").Fault(monitor.stop_cause()).Key("kafka_outage").Fault(monitor.kafka_outage());
  json.Key("records_skipped").Scalar(status.records_skipped);
  WriteSchema(status, json.Key("schema"));
  WriteFreshness(status, monitor, json);
  json.Key("views").Open('[');
  for (const ViewInfo& view : views) WriteView(view, status, json);
  json.Close(']').Key("partitions").Open('[');
  for (const PartitionLag& lag : monitor.OffsetLags(status)) WritePartition(lag, json);
  json.Close(']').Close('}');
  text.push_back('\n');
  return text;
}

std::string SamplesJson(const Monitor& monitor, size_t count) {
  std::string text;
  JsonWriter json(text);
  json.Open('[');
  for (const StatusSample& sample : monitor.LatestSamples(count)) {
    json.Open('{').Key("time_ms").Scalar(sample.time_us / 1000).Key("changes_applied").Scalar(sample.changes_applied);
    WriteParts(sample.lag, json.Key("delay_seconds"));
    json.Close('}');
  }
  json.Close(']');
  text.push_back('\n');
  return text;
}

}  // namespace viewkeeper
