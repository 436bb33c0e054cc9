#include <algorithm>

#include "views/sql/binder.h"
#include "views/sql/limits.h"

namespace viewkeeper::sql {
namespace {

using Sets = std::vector<std::vector<size_t>>;

void CheckCount(size_t sets, const Site& site) {
  if (sets <= kGroupingSetsMax) return;
  site.Fail(sqlstate::kLimitExceeded, fmt::format("there are more than {} grouping sets", kGroupingSetsMax),
            "list the sets that are needed with GROUPING SETS");
}

// The union of each set on the left with each on the right.
Sets Product(const Sets& left, const Sets& right, const Site& site) {
  CheckCount(left.size() * right.size(), site);
  Sets product;
  for (const auto& first : left) {
    for (const auto& second : right) std::ranges::set_union(first, second, std::back_inserter(product.emplace_back()));
  }
  return product;
}

bool Has(const std::vector<size_t>& set, size_t key) { return std::ranges::binary_search(set, key); }

std::optional<size_t> FindKey(const std::vector<GroupKey>& keys, const Expr& value) {
  const auto found = std::ranges::find_if(keys, [&](const GroupKey& key) { return SameExpr(*key.value, value); });
  return found == keys.end() ? std::nullopt : std::optional<size_t>(found - keys.begin());
}

}  // namespace

// Makes expressions read a grouping's slots in place of the columns that went into it.
class Binder::GroupedReads final : public Rewriter {
 public:
  GroupedReads(Binder& binder, const Scope& scope, const Query& input, const GroupingSets& sets, Grouping& grouping)
      : Rewriter(binder.effort_), binder_(binder), scope_(scope), grouping_(grouping), one_set_(sets.size() == 1) {
    for (const Source& source : input.sources) {
      for (const ExprPtr& column : source.columns) inputs_.insert(column->slot);
    }
    const auto always_grouped = [&](const ExprPtr& column) {
      const std::optional<size_t> key = FindKey(grouping.keys, *column);
      return key && std::ranges::all_of(sets, [&](const auto& set) { return Has(set, *key); });
    };
    for (const KeyedColumns& table : scope.keyed) {
      if (!std::ranges::all_of(table.key, always_grouped)) continue;
      for (const ExprPtr& column : table.all) dependent_.insert(column->slot);
    }
  }

  ExprPtr Rewrite(const ExprPtr& expr) override {
    for (const GroupKey& key : grouping_.keys) {
      if (Matches(key.value, expr)) return MakeColumn(expr->type, key.slot);
    }
    if (expr->kind != Expr::Kind::kColumn) return Rewriter::Rewrite(expr);
    if (one_set_ && std::ranges::count(scope_.groupings, expr->slot, &GroupingCall::slot) > 0) return MakeInt(0);
    if (!inputs_.contains(expr->slot)) return expr;
    if (!dependent_.contains(expr->slot)) Ungrouped(*expr);
    const ExprPtr input = binder_.columns_[expr->slot];
    const Slot slot = binder_.NewColumn(input->type, binder_.IsNotNull(*input))->slot;
    grouping_.keys.push_back({input, slot, true});
    return MakeColumn(expr->type, slot);
  }

 private:
  static bool Matches(const ExprPtr& key, const ExprPtr& expr) {
    if (key->kind != expr->kind) return false;
    if (key->kind == Expr::Kind::kConstant) return key == expr;  // The item that GROUP BY names, not its like.
    if (key->kind == Expr::Kind::kColumn) return key->slot == expr->slot;
    return SameExpr(*key, *expr);
  }

  [[noreturn]] void Ungrouped(const Expr& column) const {
    auto& references = binder_.references_;
    auto found = references.find(&column);
    if (found == references.end()) {
      found = std::ranges::find_if(references, [&](const auto& entry) { return entry.first->slot == column.slot; });
    }
    const bool known = found != references.end();
    (known ? found->second.site : binder_.site_)
        .Fail(kGroupingError,
              fmt::format("{} must appear in the GROUP BY clause or be used in an aggregate function",
                          known ? "column " + found->second.name : "each column"),
              "group by it or by its table's primary key, or wrap it in an aggregate such as min()");
  }

