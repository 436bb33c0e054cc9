#include "views/plan/retention.h"

#include <algorithm>

#include "views/plan/clock.h"
#include "views/plan/links.h"

namespace viewkeeper {
namespace {

// The child's columns in the order of the parent's key.
std::vector<uint32_t> InKeyOrder(const Catalog& catalog, const Table& child, const ForeignKey& key) {
  const Table& parent = catalog.tables[key.parent];
  if (parent.key.empty() || !std::ranges::is_permutation(key.parent_columns, parent.key)) {
    Throw(MakeError(sqlstate::kNotSupported, "retention cannot follow the foreign key from {} to {}", child.name,
                    parent.name)
              .WithHint("it must refer to the primary key")
              .At(child.place));
  }
  std::vector<uint32_t> columns;
  columns.reserve(parent.key.size());
  for (const uint32_t column : parent.key) {
    columns.push_back(
        key.columns[static_cast<size_t>(std::ranges::find(key.parent_columns, column) - key.parent_columns.begin())]);
  }
  return columns;
}

}  // namespace

void AddColumnsForRetention(const Catalog& catalog, ColumnsByTable& needed) {
  std::vector<uint32_t> open;
  for (const auto& [table, columns] : needed) open.push_back(table);
  while (!open.empty()) {
    const uint32_t id = open.back();
    open.pop_back();
    for (const ForeignKey* key : catalog.RetentionKeys(id)) {
      needed[id].insert(key->columns.begin(), key->columns.end());
      if (needed.try_emplace(key->parent).second) open.push_back(key->parent);
    }
  }
  for (const Retention& retention : catalog.retention) {
    if (needed.contains(retention.table)) needed[retention.table].merge(FreeSlots(retention.predicate));
  }
}

void PlanRetention(Plan& plan, const StoredTables& stored) {
  const Catalog& catalog = plan.catalog;
  for (const Retention& retention : catalog.retention) {
    if (!stored.contains(retention.table)) continue;
    const StoredTable& table = stored.at(retention.table);
    Substitution positions;
    for (Slot i = 0; i < table.columns.size(); ++i) {
      positions[table.columns[i]] = MakeColumn(plan.tables[table.relation].columns[i].type, i);
    }
    plan.retention.predicates[table.relation] =
        WatchClock(Substitute(retention.predicate, positions), catalog.conventions);
  }
  std::map<RelationId, uint32_t> declared;
  for (const auto& [id, table] : stored) declared[table.relation] = id;
  for (const auto& [relation, id] : declared) {
    const TableLayout& layout = plan.tables[relation];
    for (const ForeignKey* key : catalog.RetentionKeys(id)) {
      Reference reference{
          .child = relation, .parent = stored.at(key->parent).relation, .children = {Path::Kind::kGroup}};
      IndexPlan index{{.relation = relation}, {}, true};
      for (const uint32_t column : InKeyOrder(catalog, catalog.tables[id], *key)) {
        const uint32_t position = stored.at(id).PositionOf(column);
        reference.columns.push_back(position);
        index.key.push_back(MakeColumn(layout.columns[position].type, position));
      }
      if (reference.columns != layout.group)
        reference.children = {Path::Kind::kIndex, AddIndex(plan, std::move(index))};
      plan.retention.references.push_back(std::move(reference));
    }
  }
}

}  // namespace viewkeeper
