#include <absl/strings/numbers.h>

#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"
#include "service/cli/report.h"
#include "views/engine/skipped_records.h"

namespace viewkeeper {
namespace {

void ShowSkipped(const Invocation& invocation) {
  ViewReader reader =
      ViewReader::Open(OpenStoreForReading(invocation.settings.Text(setting::kData)).OrThrow()).OrThrow();
  const StoreStatus status = reader.ReadStatus().OrThrow();
  if (!invocation.arguments.empty()) {
    int64_t number = 0;
    if (!absl::SimpleAtoi(invocation.arguments.front(), &number) || number < 1 || number > status.records_skipped) {
      Throw(MakeError(sqlstate::kBadParameter, "no skipped record has the number {}", invocation.arguments.front())
                .WithHint("`viewkeeper skipped` with no number lists them"));
    }
    Print(ReadSkippedRecord(reader.store(), number).payload);
    return;
  }
  for (int64_t number = 1; number <= status.records_skipped; ++number) {
    const SkippedRecord record = ReadSkippedRecord(reader.store(), number);
    Print(fmt::format("{}  {}:{}:{}  table {}  {} bytes  {}\n", number, record.topic, record.partition, record.offset,
                      record.table.empty() ? "unknown" : record.table, record.payload.size(), record.cause));
  }
  WarnIfUnverified(status);
}

}  // namespace

Command SkippedCommand() {
  return {.name = "skipped",
          .summary = "List the records that --skip-record has skipped, or print one",
          .examples =
              "  viewkeeper skipped --data data\n"
              "  viewkeeper skipped --data data 1 > record.bin",
          .settings = {&setting::kData},
          .arguments = {"NUMBER", "the record to print, as it came", 0, 1},
          .run = ShowSkipped};
}

}  // namespace viewkeeper
