#include "service/cli/commands.h"
#include "service/cli/common_settings.h"
#include "service/cli/files.h"
#include "service/cli/source_settings.h"
#include "views/engine/provenance.h"
#include "views/store/open_store.h"
#include "views/value/datetime.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

constexpr int64_t kRowsMax = 1'000'000;

constexpr Setting kRows{
    .name = "rows", .value_name = "N", .help = "How many source rows to print at most", .default_value = "200"};

std::string TimeText(int64_t time_us) {
  std::string text;
  AppendText(Type::Of(TypeId::kTimestampTz), Value::Int(time_us - kMicros1970To2000), Conventions(), text);
  return text;
}

std::string Describe(const SourceRow& row) {
  using enum SourceRow::Event;
  const SourcePosition& at = row.position;
  std::string text = fmt::format("{} {}\n  ", row.table, row.json == "null" ? "(gone)" : row.json);
  if (row.event == kSnapshot || row.event == kBootstrap) {
    text += fmt::format("read by {} at {}", row.event == kSnapshot ? "a snapshot" : "bootstrap", TimeText(at.time_us));
  } else {
    text += fmt::format("{} at lsn {} ({:X}/{:X}) by transaction {}, committed {}",
                        row.event == kDelete ? "deleted" : "written", at.change_order, at.change_order >> 32,
                        at.change_order & UINT32_MAX, at.transaction, TimeText(at.time_us));
  }
  if (row.offset != kNoOffset)
    text += fmt::format("\n  topic {} partition {} offset {}", row.topic, row.partition, row.offset);
  return text + "\n";
}

void Why(const Invocation& invocation) {
  std::vector<std::optional<std::string>> key(invocation.arguments.begin() + 1, invocation.arguments.end());
  for (std::optional<std::string>& part : key) {
    if (part == "\\N") part.reset();
  }
  const std::string& view = invocation.arguments.front();
  const auto rows_max = static_cast<size_t>(NumberOf(invocation.settings, kRows, 1, kRowsMax));
  const Provenance provenance =
      TraceKey(OpenStoreForReading(invocation.settings.Text(setting::kData)).OrThrow(), view, key, rows_max).OrThrow();

  std::string text = provenance.error
                         ? fmt::format("error: {} (SQLSTATE {})", provenance.error->message, provenance.error->sqlstate)
                     : provenance.json ? view + " " + *provenance.json
                                       : view + " has no row with this key";
  text += provenance.rows.empty() ? "\n\nNo stored source row leads to it.\n"
                                  : "\n\nThe source rows that are read for it:\n";
  for (const SourceRow& row : provenance.rows) text += Describe(row);
  if (provenance.has_more_rows) text += "and more, which a higher --rows would show\n";
  Print(text);
}

}  // namespace

Command WhyCommand() {
  return {.name = "why",
          .summary = "Show the source rows, positions and Kafka offsets behind one view row, or its error",
          .examples =
              "  viewkeeper why --data data order_summary 42\n"
              "  viewkeeper why --data data carrier_load '\\N' NEW",
          .settings = {&setting::kData, &kRows},
          .arguments = {"VIEW_AND_KEY", "a view, then a value for each column of its key; \\N is NULL", 1, SIZE_MAX},
          .run = Why};
}

}  // namespace viewkeeper
