#include "views/plan/ownership.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "views/plan/rewrite.h"

namespace viewkeeper {
namespace {

struct TableColumn {
  uint32_t table = 0;
  uint32_t column = 0;
};

// An equality between a column of `child` and the whole key of `parent`.
struct Tie {
  uint32_t child = 0;
  uint32_t column = 0;
  uint32_t parent = 0;

  friend auto operator<=>(const Tie&, const Tie&) = default;
};

// The table columns that a query's slots pass on unchanged.
class Origins {
 public:
  explicit Origins(const Query& query) {
    ForEachQuery(query, [&](const Query& nested) {
      for (const Source& source : nested.sources) Note(source);
      if (!nested.grouping) return;
      for (const GroupKey& key : nested.grouping->keys) passed_on_[key.slot] = key.value;
    });
  }

  std::optional<TableColumn> Of(const ExprPtr& expr) const {
    if (expr->kind != Expr::Kind::kColumn) return std::nullopt;
    if (columns_.contains(expr->slot)) return columns_.at(expr->slot);
    return passed_on_.contains(expr->slot) ? Of(passed_on_.at(expr->slot)) : std::nullopt;
  }

 private:
  void Note(const Source& source) {
    for (uint32_t i = 0; i < source.columns.size(); ++i) {
      const Slot slot = source.columns[i]->slot;
      if (source.kind == Source::Kind::kTable) columns_[slot] = {source.relation, i};
      if (source.kind == Source::Kind::kQueries) passed_on_[slot] = source.queries[0]->outputs[i];
    }
  }

  std::map<Slot, TableColumn> columns_;
  Substitution passed_on_;
};

void AddTies(const Catalog& catalog, const Query& query, std::map<Tie, int>& ties) {
  const Origins origins(query);
  const auto add = [&](const std::vector<ExprPtr>& conjuncts) {
    for (const ExprPtr& test : conjuncts) {
      for (size_t side = 0; side < 2 && IsKeyEquality(*test); ++side) {
        const auto child = origins.Of(test->args[side]);
        const auto parent = origins.Of(test->args[1 - side]);
        if (child && parent && child->table != parent->table &&
            catalog.tables[parent->table].key == std::vector{parent->column}) {
          ++ties[{child->table, child->column, parent->table}];
        }
      }
    }
  };
  ForEachQuery(query, [&](const Query& nested) {
    add(nested.where);
    for (const Source& source : nested.sources) add(source.on);
  });
}

bool Cascades(const Catalog& catalog, const Tie& tie) {
  return std::ranges::any_of(catalog.tables[tie.child].foreign_keys, [&](const ForeignKey& key) {
    return key.cascades && key.parent == tie.parent && key.columns == std::vector{tie.column};
  });
}

}  // namespace

std::map<uint32_t, Owner> FindOwners(const Catalog& catalog, const std::vector<Query>& queries) {
  std::map<Tie, int> ties;
  std::set<uint32_t> subjects;
  for (const Query& query : queries) {
    AddTies(catalog, query, ties);
    if (!query.sources.empty() && query.sources[0].kind == Source::Kind::kTable)
      subjects.insert(query.sources[0].relation);
  }
  std::set<uint32_t> parents;
  for (const auto& [tie, uses] : ties) parents.insert(tie.parent);

  // A row that can exist without its parent is not owned. Nor is one that has children and a view of its own.
  std::erase_if(ties, [&](const auto& entry) {
    const Tie& tie = entry.first;
    const Table& child = catalog.tables[tie.child];
    // A trigger-fed table declares no constraints, so only a foreign key shows that its column is optional.
    const bool required = child.columns[tie.column].not_null || std::ranges::count(child.key, tie.column) > 0 ||
                          std::ranges::count(child.foreign_keys, tie.parent, &ForeignKey::parent) == 0;
    return !Cascades(catalog, tie) && (!required || (parents.contains(tie.child) && subjects.contains(tie.child)));
  });
  std::set<uint32_t> owned;
  for (const auto& [tie, uses] : ties) owned.insert(tie.child);

  std::map<uint32_t, Owner> owners;
  std::map<uint32_t, std::tuple<bool, bool, int>> best;
  for (const auto& [tie, uses] : ties) {
    const std::tuple rank(Cascades(catalog, tie), !owned.contains(tie.parent), uses);
    if (owners.contains(tie.child) && rank <= best[tie.child]) continue;
    owners[tie.child] = {tie.parent, tie.column};
    best[tie.child] = rank;
  }
  return owners;
}

}  // namespace viewkeeper
