#include "views/engine/status_mirror.h"

#include <algorithm>

#include "views/engine/stored_catalog.h"
#include "views/value/datetime.h"

namespace viewkeeper {
namespace {

using Row = std::vector<Value>;

Row StatusRow(const StoreStatus& status) {
  const FrontierTrail& trail = status.trail;
  const auto seconds = [&](int64_t length_us) {
    return trail.read_us == 0 ? Value() : Value::Float(static_cast<double>(length_us) / 1e6);
  };
  return {status.frontier_us == 0 ? Value() : Value::Int(status.proven_to_us() - kMicros1970To2000),
          Value::Bool(status.has_caught_up && !status.incomplete && status.changes_waiting == 0),
          Value::Bool(status.has_heartbeats),
          seconds(trail.connector_us),
          seconds(trail.kafka_us),
          seconds(trail.apply_us)};
}

Row ViewRow(const ViewStatus& view) {
  return {Value::Bytes(view.name), Value::Int(view.rows), Value::Int(view.errors), Value::Bool(view.doubt != 0)};
}

void AddStatusTables(std::vector<MirrorTable>& tables) {
  const Type flag = Type::Of(TypeId::kBool);
  const Type seconds = Type::Of(TypeId::kFloat8);
  const Type count = Type::Of(TypeId::kInt8);
  tables.push_back({.name = "viewkeeper_status",
                    .columns = {{"applied_to", Type::Of(TypeId::kTimestampTz)},
                                {"complete", flag},
                                {"has_heartbeats", flag},
                                {"connector_seconds", seconds},
                                {"kafka_seconds", seconds},
                                {"apply_seconds", seconds}},
                    .key = std::vector<uint32_t>()});
  tables.push_back({.name = "viewkeeper_views",
                    .columns = {{"name", Type::Of(TypeId::kText)},
                                {"row_count", count},
                                {"error_count", count},
                                {"unverified", flag}},
                    .key = std::vector<uint32_t>{0}});
}

}  // namespace

std::vector<MirrorTable> MirrorTablesOf(const StoredCatalog& catalog) {
  std::vector<MirrorTable> tables;
  for (size_t i = 0; i < catalog.views.size(); ++i) {
    const ViewInfo& view = catalog.views[i];
    MirrorTable& table =
        tables.emplace_back(MirrorTable{view.name, view.columns, view.key, catalog.places[i].key_not_null});
    for (const ViewIndex& index : view.indexes) {
      table.indexes.emplace_back();
      for (const auto& [column, order] : index.columns) table.indexes.back().emplace_back(column, order);
    }
  }
  AddStatusTables(tables);
  return tables;
}

void MirrorStatus(const StoreStatus* before, const StoreStatus& after, ViewMirror& mirror) {
  const auto write = [&](size_t table, const Row& old_row, const Row& new_row) {
    if (std::ranges::equal(old_row, new_row, &Value::IdenticalTo)) return;
    mirror.Replace(after.views.size() + table, old_row, new_row).OrThrow();
  };
  write(0, before != nullptr ? StatusRow(*before) : Row(), StatusRow(after));
  const bool has_same_views = before != nullptr && before->schema_version == after.schema_version;
  if (before != nullptr && !has_same_views) {
    for (const ViewStatus& view : before->views) write(1, ViewRow(view), Row());
  }
  for (size_t i = 0; i < after.views.size(); ++i)
    write(1, has_same_views ? ViewRow(before->views[i]) : Row(), ViewRow(after.views[i]));
}

}  // namespace viewkeeper
