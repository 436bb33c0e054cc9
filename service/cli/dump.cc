#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"
#include "service/cli/report.h"
#include "service/metrics/log.h"
#include "views/engine/shard_label.h"
#include "views/store/open_store.h"
#include "views/value/json_form.h"

namespace viewkeeper {
namespace {

constexpr size_t kOutputBufferBytes = size_t{64} << 10;

void Dump(const Invocation& invocation) {
  const std::string folder = invocation.settings.Text(setting::kData);
  ViewReader reader = ViewReader::Open(OpenStoreForReading(folder).OrThrow()).OrThrow();
  const size_t view = reader.FindView(invocation.arguments.front()).OrThrow();
  const ViewInfo& info = reader.views()[view];
  const StoreStatus stored = reader.ReadStatus().OrThrow();
  if (const std::string label = ReadShardLabel(reader.store()); !label.empty())
    Log(LogLevel::kWarning, "this store is a shard, and has only the rows of {}", label);
  WarnIfIncomplete(stored);
  WarnIfUnverified(stored);

  std::string text;
  bool has_reader = true;
  int64_t errors = 0;
  const auto print_row = [&](RowView row) {
    AppendJsonRow(info.columns, row, reader.conventions(), text);
    text.push_back('\n');
    if (text.size() < kOutputBufferBytes) return;
    has_reader = Print(text);
    if (!has_reader) Throw(sqlstate::kIo, "the output is closed");  // Ends the scan.
    text.clear();
  };
  const auto print_error = [&](const Error& error) {
    ++errors;
    Log(LogLevel::kError, "{} (SQLSTATE {})", error.ToString(), error.sqlstate);
  };
  const Status status = Catch([&] { reader.Dump(view, print_row, print_error).OrThrow(); });
  if (!has_reader) return;
  status.OrThrow();
  Print(text);
  if (errors == 0) return;
  Throw(MakeError(sqlstate::kBadData, "the SQL of view {} fails for {} of its keys, whose rows were left out",
                  info.name, errors)
            .WithHint("correct the rows at the source; each error clears when its change arrives"));
}

}  // namespace

Command DumpCommand() {
  return {.name = "dump",
          .summary = "Print a view as last committed, one JSON object a line, in key order",
          .examples = "  viewkeeper dump --data data order_summary | head",
          .settings = {&setting::kData},
          .arguments = {"VIEW", "the name of a materialized view", 1, 1},
          .run = Dump};
}

}  // namespace viewkeeper
