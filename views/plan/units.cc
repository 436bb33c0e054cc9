#include "views/plan/units.h"

#include <algorithm>

#include "views/plan/fingerprint.h"

namespace viewkeeper {
namespace {

// Two selections may be alike, and each has its own space.
void AddSpace(Unit& unit, std::string label, SpaceId space) {
  while (!unit.spaces.emplace(label, space).second) label += '+';
}

void AddViews(const Plan& plan, Units& units) {
  for (uint32_t id = 0; id < plan.views.size(); ++id) {
    const ViewPlan& view = plan.views[id];
    Unit& unit = units.all.emplace_back(Unit{Fingerprint(plan, id)});
    if (view.rows != plan.relations[view.relation].space) AddSpace(unit, "rows", view.rows);
    AddSpace(unit, "errors", view.errors);
    for (const SpaceId index : view.indexes) AddSpace(unit, "index", index);
  }
  for (const StagePlan& stage : plan.stages) {
    const RelationPlan& output = plan.relations[stage.output];
    units.all[stage.view].spaces["of " + output.name] = output.space;
    units.all[stage.view].stage_ids.push_back(stage.id);
    units.of_relation[stage.output] = stage.view;
  }
}

void AddTables(const Plan& plan, Units& units) {
  std::map<SpaceId, uint32_t> families;
  for (size_t id = 0; id < plan.tables.size(); ++id) {
    const RelationPlan& table = plan.relations[id];
    const auto [family, is_new] = families.emplace(table.space, units.all.size());
    if (is_new) units.all.push_back({.spaces = {{"rows", table.space}}});
    Unit& unit = units.all[family->second];
    unit.fingerprint += Fingerprint(table);
    if (table.locator != 0) AddSpace(unit, "locator of " + table.name, table.locator);
    units.of_relation[id] = family->second;
  }
}

}  // namespace

bool Unit::Covers(const Unit& wanted) const {
  return fingerprint == wanted.fingerprint &&
         std::ranges::all_of(wanted.spaces, [&](const auto& space) { return spaces.contains(space.first); });
}

Units UnitsOf(const Plan& plan) {
  Units units{.of_relation = std::vector<uint32_t>(plan.relations.size())};
  AddViews(plan, units);
  AddTables(plan, units);
  const auto add = [&](const auto& selection) {
    AddSpace(units.all[units.of_relation[selection.relation]], Fingerprint(plan, selection), selection.space);
  };
  std::ranges::for_each(plan.indexes, add);
  std::ranges::for_each(plan.summaries, add);
  return units;
}

void Renumber(Plan& plan, const std::vector<Unit>& units, const std::vector<uint32_t>& table_ids) {
  std::map<SpaceId, SpaceId> moved = {{0, 0}};  // For a table with no locator.
  const std::vector<Unit> planned = UnitsOf(plan).all;
  for (size_t i = 0; i < planned.size(); ++i) {
    for (const auto& [label, space] : planned[i].spaces) moved[space] = units[i].spaces.at(label);
  }
  const auto move = [&](SpaceId& space) { space = moved.at(space); };
  for (RelationPlan& relation : plan.relations) {
    move(relation.space);
    move(relation.locator);
  }
  for (IndexPlan& index : plan.indexes) move(index.space);
  for (SummaryPlan& summary : plan.summaries) move(summary.space);
  for (ViewPlan& view : plan.views) {
    move(view.rows);
    move(view.errors);
    std::ranges::for_each(view.indexes, move);
  }
  for (size_t table = 0; table < table_ids.size(); ++table) plan.relations[table].id = table_ids[table];
  std::vector<size_t> stages_seen(plan.views.size());
  for (StagePlan& stage : plan.stages) stage.id = units[stage.view].stage_ids.at(stages_seen[stage.view]++);
}

}  // namespace viewkeeper
