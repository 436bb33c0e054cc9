#include "service/source/verify.h"

#include <algorithm>

#include "service/cli/commands.h"
#include "service/cli/files.h"
#include "service/cli/source_settings.h"
#include "service/ingest/skipping.h"

namespace viewkeeper {
namespace {

constexpr int64_t kPatienceSecondsMax = 86'400;
constexpr int64_t kShownMax = 100'000;

constexpr Setting kPatience{.name = "patience",
                            .value_name = "SECONDS",
                            .help = "How long to watch a view's keys that differ at first",
                            .default_value = "30"};
constexpr Setting kShow{
    .name = "show", .value_name = "N", .help = "How many keys of each view to print", .default_value = "20"};

std::string Describe(const std::string& view, const ViewVerdict& verdict) {
  std::string text = fmt::format("{}: {} rows, {} keys differ\n", view, verdict.source_rows, verdict.differing);
  for (const std::string& line : verdict.shown) text += "  " + line + "\n";
  if (verdict.errors > 0) {
    text += fmt::format("  the store holds {} errors that the source does not raise; `viewkeeper dump` lists them\n",
                        verdict.errors);
  }
  if (verdict.unexamined > 0) {
    text += fmt::format("  {} more differed at first, and were too many, or the store too far behind, to settle\n",
                        verdict.unexamined);
  }
  if (verdict.changing > 0) text += fmt::format("  {} changed too often to be compared:\n", verdict.changing);
  for (const std::string& key : verdict.shown_changing) text += "    " + key + "\n";
  if (verdict.is_store_stalled && !verdict.is_clean()) {
    text += "  the store is not advancing, so these may be changes that it has yet to apply\n";
  }
  return text;
}

// Such as a zero divisor, as against a fault of the connection or of privileges.
bool IsFaultOfData(const Error& error) { return error.sqlstate.starts_with("21") || error.sqlstate.starts_with("22"); }

void Verify(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const Schema schema = CompileSchema(settings);
  const VerifyOptions options{.data_folder = settings.Text(setting::kData),
                              .patience = std::chrono::seconds(NumberOf(settings, kPatience, 1, kPatienceSecondsMax)),
                              .shown_max = static_cast<size_t>(NumberOf(settings, kShow, 0, kShownMax)),
                              .pinned_clock_us = PinnedClockOf(settings, schema.catalog().conventions)};
  const Catalog& catalog = schema.catalog();
  const std::vector<std::string>& chosen = invocation.arguments;
  for (const std::string& name : chosen) {
    if (std::ranges::count(catalog.views, name, &View::name) > 0) continue;
    Throw(MakeError(sqlstate::kUndefinedTable, "there is no view {}", name)
              .WithHint("`viewkeeper check` lists the views"));
  }
  int64_t failed = 0;
  for (const View& view : catalog.views) {
    if (!chosen.empty() && std::ranges::count(chosen, view.name) == 0) continue;
    Postgres source(settings.Text(setting::kSource));
    const Result<ViewVerdict> verdict = Catch([&] { return VerifyView(schema, view, source, options); });
    if (!verdict.ok() && !IsFaultOfData(verdict.error())) Throw(Error(verdict.error()).At("view " + view.name));
    Print(verdict.ok() ? Describe(view.name, *verdict)
                       : fmt::format("{}: not compared: {}\n", view.name, verdict.error().message));
    // A key that was never seen equal may be the very one that a skipped record left wrong.
    if (verdict.ok() && verdict->doubt != 0 && verdict->is_clean() && verdict->changing == 0) {
      LeaveVerifiedNote(options.data_folder, verdict->doubt).OrThrow();
      Print("  its mark for skipped records goes as soon as `run` or `replay` has the data folder\n");
    }
    failed += verdict.ok() && verdict->is_clean() ? 0 : 1;
  }
  if (failed == 0) return;
  Throw(MakeError(sqlstate::kWrongState, "{} of the views could not be shown equal to the source", failed)
            .WithHint("`viewkeeper source doctor` looks for the cause, and `viewkeeper bootstrap` mends the store"));
}

}  // namespace

Command VerifyCommand() {
  return {
      .name = "verify",
      .summary = "Compare each view with the same SELECT on the source, and print the keys that differ",
      .examples =
          "  viewkeeper verify --source \"$URL\" --schema schemas/logistics --data data\n"
          "  viewkeeper verify --source \"$URL\" --schema schemas/logistics --data data order_summary",
      .settings = Join({{&setting::kSource, &setting::kData, &kPatience, &kShow, &setting::kClock}, SchemaSettings()}),
      .arguments = {"VIEW", "the views to compare; all by default", 0, SIZE_MAX},
      .run = Verify};
}

}  // namespace viewkeeper
