#pragma once

#include "service/metrics/monitor.h"
#include "views/engine/store_status.h"

namespace viewkeeper {

void WarnIfIncomplete(const StoreStatus& status);
void WarnIfUnverified(const StoreStatus& status);

// What a command that applied records says as it ends.
void ReportApplied(const RecordCounts& counts, const StoreStatus& status);

}  // namespace viewkeeper