  Binder& binder_;
  const Scope& scope_;
  Grouping& grouping_;
  bool one_set_;
  std::set<Slot> inputs_;
  std::set<Slot> dependent_;
};

void Binder::BindGrouping(const PgQuery__SelectStmt& select, Scope& scope, Query& query, Projection& projection) {
  if (select.n_group_clause == 0 && select.having_clause == nullptr && scope.aggregates.empty() &&
      scope.groupings.empty()) {
    return;
  }
  scope.clause = {.name = "GROUP BY", .sets = true};
  Grouping grouping;
  GroupingSets sets = {{}};
  for (const Node* item : PG_LIST(select, group_clause)) {
    sets = Product(sets, BindGroupItem(*item, scope, projection, grouping.keys), At(*item));
  }
  if (select.group_distinct) {
    std::ranges::sort(sets);
    sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
  }
  grouping.calls = scope.aggregates;
  for (const GroupingCall& call : scope.groupings) {
    if (std::ranges::all_of(call.args, [&](const ExprPtr& arg) { return FindKey(grouping.keys, *arg).has_value(); }))
      continue;
    call.site.Fail(kGroupingError, "arguments to GROUPING must be grouping expressions of the associated query level",
                   "write them as in GROUP BY");
  }
  AddGroupedSetCalls(scope, query, grouping.keys);

  GroupedReads grouped(*this, scope, query, sets, grouping);
  for (Target& target : projection.targets) {
    const Override site(site_, target.site);
    grouped(target.value);
  }
  EditExprs(projection.having, std::ref(grouped));
  EditExprs(projection.order, std::ref(grouped));
  EditExprs(projection.distinct_on, std::ref(grouped));
  for (Windowing& windowing : scope.windows) EditExprs(windowing, std::ref(grouped));
  for (SetCall& call : scope.sets) grouped.RewriteSource(call.source);

  if (sets.size() == 1) {
    query.grouping = std::move(grouping);
    query.having = std::move(projection.having);
  } else {
    query = UniteGroupingSets(query, grouping, sets, scope);
    query.where = std::move(projection.having);
  }
}

Binder::GroupingSets Binder::BindGroupItem(const Node& node, Scope& scope, const Projection& projection,
                                           std::vector<GroupKey>& keys) {
  const auto level = effort_.Enter();
  const Site site = At(node);
  GroupingSets sets = {{}};
  if (node.node_case == PG_NODE(ROW_EXPR) &&
      node.row_expr->row_format == PG_ENUM(COERCION_FORM, COERCE_IMPLICIT_CAST)) {
    for (const Node* part : PG_LIST(*node.row_expr, args)) {
      sets = Product(sets, BindGroupItem(*part, scope, projection, keys), site);
    }
    return sets;
  }
  if (node.node_case != PG_NODE(GROUPING_SET)) return {{BindGroupKey(node, scope, projection, keys)}};

  const PgQuery__GroupingSetKind kind = node.grouping_set->kind;
  if (kind == PG_ENUM(GROUPING_SET_KIND, GROUPING_SET_SETS)) sets.clear();
  for (const Node* part : PG_LIST(*node.grouping_set, content)) {
    GroupingSets item = BindGroupItem(*part, scope, projection, keys);
    if (kind == PG_ENUM(GROUPING_SET_KIND, GROUPING_SET_ROLLUP)) item = Product({sets.back()}, item, site);
    if (kind == PG_ENUM(GROUPING_SET_KIND, GROUPING_SET_CUBE)) item = Product(sets, item, site);
    Append(sets, std::move(item));
    CheckCount(sets.size(), site);
  }
  return sets;
}

size_t Binder::BindGroupKey(const Node& node, Scope& scope, const Projection& projection, std::vector<GroupKey>& keys) {
  // Unlike in ORDER BY, an input column's name comes before an output's.
  const bool input =
      node.node_case == PG_NODE(COLUMN_REF) &&
      std::ranges::count(scope.names.columns, WordOf(node.column_ref->fields[0]), &NamedColumn::name) > 0;
  const Target* target = input ? nullptr : FindTarget(node, projection.targets, "GROUP BY");
  const ExprPtr value = Comparable(target != nullptr ? target->value : BindExpr(node, scope), At(node));
  CheckReadsNoCall(value, scope, At(node), "GROUP BY");
  if (const std::optional<size_t> known = FindKey(keys, *value)) return *known;
  keys.push_back({value, NewColumn(value->type, IsNotNull(*value))->slot});
  CheckLength(keys.size(), "grouping keys", At(node));
  return keys.size() - 1;
}

// The set-returning functions that the keys read run before grouping.
void Binder::AddGroupedSetCalls(Scope& scope, Query& query, const std::vector<GroupKey>& keys) {
  std::vector<ExprPtr> readers;
  readers.reserve(keys.size());
  for (const GroupKey& key : keys) readers.push_back(key.value);
  std::vector<SetCall> early;
  for (size_t i = scope.sets.size(); i-- > 0;) {
    Source& source = scope.sets[i].source;
    if (std::ranges::none_of(readers, [&](const ExprPtr& reader) { return Reads(reader, source); })) continue;
    const ExprPtr inputs = Inputs(source);
    CheckReadsNoCall(inputs, scope, scope.sets[i].site, "GROUP BY");
    readers.push_back(inputs);
    early.push_back(std::move(scope.sets[i]));
    scope.sets.erase(scope.sets.begin() + static_cast<ptrdiff_t>(i));
  }
  AddSetCalls(query, std::move(early));
}

// A UNION ALL of one grouping for each set, in which the slots of `all` can be read.
Query Binder::UniteGroupingSets(const Query& input, const Grouping& all, const GroupingSets& sets, const Scope& scope) {
  Source source{.kind = Source::Kind::kQueries};
  for (const GroupKey& key : all.keys) source.columns.push_back(columns_[key.slot]);
  for (const AggregateCall& call : all.calls) source.columns.push_back(columns_[call.slot]);
  for (const GroupingCall& call : scope.groupings) source.columns.push_back(columns_[call.slot]);
  for (const GroupKey& key : all.keys) not_null_[key.slot] = false;

  for (const std::vector<size_t>& set : sets) {
    effort_.Spend(source.columns.size());
    Query branch = input;
    Grouping& grouping = branch.grouping.emplace(Grouping{.calls = all.calls});
    branch.outputs = source.columns;
    for (size_t i = 0; i < all.keys.size(); ++i) {
      if (all.keys[i].dependent || Has(set, i)) {
        grouping.keys.push_back(all.keys[i]);
      } else {
        branch.outputs[i] = MakeNull(branch.outputs[i]->type);
      }
    }
    size_t output = all.keys.size() + all.calls.size();
    for (const GroupingCall& call : scope.groupings) {
      int32_t left_out = 0;
      for (const ExprPtr& arg : call.args)
        left_out = left_out * 2 + (Has(set, FindKey(all.keys, *arg).value()) ? 0 : 1);
      branch.outputs[output++] = MakeInt(left_out);
    }
    source.queries.push_back(std::make_shared<const Query>(std::move(branch)));
  }
  return {.sources = {std::move(source)}};
}

}  // namespace viewkeeper::sql
