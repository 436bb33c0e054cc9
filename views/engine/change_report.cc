#include <absl/strings/str_join.h>

#include <algorithm>

#include "views/engine/schema_change.h"
#include "views/plan/planner.h"

namespace viewkeeper {
namespace {

// The columns of `table` that its namesake among `others` lacks.
std::string ColumnsBeyond(const TableLayout& table, std::span<const TableLayout> others) {
  const auto other = std::ranges::find(others, table.QualifiedName(), &TableLayout::QualifiedName);
  std::vector<std::string> names;
  for (const Field& column : table.columns) {
    if (other == others.end() || std::ranges::count(other->columns, column.name, &Field::name) == 0)
      names.push_back(column.name);
  }
  return absl::StrJoin(names, ", ");
}

std::string ViewFate(const StoredCatalog& stored, const SchemaChange& change, size_t view, bool is_replanned) {
  const Plan& plan = change.schema.plan();
  for (const Plan alone = PlanAlone(plan.catalog, plan.views[view].catalog_view).OrThrow();
       const TableLayout& table : alone.tables) {
    if (const std::optional<std::string> lack = change.Lack(stored, table)) return "needs bootstrap: " + *lack;
  }
  const SchemaChange::View& fate = change.views[view];
  if (!fate.source) return "new, built locally";
  if (!fate.is_built) return "kept";
  if (!fate.means_the_same) return "changed, rebuilt locally; its feed and history start again";
  return is_replanned ? "unchanged, rebuilt locally for this release; its feed starts again"
                      : "unchanged, rebuilt locally; its feed and history go on";
}

std::string TableFate(const StoredCatalog& stored, const SchemaChange& change, size_t position, const Schema& wanted) {
  const TableLayout& table = change.schema.tables()[position];
  const std::optional<TableMapping>& mapping = change.tables[position].mapping;
  std::string text = "kept";
  if (const std::optional<std::string> lack = change.Lack(stored, table)) {
    text = "needs bootstrap: " + *lack;
  } else if (change.tables[position].is_copied) {
    text = mapping && mapping->keeps_group ? "copied locally" : "regrouped locally";
  }
  if (const std::string carried = ColumnsBeyond(table, wanted.tables()); !carried.empty())
    text += "\n    still stored though unread, until --forget-columns: " + carried;
  const std::string lost = mapping ? ColumnsBeyond(stored.layouts[mapping->source], change.schema.tables()) : "";
  return lost.empty() ? text : text + "\n    no longer stored: " + lost;
}

std::string Outcome(const StoredCatalog& stored, const SchemaChange& change, bool is_replanned) {
  if (change.WhyNotLocal(stored)) return "stop the service, and run `viewkeeper bootstrap` with these files";
  if (is_replanned || !change.ReadsEventsAlike())
    return "restart the service; it serves, but applies only after the rebuild";
  if (std::ranges::count(change.built, 1) > 0) return "send SIGHUP or restart; serving and applying go on meanwhile";
  return "nothing needs to be rebuilt";
}

}  // namespace

std::string DescribeChange(StoreReader& store, const Schema& wanted, bool forgets_columns) {
  const std::optional<StoredCatalog> stored = StoredCatalog::Read(store);
  if (!stored) return "  it holds no views yet\n";
  const ChangeState state = StoredStatus::Read(store).change;
  const std::optional<Schema> before = CompileStoredText(store);
  const bool is_replanned = !before || !stored->Place(*before);
  const SchemaChange change = SchemaChange::Between(*stored, before, state.has_dropped_rows, wanted, forgets_columns);
  const Plan& plan = change.schema.plan();

  std::string text;
  for (size_t view = 0; view < plan.views.size(); ++view) {
    text += fmt::format("  view {}: {}\n", plan.ViewOf(plan.views[view]).name,
                        ViewFate(*stored, change, view, is_replanned));
  }
  for (const ViewInfo& view : stored->views) {
    if (std::ranges::count(plan.catalog.views, view.name, &View::name) == 0)
      text += fmt::format("  view {}: dropped, with its feed and history\n", view.name);
  }
  for (size_t table = 0; table < plan.tables.size(); ++table)
    text += fmt::format("  table {}: {}\n", plan.relations[table].name, TableFate(*stored, change, table, wanted));
  for (const RelationPlan& table : stored->tables) {
    if (std::ranges::count(plan.tables, table.name, &TableLayout::QualifiedName) == 0)
      text += fmt::format("  table {}: dropped\n", table.name);
  }
  if (change.changes_retention) text += "  retention: changed, so every row is judged again\n";
  if (state.build)
    text += fmt::format("  under way: a rebuild that has copied {} rows\n", state.build->status.rows_copied);
  return text + fmt::format("result: {}\n", Outcome(*stored, change, is_replanned));
}

}  // namespace viewkeeper
