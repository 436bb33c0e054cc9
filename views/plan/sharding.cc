#include "views/plan/sharding.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "views/plan/normalize.h"
#include "views/plan/plan.h"
#include "views/plan/rewrite.h"

namespace viewkeeper {
namespace {

// For each column of the root's key, the slots (or the positions among outputs) that hold it.
using Holders = std::vector<std::set<uint32_t>>;

// Where the key of the root that a row belongs to can be read.
struct RootKey {
  explicit RootKey(size_t columns) : or_null(columns), exact(columns) {}

  Holders or_null;  // Enough for a join, in which NULL finds nothing.
  Holders exact;    // Needed for a group, since all NULLs make one.
};

// What a shard gives for a query or a source.
struct Reach {
  RootKey root;
  // Empty if it gives every row. Otherwise it gives those of its own roots, and this table is why.
  std::string divided_by;
  std::set<std::string> orphans;  // The tables whose rows show even if they have no root.
  SlotSet row_key;                // Of a table.
};

using Equalities = std::vector<std::pair<Slot, Slot>>;

bool IsPlainText(const Type& type) { return type.Is(TypeId::kText) || type.Is(TypeId::kVarchar); }

bool AreAlike(const Type& left, const Type& right) {
  return (left.IsInteger() && right.IsInteger()) || (IsPlainText(left) && IsPlainText(right)) ||
         (left.Is(TypeId::kUuid) && right.Is(TypeId::kUuid));
}

// The slot whose value `expr` passes on unchanged.
std::optional<Slot> BareSlot(const ExprPtr& expr) {
  if (expr->kind == Expr::Kind::kColumn) return expr->slot;
  const bool keeps_value = expr->kind == Expr::Kind::kCall && expr->function->name == "cast" &&
                           AreAlike(expr->type, expr->args[0]->type) && expr->type.precision < 0;
  return keeps_value ? BareSlot(expr->args[0]) : std::nullopt;
}

// Each both ways round.
void AddEqualities(const std::vector<ExprPtr>& conjuncts, Equalities& equalities) {
  for (const ExprPtr& test : conjuncts) {
    if (!IsKeyEquality(*test) || !AreAlike(test->args[0]->type, test->args[1]->type)) continue;
    const std::optional<Slot> left = BareSlot(test->args[0]);
    const std::optional<Slot> right = BareSlot(test->args[1]);
    if (left && right) equalities.insert(equalities.end(), {{*left, *right}, {*right, *left}});
  }
}

// In the rows for which the equalities hold.
RootKey Implied(RootKey root, const Equalities& equalities) {
  for (size_t i = 0; i < root.exact.size(); ++i) {
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const auto& [known, other] : equalities) {
        if (!root.or_null[i].contains(known)) continue;
        root.or_null[i].insert(other);
        has_grown |= root.exact[i].insert(other).second;
      }
    }
  }
  return root;
}

bool MeetsEach(const Holders& left, const Holders& right) {
  return std::ranges::equal(left, right, [](const auto& one, const auto& other) { return Overlap(one, other); });
}

void Add(const RootKey& more, bool may_be_null, RootKey& root) {
  for (size_t i = 0; i < root.exact.size(); ++i) {
    root.or_null[i].insert(more.or_null[i].begin(), more.or_null[i].end());
    if (!may_be_null) root.exact[i].insert(more.exact[i].begin(), more.exact[i].end());
  }
}

// Notes that `to` has the value of `from`.
void PassOn(const RootKey& root, std::optional<uint32_t> from, uint32_t to, RootKey& result) {
  for (size_t i = 0; from && i < root.exact.size(); ++i) {
    if (root.or_null[i].contains(*from)) result.or_null[i].insert(to);
    if (root.exact[i].contains(*from)) result.exact[i].insert(to);
  }
}

uint32_t ColumnNamed(const Table& table, const std::string& name) {
  return static_cast<uint32_t>(std::ranges::find(table.columns, name, &Column::name) - table.columns.begin());
}

// A query's first routed source sets the root of each row, unless an enclosing query has. Every other one must be
// joined to that root, and every group must lie within it. What cannot be shown so throws a Failure.
class ReachFinder {
 public:
  ReachFinder(const Catalog& catalog, const Sharding& sharding)
      : catalog_(catalog), sharding_(sharding), root_(sharding.tables[0].name) {}

