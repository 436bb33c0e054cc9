#include "service/metrics/status_tables.h"

#include <array>

#include "service/metrics/diagnosis.h"
#include "service/metrics/freshness.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

Field Column(std::string name, TypeId type) { return {std::move(name), Type::Of(type)}; }

Value TimeOrNull(int64_t time_us) { return time_us == 0 ? Value() : Value::Int(time_us - kMicros1970To2000); }

void VisitStatus(const StoreStatus& status, const Monitor& monitor, StatusTable::RowVisitor visit) {
  const Evidence evidence = monitor.Gather(status);
  const Diagnosis diagnosis = Diagnose(status, evidence);
  const std::optional<Lag> measured = MeasureLag(status, monitor);
  const Lag lag = measured.value_or(Lag());
  const auto seconds = [&](std::chrono::microseconds part) {
    return measured ? Value::Float(InSeconds(part)) : Value();
  };
  visit(std::array{Value::Bytes(diagnosis.name()), Value::Bool(!monitor.WhyNotReady(status)), seconds(lag.total()),
                   seconds(lag.connector), seconds(lag.kafka), seconds(lag.apply), TimeOrNull(status.proven_to_us()),
                   Value::Int(evidence.records_left), Value::Bytes(diagnosis.cause),
                   diagnosis.hint.empty() ? Value() : Value::Bytes(diagnosis.hint)});
}

void VisitViews(const StoreStatus& status, const Monitor& /*monitor*/, StatusTable::RowVisitor visit) {
  for (const ViewStatus& view : status.views) {
    visit(std::array{Value::Bytes(view.name), Value::Int(view.rows), Value::Int(view.errors),
                     Value::Bool(view.doubt != 0)});
  }
}

void VisitPartitions(const StoreStatus& status, const Monitor& monitor, StatusTable::RowVisitor visit) {
  for (const PartitionLag& lag : monitor.OffsetLags(status)) {
    visit(std::array{Value::Bytes(lag.range.topic), Value::Int(lag.range.partition), Value::Int(lag.next_offset),
                     Value::Int(lag.range.end), Value::Int(lag.records), TimeOrNull(lag.source_time_us)});
  }
}

}  // namespace

std::span<const StatusTable> StatusTables() {
  using enum TypeId;
  static const std::array<StatusTable, 3> kTables = {{
      {"viewkeeper_status",
       {Column("state", kText), Column("ready", kBool), Column("lag_seconds", kFloat8),
        Column("connector_seconds", kFloat8), Column("kafka_seconds", kFloat8), Column("apply_seconds", kFloat8),
        Column("applied_to", kTimestampTz), Column("records_left", kInt8), Column("cause", kText),
        Column("hint", kText)},
       VisitStatus},
      {"viewkeeper_views",
       {Column("name", kText), Column("row_count", kInt8), Column("error_count", kInt8), Column("unverified", kBool)},
       VisitViews},
      {"viewkeeper_partitions",
       {Column("topic", kText), Column("partition", kInt4), Column("next_offset", kInt8), Column("end_offset", kInt8),
        Column("offset_lag", kInt8), Column("source_time", kTimestampTz)},
       VisitPartitions},
  }};
  return kTables;
}

}  // namespace viewkeeper
