#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string>
#include <vector>

#include "service/metrics/monitor.h"
#include "views/engine/store_status.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// A part of the status, for SQL readers. Its rows are worked out at each read, on any thread.
struct StatusTable {
  using RowVisitor = absl::FunctionRef<void(RowView)>;  // The row is valid during the call.

  std::string name;
  std::vector<Field> columns;  // Any may be NULL.
  void (*visit_rows)(const StoreStatus& status, const Monitor& monitor, RowVisitor visit) = nullptr;
};

// viewkeeper_status, which has one row, viewkeeper_views and viewkeeper_partitions. They last as long as the process.
std::span<const StatusTable> StatusTables();

}  // namespace viewkeeper