  // Requires: those that it reads have been added.
  const Reach& AddView(uint32_t view) {
    return views_.emplace(view, OfQuery(NormalizeUnordered(*catalog_.views[view].query), Unknown())).first->second;
  }

 private:
  // A query's rows once its sources are joined.
  struct Joined {
    RootKey root;
    std::string divided_by;
    std::set<std::string> orphans;
    std::vector<SlotSet> row_keys;  // Each names one row of a routed table, and so its root.
  };

  RootKey Unknown() const { return RootKey(sharding_.root_key.size()); }

  // An expression's subquery must not be divided at all, which its caller tells better.
  Reach OfQuery(Query query, const RootKey& outer, bool is_in_expression = false) const {
    Joined joined = Join(query, outer);
    for (const ExprPtr& test : query.where) CheckSubqueries(test, joined.root);
    ForEachRowInput(query, [&](const ExprPtr& input) { CheckSubqueries(input, joined.root); });
    if (!joined.divided_by.empty() && !is_in_expression) CheckStep(query, joined);
    if (query.grouping) {
      for (const GroupKey& key : query.grouping->keys) PassOn(joined.root, BareSlot(key.value), key.slot, joined.root);
    }
    for (const ExprPtr& test : query.having) CheckSubqueries(test, joined.root);
    Reach reach{Unknown(), joined.divided_by, joined.orphans};
    for (uint32_t i = 0; i < query.outputs.size(); ++i) {
      CheckSubqueries(query.outputs[i], joined.root);
      if (!reach.divided_by.empty()) PassOn(joined.root, BareSlot(query.outputs[i]), i, reach.root);
    }
    return reach;
  }

  Joined Join(Query& query, const RootKey& outer) const {
    Equalities inner;
    AddEqualities(query.where, inner);
    Joined joined{Implied(outer, inner)};
    bool has_routed = false;
    for (Source& source : query.sources) {
      const Reach reach = OfSource(source, joined.root);
      Equalities equalities = inner;
      AddEqualities(source.on, equalities);
      const RootKey matched = Implied(joined.root, equalities);
      if (!reach.divided_by.empty()) {
        if (MeetsEach(reach.root.or_null, matched.or_null)) {
          if (!source.left_join) joined.orphans.clear();
        } else if (!has_routed && !source.left_join) {
          joined = {Unknown(), reach.divided_by, reach.orphans};
        } else {
          RefuseJoin(reach.divided_by, has_routed);
        }
        has_routed = true;
        Add(reach.root, source.left_join, joined.root);
        joined.root = Implied(joined.root, inner);
        if (!source.left_join && !reach.row_key.empty()) joined.row_keys.push_back(reach.row_key);
      }
      ForEachExpr(source, [&](const ExprPtr& expr) { CheckSubqueries(expr, joined.root); });
    }
    return joined;
  }

  Reach OfSource(const Source& source, const RootKey& outer) const {
    Reach reach = source.kind == Source::Kind::kTable  ? OfTable(catalog_.tables[source.relation])
                  : source.kind == Source::Kind::kView ? OfView(source.relation)
                                                       : OfBranches(source, outer);
    Reach in_slots{Unknown(), reach.divided_by, reach.orphans};
    for (uint32_t i = 0; i < source.columns.size(); ++i) {
      PassOn(reach.root, i, source.columns[i]->slot, in_slots.root);
      if (reach.row_key.contains(i)) in_slots.row_key.insert(source.columns[i]->slot);
    }
    return in_slots;
  }

  Reach OfTable(const Table& table) const {
    const RoutedTable* routed = sharding_.Find(table.QualifiedName());
    if (routed == nullptr) return {Unknown()};
    Reach reach{Unknown(), routed->name, {routed->name}, {table.key.begin(), table.key.end()}};
    for (size_t i = 0; i < routed->columns.size(); ++i)
      reach.root.or_null[i] = reach.root.exact[i] = {ColumnNamed(table, routed->columns[i])};
    return reach;
  }

  Reach OfView(uint32_t view) const {
    if (views_.contains(view)) return views_.at(view);
    Throw(sqlstate::kNotSupported, "it reads view {}", catalog_.views[view].name);
  }

