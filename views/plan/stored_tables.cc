#include "views/plan/stored_tables.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "views/plan/ownership.h"
#include "views/plan/retention.h"
#include "views/plan/rewrite.h"

namespace viewkeeper {
namespace {

constexpr uint8_t kFamilyMembersMax = 250;

void AddColumnsRead(const Query& query, ColumnsByTable& needed) {
  const SlotSet read = SlotsRead(query);
  ForEachQuery(query, [&](const Query& nested) {
    for (const Source& source : nested.sources) {
      if (source.kind != Source::Kind::kTable) continue;
      std::set<uint32_t>& columns = needed[source.relation];
      for (uint32_t i = 0; i < source.columns.size(); ++i) {
        if (read.contains(source.columns[i]->slot)) columns.insert(i);
      }
    }
  });
}

void AddKeptColumns(const Catalog& catalog, const std::string& pattern, ColumnsByTable& needed) {
  const auto is_named = [&](const std::string& name) {
    return name == pattern || name == absl::AsciiStrToLower(pattern);
  };
  bool found = false;
  for (uint32_t id = 0; id < catalog.tables.size(); ++id) {
    const Table& table = catalog.tables[id];
    for (uint32_t i = 0; i < table.columns.size() && !table.key.empty(); ++i) {
      const Column& column = table.columns[i];
      if (column.generated || column.type.id == TypeId::kUnsupported) continue;
      for (const std::string& prefix : {table.name + ".", table.QualifiedName() + "."}) {
        if (!is_named(prefix + column.name) && !is_named(prefix + "*")) continue;
        needed[id].insert(i);
        found = true;
      }
    }
  }
  if (!found) {
    Throw(MakeError(sqlstate::kUndefinedColumn, "keep-columns names {}, which is no column that can be stored", pattern)
              .WithHint("write TABLE.COLUMN or TABLE.*, for a declared table with a primary key"));
  }
}

void AddTable(Plan& plan, const Table& table, const StoredTable& stored, const std::optional<Owner>& owner) {
  TableLayout layout{.schema = table.schema, .name = table.name, .partitions = table.partitions};
  for (const uint32_t i : stored.columns) layout.columns.push_back({table.columns[i].name, table.columns[i].type});
  for (const uint32_t i : table.key) layout.key.push_back(stored.PositionOf(i));
  layout.group = owner ? std::vector{stored.PositionOf(owner->column)} : layout.key;
  plan.relations.push_back({.name = layout.QualifiedName(),
                            .columns = layout.columns,
                            .is_table = true,
                            .key = layout.key,
                            .group = layout.group,
                            .space = plan.NewSpace(),
                            .locator = layout.group == layout.key ? SpaceId{0} : plan.NewSpace()});
  plan.tables.push_back(std::move(layout));
}

}  // namespace

uint32_t StoredTable::PositionOf(uint32_t declared) const {
  return static_cast<uint32_t>(std::ranges::find(columns, declared) - columns.begin());
}

StoredTables LayOutTables(Plan& plan, const std::vector<Query>& queries, const std::vector<std::string>& keep_columns) {
  const Catalog& catalog = plan.catalog;
  ColumnsByTable needed;
  for (const Query& query : queries) AddColumnsRead(query, needed);
  for (const std::string& pattern : keep_columns) AddKeptColumns(catalog, pattern, needed);
  AddColumnsForRetention(catalog, needed);

  // By name, so that moving a statement in a schema file changes nothing that is stored.
  std::map<std::string, uint32_t> by_name;
  for (const auto& [id, columns] : needed) by_name[catalog.tables[id].QualifiedName()] = id;
  const std::map<uint32_t, Owner> owners = FindOwners(catalog, queries);
  StoredTables stored;
  for (const auto& [name, id] : by_name) {
    const Table& table = catalog.tables[id];
    needed[id].insert(table.key.begin(), table.key.end());
    stored[id] = {static_cast<RelationId>(plan.relations.size()), {needed[id].begin(), needed[id].end()}};
    AddTable(plan, table, stored[id], owners.contains(id) ? std::optional(owners.at(id)) : std::nullopt);
  }

  // Rows move in with their owner where that is grouped by its own key, so that an order is one read.
  std::map<uint32_t, uint8_t> members;
  for (const auto& [name, id] : by_name) {
    if (!owners.contains(id)) continue;
    const uint32_t owner = owners.at(id).table;
    if (owners.contains(owner) || !stored.contains(owner) || members[owner] == kFamilyMembersMax) continue;
    RelationPlan& relation = plan.relations[stored[id].relation];
    relation.space = plan.relations[stored[owner].relation].space;
    relation.member = ++members[owner];
  }
  return stored;
}

}  // namespace viewkeeper
