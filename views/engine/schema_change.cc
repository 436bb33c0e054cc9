#include "views/engine/schema_change.h"

#include <algorithm>

#include "views/base/big_endian.h"
#include "views/engine/garbage.h"
#include "views/plan/fingerprint.h"
#include "views/plan/planner.h"
#include "views/table/group_format.h"

namespace viewkeeper {
namespace {

template <typename Items, typename Name>
std::optional<uint32_t> PositionOf(const Items& items, const std::string& wanted, Name name) {
  const auto found = std::ranges::find(items, wanted, name);
  return found == items.end() ? std::nullopt : std::optional(static_cast<uint32_t>(found - items.begin()));
}

std::optional<uint32_t> FindTable(std::span<const TableLayout> tables, const std::string& name) {
  return PositionOf(tables, name, &TableLayout::QualifiedName);
}

// A column can only come back by a bootstrap, so one that is stored stays so for as long as the files declare it.
Schema CarryColumns(const StoredCatalog& stored, const Schema& wanted) {
  SchemaOptions options = wanted.text().options;
  for (const Table& table : wanted.catalog().tables) {
    TableLayout whole{.schema = table.schema, .name = table.name, .key = table.key};
    for (const Column& column : table.columns) whole.columns.push_back({column.name, column.type});
    const std::optional<TableMapping> mapping = TableMapping::Find(stored.layouts, whole);
    if (!mapping) continue;
    const std::optional<uint32_t> planned = FindTable(wanted.tables(), table.QualifiedName());
    for (size_t i = 0; i < table.columns.size(); ++i) {
      const Column& column = table.columns[i];
      const bool is_planned = planned && PositionOf(wanted.tables()[*planned].columns, column.name, &Field::name);
      if (mapping->columns[i] && !column.generated && !is_planned)
        options.keep_columns.push_back(table.QualifiedName() + "." + column.name);
    }
  }
  if (options.keep_columns == wanted.text().options.keep_columns) return wanted;
  return Schema::Compile(wanted.text().files, options).OrThrow();
}

bool MeansTheSame(const Schema& before, const Schema& after, const std::string& name) {
  if (PackedText(before.text()) == PackedText(after.text())) return true;
  const auto meaning = [&](const Catalog& catalog) {
    const std::optional<uint32_t> view = PositionOf(catalog.views, name, &View::name);
    return view ? Meaning(PlanAlone(catalog, *view).OrThrow()) : "";
  };
  return meaning(before.catalog()) == meaning(after.catalog());
}

// The earlier plan's tables that may now keep more rows.
std::set<std::string> CompareRetention(const Plan& before, SchemaChange& change) {
  const Plan& after = change.schema.plan();
  std::set<std::string> loosened;
  for (uint32_t table = 0; table < after.tables.size(); ++table) {
    const std::string& name = after.relations[table].name;
    const std::optional<uint32_t> old = FindTable(before.tables, name);
    const std::set<std::string> rules = RetentionRules(after, table);
    const std::set<std::string> old_rules = old ? RetentionRules(before, *old) : rules;
    change.changes_retention |= rules != old_rules;
    if (!std::ranges::includes(rules, old_rules)) loosened.insert(name);
  }
  for (size_t known = 0; std::exchange(known, loosened.size()) != loosened.size();) {
    for (const Reference& reference : before.retention.references) {
      if (loosened.contains(before.relations[reference.parent].name))
        loosened.insert(before.relations[reference.child].name);
    }
  }
  return loosened;
}

const Unit* FindCover(const StoredCatalog& stored, const Unit& wanted) {
  const auto found = std::ranges::find_if(stored.units, [&](const Unit& unit) { return unit.Covers(wanted); });
  return found == stored.units.end() ? nullptr : &*found;
}

void ChooseBuilt(const StoredCatalog& stored, SchemaChange& change) {
  const Plan& plan = change.schema.plan();
  const Units& units = change.units;
  for (size_t i = 0; i < units.all.size(); ++i) {
    const bool has_other_rows = i < change.views.size() && !change.views[i].means_the_same;
    change.built.push_back(has_other_rows || FindCover(stored, units.all[i]) == nullptr ? 1 : 0);
  }
  // Backwards, since a view comes after those that it reads.
  for (size_t view = plan.views.size(); view-- > 0;) {
    change.views[view].is_built = change.built[view] != 0;
    for (const StagePlan& stage : plan.stages) {
      if (stage.view != view || !change.views[view].is_built) continue;
      for (const TriggerPlan& trigger : stage.triggers) change.built[units.of_relation[trigger.relation]] = 1;
    }
  }
  for (size_t table = 0; table < plan.tables.size(); ++table)
    change.tables[table].is_copied = change.built[units.of_relation[table]] != 0;
}

// Goes round, so that a space is not used again while RocksDB still has to step over its deleted keys.
SpaceId TakeSpace(std::set<SpaceId>& taken, ChangeState& state) {
  for (size_t tries = 0; tries < kSpacesMax; ++tries) {
    state.last_space = std::max<SpaceId>((state.last_space + 1) % kSpacesMax, kFirstPlannedSpace);
    if (taken.insert(state.last_space).second) return state.last_space;
  }
  Throw(sqlstate::kLimitExceeded, "the old and the new views together need over {} stored parts", kSpacesMax);
}

}  // namespace

SchemaChange SchemaChange::Between(const StoredCatalog& stored, const std::optional<Schema>& before,
                                   bool has_dropped_rows, const Schema& wanted, bool forgets_columns) {
  SchemaChange change{.schema = forgets_columns ? wanted : CarryColumns(stored, wanted), .changes_retention = !before};
  const Plan& plan = change.schema.plan();
  change.units = UnitsOf(plan);
  const std::set<std::string> loosened = before ? CompareRetention(before->plan(), change) : std::set<std::string>();
  for (const TableLayout& table : plan.tables) {
    const bool may_keep_more = !before || loosened.contains(table.QualifiedName());
    change.tables.push_back({.mapping = TableMapping::Find(stored.layouts, table),
                             .lacks_retained_rows = has_dropped_rows && may_keep_more});
  }
  for (const ViewPlan& view : plan.views) {
    const std::string& name = plan.ViewOf(view).name;
    const std::optional<uint32_t> source = PositionOf(stored.views, name, &ViewInfo::name);
    change.views.push_back({source, source && before && MeansTheSame(*before, change.schema, name)});
  }
  ChooseBuilt(stored, change);
  return change;
}

std::optional<std::string> SchemaChange::Lack(const StoredCatalog& stored, const TableLayout& needed) const {
  const std::string name = needed.QualifiedName();
  const std::optional<uint32_t> old = FindTable(stored.layouts, name);
  if (!old) return fmt::format("the table {} was never stored", name);
  const std::optional<TableMapping> mapping = TableMapping::Find(stored.layouts, needed);
  if (!mapping) return fmt::format("{} was stored under another key, or one in another locale's order", name);
  for (size_t i = 0; i < needed.columns.size(); ++i) {
    if (mapping->columns[i]) continue;
    const std::vector<Field>& columns = stored.layouts[*old].columns;
    const std::optional<uint32_t> column = PositionOf(columns, needed.columns[i].name, &Field::name);
    return fmt::format("the column {}.{} was {}", name, needed.columns[i].name,
                       column ? "stored as " + columns[*column].type.Name() : "never stored");
  }
  if (tables[FindTable(schema.tables(), name).value()].lacks_retained_rows)
    return fmt::format("retention has dropped rows of {} that it may now keep", name);
  return std::nullopt;
}

std::optional<Error> SchemaChange::WhyNotLocal(const StoredCatalog& stored) const {
  for (const TableLayout& table : schema.tables()) {
    if (const std::optional<std::string> lack = Lack(stored, table)) {
      return MakeError(sqlstate::kWrongState, "the new schema needs a bootstrap: {}", *lack)
          .WithHint(
              "stop the service and run `viewkeeper bootstrap` with the new files; `check --data` lists all that is "
              "missing");
    }
  }
  return std::nullopt;
}

bool SchemaChange::ReadsEventsAlike() const {
  return std::ranges::all_of(tables, [](const Table& it) { return it.mapping && it.mapping->reads_events_alike; });
}

Schema SchemaChange::Place(const StoredCatalog& stored, ChangeState& state) const {
  std::set<SpaceId> taken = SpacesOf(stored);
  for (const KeyRange& range : state.garbage)
    taken.insert(static_cast<SpaceId>(ReadBigEndian(std::string_view(range.begin).substr(0, kSpacePrefixBytes))));
  std::vector<Unit> placed = units.all;
  for (size_t i = 0; i < placed.size(); ++i) {
    if (built[i] == 0) {
      placed[i] = *FindCover(stored, placed[i]);
      continue;
    }
    for (auto& [label, space] : placed[i].spaces) space = TakeSpace(taken, state);
    for (uint32_t& id : placed[i].stage_ids) id = state.next_id++;
  }
  std::vector<uint32_t> table_ids;
  table_ids.reserve(tables.size());
  for (const Table& table : tables)
    table_ids.push_back(table.mapping ? stored.tables[table.mapping->source].id : state.next_id++);
  return schema.Renumbered(placed, table_ids);
}

}  // namespace viewkeeper