  Reach OfBranches(const Source& source, const RootKey& outer) const {
    if (source.queries.empty()) return {Unknown()};
    Reach all = OfQuery(*source.queries[0], outer);
    for (const QueryPtr& query : std::span(source.queries).subspan(1)) {
      const Reach branch = OfQuery(*query, outer);
      const std::string& table = all.divided_by.empty() ? branch.divided_by : all.divided_by;
      if (source.kind == Source::Kind::kRecursive && !table.empty())
        Refuse(fmt::format("a recursive query reads {}", table),
               "put it in a subquery that is joined by " + IdOf(table));
      if (all.divided_by.empty() != branch.divided_by.empty())
        Refuse(fmt::format("it unites rows of {} with rows that belong to no row of {}", table, root_),
               "make two views of it");
      all.orphans.insert(branch.orphans.begin(), branch.orphans.end());
      for (size_t i = 0; i < all.root.exact.size(); ++i) {
        std::erase_if(all.root.or_null[i], [&](uint32_t column) { return !branch.root.or_null[i].contains(column); });
        std::erase_if(all.root.exact[i], [&](uint32_t column) { return !branch.root.exact[i].contains(column); });
      }
    }
    return all;
  }

  void CheckSubqueries(const ExprPtr& expr, const RootKey& root) const {
    for (const ExprPtr& arg : expr->args) CheckSubqueries(arg, root);
    if (!expr->query) return;
    const std::string table = OfQuery(*expr->query, root, /*is_in_expression=*/true).divided_by;
    if (table.empty()) return;
    Refuse(fmt::format("a subquery reads the rows of {} that belong to any row of {}", table, root_),
           fmt::format("have it compare {} with the outer row's", IdOf(table)));
  }

  void CheckStep(const Query& query, const Joined& joined) const {
    const bool only_sorts = query.pick && !query.pick->limit && query.pick->offset == 0;
    if (!HasStep(query) || only_sorts) return;
    SlotSet keys;
    for (const ExprPtr& key : StepKeys(query)) {
      if (const std::optional<Slot> slot = BareSlot(key)) keys.insert(*slot);
    }
    if (MeetsEach(joined.root.exact, Holders(joined.root.exact.size(), keys))) return;
    if (std::ranges::any_of(joined.row_keys, [&](const SlotSet& key) { return Within(key, keys); })) return;
    const std::string_view step = query.grouping    ? "an aggregate, GROUP BY or DISTINCT"
                                  : query.windowing ? "a window"
                                                    : "a LIMIT, OFFSET or DISTINCT ON";
    Refuse(
        fmt::format("{} takes together rows of {} that belong to different rows of {}", step, joined.divided_by, root_),
        fmt::format("group or partition by {} too", IdOf(joined.divided_by)));
  }

  [[noreturn]] void RefuseJoin(const std::string& table, bool follows_routed) const {
    if (follows_routed)
      Refuse(fmt::format("{} is not joined by the key of {}", table, root_), "join on " + IdOf(table) + " too");
    Refuse(fmt::format("an outer join asks whether any row of {} matches, in any shard", table),
           "make it an inner join");
  }

  std::string IdOf(const std::string& table) const {
    return fmt::format("{}({})", table, absl::StrJoin(sharding_.Find(table)->columns, ", "));
  }

  [[noreturn]] static void Refuse(const std::string& why, const std::string& cure) {
    Throw(MakeError(sqlstate::kNotSupported, "{}", why)
              .WithHint(cure + ", or keep the view on an instance that is not sharded"));
  }

  const Catalog& catalog_;
  const Sharding& sharding_;
  const std::string& root_;
  std::map<uint32_t, Reach> views_;
};

const Table& TableNamed(const Catalog& catalog, const std::string& name) {
  return *std::ranges::find(catalog.tables, name, &Table::QualifiedName);
}

std::vector<Type> RootKeyTypes(const Catalog& catalog, const std::vector<RoutedTable>& tables) {
  std::vector<Type> types;
  for (const RoutedTable& routed : tables) {
    const Table& table = TableNamed(catalog, routed.name);
    for (size_t i = 0; i < routed.columns.size(); ++i) {
      const Type& type = table.columns.at(ColumnNamed(table, routed.columns[i])).type;
      if (i == types.size()) types.push_back(type);
      if (AreAlike(type, types[i])) continue;
      Throw(MakeError(sqlstate::kNotSupported, "column {} of {} has the type {}, by which rows cannot be sharded",
                      routed.columns[i], routed.name, type.Name())
                .WithHint("the root's key must be of integers, text, varchar or uuid, and alike in every table")
                .At(table.place));
    }
  }
  return types;
}

