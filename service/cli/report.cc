#include "service/cli/report.h"

#include "service/metrics/log.h"

namespace viewkeeper {

void WarnIfIncomplete(const StoreStatus& status) {
  if (const std::optional<Error> gap = WhyIncomplete(status)) LogText(LogLevel::kWarning, gap->ToString());
}

void WarnIfUnverified(const StoreStatus& status) {
  for (const ViewStatus& view : status.views) {
    if (view.doubt == 0) continue;
    Log(LogLevel::kWarning,
        "a skipped record may have left view {} wrong; run `viewkeeper verify` or `viewkeeper bootstrap`", view.name);
  }
}

void ReportApplied(const RecordCounts& counts, const StoreStatus& status) {
  Log(LogLevel::kInfo, "changes applied: {}; repeats dropped: {}; of other tables: {}; offsets already applied: {}",
      counts.applied, counts.repeats, counts.other_tables, counts.already_read);
  WarnIfIncomplete(status);
  WarnIfUnverified(status);
  for (const ViewStatus& view : status.views) {
    if (view.errors == 0) continue;
    Log(LogLevel::kWarning, "the SQL of view {} fails for {} of its keys; `viewkeeper dump` lists the causes",
        view.name, view.errors);
  }
}

}  // namespace viewkeeper
