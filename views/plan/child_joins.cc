#include "views/plan/child_joins.h"

#include <algorithm>

#include "views/expr/resolve.h"
#include "views/plan/normalize.h"
#include "views/plan/reduction.h"

namespace viewkeeper {
namespace {

// Recognises `LEFT JOIN child ... WHERE child.id IS NULL`.
bool KeepsOnlyUnmatched(const Plan& plan, const Query& query, const Source& source) {
  const RelationPlan& relation = plan.relations[source.relation];
  return std::ranges::any_of(query.where, [&](const ExprPtr& test) {
    if (test->kind != Expr::Kind::kCall || test->function->name != "IS NULL") return false;
    const ExprPtr& column = test->args[0];
    if (column->kind != Expr::Kind::kColumn || column->type.Is(TypeId::kRecord) || !Find(source.columns, column))
      return false;
    return (relation.is_table && Find(*ColumnsAt(source, relation.key), column)) ||
           std::ranges::any_of(source.on, [&](const ExprPtr& on) { return IsNullWith(on, {column->slot}); });
  });
}

}  // namespace

SplitJoin SplitLeftJoin(const Plan& plan, const Query& query, size_t position) {
  const Source& source = query.sources[position];
  Query matches = SelectAll(source);
  matches.where = source.on;
  Query unmatched = query;
  DropSource(unmatched, position);
  unmatched.where.push_back(
      Resolver(plan.catalog.conventions)
          .Not(std::make_shared<const Expr>(Expr{.kind = Expr::Kind::kExists,
                                                 .type = Type::Of(TypeId::kBool),
                                                 .query = std::make_shared<Query>(std::move(matches))})));
  SplitJoin split{.unmatched = Normalize(std::move(unmatched))};
  if (KeepsOnlyUnmatched(plan, query, source)) return split;
  Query matched = query;
  matched.sources[position] = SelectAll(source).sources[0];
  matched.where.insert(matched.where.begin(), source.on.begin(), source.on.end());
  split.matched = Normalize(std::move(matched));
  return split;
}

std::optional<Query> GroupBeforeJoining(const Query& query, const JoinOrder& order, Slot& next_slot) {
  const auto is_child = [](const Join& join) { return join.reach != Reach::kOne; };
  if (!query.grouping || std::ranges::count_if(order.joins, is_child) != 1 || is_child(order.joins[0]))
    return std::nullopt;
  const size_t position = std::ranges::find_if(order.joins, is_child)->source;
  const Source& child = query.sources[position];
  const SlotSet own = SlotsOf(child);

  Query children{.sources = {child}, .grouping = Grouping{.calls = query.grouping->calls}};
  Query parents{.sources = query.sources, .having = query.having, .outputs = query.outputs};
  parents.sources.erase(parents.sources.begin() + static_cast<ptrdiff_t>(position));
  for (const ExprPtr& test : query.where) (Overlap(FreeSlots(test), own) ? children : parents).where.push_back(test);
  Substitution results;
  for (const GroupKey& key : query.grouping->keys) {
    // A key is evaluated once for each use afterwards, which a subquery should not be.
    if (Overlap(FreeSlots(key.value), own) || HasSubquery(key.value)) return std::nullopt;
    results[key.slot] = key.value;
  }
  if (Overlap(FreeSlots(parents), own) || !ReadsOneRelation(children)) return std::nullopt;

  // With a key, a parent without children gets no row.
  if (!child.left_join) children.grouping->keys.push_back({MakeTrue(), next_slot++});
  Source totals{.kind = Source::Kind::kQueries};
  for (const AggregateCall& call : query.grouping->calls) {
    children.outputs.push_back(MakeColumn(call.aggregate.type, call.slot));
    results[call.slot] = totals.columns.emplace_back(MakeColumn(call.aggregate.type, next_slot++));
  }
  Substitute(parents, results);
  totals.queries = {std::make_shared<const Query>(std::move(children))};
  parents.sources.push_back(std::move(totals));
  return Normalize(std::move(parents));
}

}  // namespace viewkeeper