// A row is kept only while those that it refers to are, so they must be in its shard.
void CheckRetention(const Plan& plan, const Sharding& sharding) {
  for (const TableLayout& layout : plan.tables) {
    const std::string name = layout.QualifiedName();
    const Table& table = TableNamed(plan.catalog, name);
    const RoutedTable* routed = sharding.Find(name);
    for (const ForeignKey* key :
         plan.catalog.RetentionKeys(static_cast<uint32_t>(&table - plan.catalog.tables.data()))) {
      const Table& parent = plan.catalog.tables[key->parent];
      const RoutedTable* routed_parent = sharding.Find(parent.QualifiedName());
      if (routed_parent == nullptr) continue;
      std::set<std::pair<std::string, std::string>> links;
      for (size_t i = 0; i < key->columns.size(); ++i)
        links.emplace(table.columns[key->columns[i]].name, parent.columns[key->parent_columns[i]].name);
      const auto is_link = [&](const std::string& from, const std::string& to) { return links.contains({from, to}); };
      if (routed != nullptr && std::ranges::equal(routed->columns, routed_parent->columns, is_link)) continue;
      Throw(MakeError(sqlstate::kNotSupported, "retention follows a foreign key from {} to {}, which may cross shards",
                      table.QualifiedName(), parent.QualifiedName())
                .WithHint("leave that key out of the schema files, or give it the root's id on both sides")
                .At(table.place));
    }
  }
}

}  // namespace

const RoutedTable* Sharding::Find(std::string_view table) const {
  const auto found = std::ranges::find(tables, table, &RoutedTable::name);
  return found == tables.end() ? nullptr : &*found;
}

Result<Sharding> PlanSharding(const Plan& plan, std::vector<RoutedTable> tables) {
  return Catch([&] {
    const Catalog& catalog = plan.catalog;
    Sharding sharding{.tables = std::move(tables)};
    sharding.root_key = RootKeyTypes(catalog, sharding.tables);
    CheckRetention(plan, sharding);
    ReachFinder finder(catalog, sharding);
    std::optional<Error> refusal;
    std::vector<std::string> also_refused;
    for (uint32_t id = 0; id < catalog.views.size(); ++id) {
      const View& view = catalog.views[id];
      const Result<Reach> reach = Catch([&] { return finder.AddView(id); });
      if (reach.ok()) {
        sharding.views.push_back({!reach->divided_by.empty(), reach->root.or_null});
        for (RoutedTable& table : sharding.tables) table.shows_orphans |= reach->orphans.contains(table.name);
      } else if (refusal) {
        also_refused.push_back(view.name);
      } else {
        refusal = Error(reach.error()).At(view.place);
        refusal->message = fmt::format("view {} crosses shards: {}", view.name, refusal->message);
      }
    }
    if (!also_refused.empty()) refusal->message += "; so do: " + absl::StrJoin(also_refused, ", ");
    if (refusal) Throw(*refusal);
    return sharding;
  });
}

std::string ExplainSharding(const Plan& plan, const Sharding& sharding) {
  std::string text = fmt::format("shards, by the key of {}\n", sharding.tables[0].name);
  for (const TableLayout& table : plan.tables) {
    const RoutedTable* routed = sharding.Find(table.QualifiedName());
    text +=
        fmt::format("  table {}: {}\n", table.QualifiedName(),
                    routed != nullptr ? "divided by " + absl::StrJoin(routed->columns, ", ") : "whole in each shard");
  }
  for (const ViewPlan& view : plan.views) {
    const ShardedView& shards = sharding.views[view.catalog_view];
    text += fmt::format("  view {}: {}", plan.ViewOf(view).name, shards.is_divided ? "divided" : "whole in each shard");
    if (shards.is_divided && view.key) {
      const Holders key(shards.root_columns.size(), {view.key->begin(), view.key->end()});
      text += MeetsEach(shards.root_columns, key) ? "; a read by key asks one shard"
                                                  : "; a read by key may ask every shard";
    }
    text += "\n";
  }
  return text;
}

}  // namespace viewkeeper
