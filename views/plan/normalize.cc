#include "views/plan/normalize.h"

#include <algorithm>
#include <utility>

#include "views/catalog/unread_results.h"
#include "views/plan/rewrite.h"

namespace viewkeeper {
namespace {

// Each level of subqueries that reads a computed column twice doubles the expression.
constexpr size_t kExpressionNodesMax = 100'000;

void CheckSize(const ExprPtr& expr, size_t& nodes) {
  if (++nodes > kExpressionNodesMax) {
    Throw(MakeError(sqlstate::kLimitExceeded, "an expression has over {} parts once subqueries are inlined",
                    kExpressionNodesMax)
              .WithHint("make one of the inner queries a materialized view"));
  }
  for (const ExprPtr& arg : expr->args) CheckSize(arg, nodes);
}

void SubstituteChecked(Query& query, const Substitution& with) {
  Substitute(query, with);
  ForEachExpr(query, [](ExprPtr& expr) {
    size_t nodes = 0;
    CheckSize(expr, nodes);
  });
}

template <typename T>
void Append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

bool IsInnerSubquery(const Source& source) {
  return source.kind == Source::Kind::kQueries && source.queries.size() == 1 && !source.left_join;
}

bool OnlySorts(const Query& query) { return query.pick && !query.pick->limit && query.pick->offset == 0; }

bool PullUpSubquery(Query& query) {
  const auto found = std::ranges::find_if(
      query.sources, [](const Source& source) { return IsInnerSubquery(source) && !HasStep(*source.queries[0]); });
  if (found == query.sources.end()) return false;
  const Source source = *found;
  const Query& inner = *source.queries[0];
  const auto position = found - query.sources.begin();
  query.sources.erase(found);
  SubstituteChecked(query, OutputsOf(source, *source.queries[0]));
  query.sources.insert(query.sources.begin() + position, inner.sources.begin(), inner.sources.end());
  query.where.insert(query.where.begin(), inner.having.begin(), inner.having.end());
  query.where.insert(query.where.begin(), inner.where.begin(), inner.where.end());
  return true;
}

// A query that only filters and projects one subquery becomes that subquery's last phase.
bool MergeIntoSubquery(Query& query) {
  if (HasStep(query) || query.sources.size() != 1 || !IsInnerSubquery(query.sources[0])) return false;
  const Source source = query.sources[0];
  query.sources.clear();
  SubstituteChecked(query, OutputsOf(source, *source.queries[0]));
  Query merged = *source.queries[0];
  Append(merged.having, query.where);
  Append(merged.having, query.having);
  merged.outputs = query.outputs;
  query = std::move(merged);
  return true;
}

// A subquery's ORDER BY promises nothing once its rows are joined, but people do feed jsonb_agg that way.
bool DropIdleOrdering(Query& query) {
  if (query.sources.size() < 2 || query.grouping) return false;
  for (Source& source : query.sources) {
    if (!IsInnerSubquery(source) || !OnlySorts(*source.queries[0])) continue;
    auto unsorted = std::make_shared<Query>(*source.queries[0]);
    unsorted->pick.reset();
    source.queries[0] = std::move(unsorted);
    return true;
  }
  return false;
}

// A left join whose rows of NULLs cannot pass the WHERE is an inner join.
bool TightenLeftJoin(Query& query) {
  for (Source& source : query.sources) {
    if (!source.left_join) continue;
    const SlotSet slots = SlotsOf(source);
    if (std::ranges::any_of(query.where, [&](const ExprPtr& test) { return IsNullWith(test, slots); })) {
      query.where.insert(query.where.begin(), source.on.begin(), source.on.end());
      source.on.clear();
      source.left_join = false;
      return true;
    }
  }
  return false;
}

bool NeverHolds(const std::vector<ExprPtr>& conjuncts) {
  return std::ranges::any_of(
      conjuncts, [](const ExprPtr& test) { return test->kind == Expr::Kind::kConstant && !test->constant.is_true(); });
}

bool DropSourceWithoutRows(Query& query) {
  const bool no_rows = NeverHolds(query.where);
  const auto found = std::ranges::find_if(
      query.sources, [&](const Source& source) { return no_rows || (source.left_join && NeverHolds(source.on)); });
  if (found == query.sources.end()) return false;
  DropSource(query, static_cast<size_t>(found - query.sources.begin()));
  return true;
}

void SplitConjuncts(std::vector<ExprPtr>& conjuncts) {
  std::vector<ExprPtr> flat;
  for (const ExprPtr& test : conjuncts) {
    std::vector<ExprPtr> parts = {test};
    if (test->kind == Expr::Kind::kAnd) SplitConjuncts(parts = test->args);
    if (test->kind != Expr::Kind::kConstant || !test->constant.is_true()) Append(flat, parts);
  }
  conjuncts = std::move(flat);
}

// The greatest value that `slot` can have if the test holds, for a test such as `slot <= 3`.
std::optional<int64_t> UpperBound(const Expr& test, Slot slot) {
  if (test.kind != Expr::Kind::kCall || test.args.size() != 2) return std::nullopt;
  const bool flipped = test.args[0]->kind == Expr::Kind::kConstant;
  const Expr& column = *test.args[flipped ? 1 : 0];
  const Expr& bound = *test.args[flipped ? 0 : 1];
  if (column.kind != Expr::Kind::kColumn || column.slot != slot || bound.kind != Expr::Kind::kConstant ||
      bound.constant.kind() != Value::Kind::kInt) {
    return std::nullopt;
  }
  const int64_t number = std::max<int64_t>(bound.constant.as_int(), 1);
  const std::string& name = test.function->name;
  if (name == (flipped ? ">" : "<")) return number - 1;
  return name == "=" || name == (flipped ? ">=" : "<=") ? std::optional(number) : std::nullopt;
}

// Recognises `rank() OVER (...) <= n` and its like, and puts that call first.
void NoteRowsNeeded(Query& query) {
  if (!query.windowing) return;
  std::vector<WindowCall>& calls = query.windowing->calls;
  const auto reads_later_rows = [](const WindowCall& call) { return call.kind > WindowCall::Kind::kDenseRank; };
  if (std::ranges::any_of(calls, reads_later_rows)) return;
  for (WindowCall& call : calls) {
    for (const ExprPtr& test : query.having) {
      query.windowing->rows_needed = UpperBound(*test, call.slot);
      if (query.windowing->rows_needed) return std::swap(call, calls[0]);
    }
  }
}

using QueryEditor = absl::FunctionRef<void(Query&)>;

void EditQuery(QueryPtr& query, QueryEditor edit) {
  auto copy = std::make_shared<Query>(*query);
  edit(*copy);
  query = std::move(copy);
}

void EditSubqueries(ExprPtr& expr, QueryEditor edit) {
  if (!expr->query) {
    expr = EditArgs(expr, [&](ExprPtr& arg) { EditSubqueries(arg, edit); });
    return;
  }
  auto copy = std::make_shared<Expr>(*expr);
  EditQuery(copy->query, [&](Query& query) {
    if (expr->kind == Expr::Kind::kExists) query.outputs.clear();
    edit(query);
    if (expr->kind == Expr::Kind::kExists && !HasStep(query)) query.pick = Pick{.limit = 1};
  });
  expr = std::move(copy);
}

void EditNested(Query& query, QueryEditor edit) {
  for (Source& source : query.sources) {
    for (QueryPtr& nested : source.queries) EditQuery(nested, edit);
  }
  ForEachExpr(query, [&](ExprPtr& expr) { EditSubqueries(expr, edit); });
}

// `LEFT JOIN (SELECT ... FROM t WHERE ...)` joins t itself, if its outputs are NULL wherever t is.
bool PullUpLeftJoined(Query& query) {
  for (Source& source : query.sources) {
    if (source.kind != Source::Kind::kQueries || source.queries.size() != 1 || !source.left_join) continue;
    const QueryPtr inner = source.queries[0];
    if (HasStep(*inner) || inner->sources.size() != 1 || inner->sources[0].left_join) continue;
    const SlotSet own = SlotsOf(inner->sources);
    if (!std::ranges::all_of(inner->outputs,
                             [&](const ExprPtr& output) { return IsLocal(output, own) && IsNullWith(output, own); }))
      continue;
    const Substitution outputs = OutputsOf(source, *source.queries[0]);
    std::vector<ExprPtr> on = inner->where;
    Append(on, inner->having);
    Append(on, source.on);
    source = inner->sources[0];
    source.left_join = true;
    source.on = std::move(on);
    SubstituteChecked(query, outputs);
    return true;
  }
  return false;
}

// A condition on a subquery's columns alone moves into it, where it can bound a rank or keep rows from being stored.
void PushFiltersDown(Query& query) {
  for (Source& source : query.sources) {
    if (source.kind != Source::Kind::kQueries) continue;
    const SlotSet own = SlotsOf(source);
    std::erase_if(source.left_join ? source.on : query.where, [&](const ExprPtr& test) {
      if (!IsLocal(test, own) || IsLocal(test, {})) return false;
      std::vector<ExprPtr> inside;
      inside.reserve(source.queries.size());
      for (const QueryPtr& part : source.queries) inside.push_back(Substitute(test, OutputsOf(source, *part)));
      if (std::ranges::any_of(inside, HasSubquery)) return false;
      for (size_t i = 0; i < inside.size(); ++i) {
        size_t nodes = 0;
        CheckSize(inside[i], nodes);
        EditQuery(source.queries[i],
                  [&](Query& part) { (HasStep(part) ? part.having : part.where).push_back(inside[i]); });
      }
      return true;
    });
  }
}

void Flatten(Query& query) {
  EditNested(query, Flatten);
  bool dropped = false;
  for (bool changed = true; changed;) {
    SplitConjuncts(query.where);
    SplitConjuncts(query.having);
    for (Source& source : query.sources) SplitConjuncts(source.on);
    changed = DropSourceWithoutRows(query);
    dropped |= changed;
    changed = changed || TightenLeftJoin(query) || DropIdleOrdering(query) || PullUpSubquery(query) ||
              PullUpLeftJoined(query) || MergeIntoSubquery(query);
  }
  // The NULLs that stand for a dropped source may have emptied subqueries too.
  if (dropped) EditNested(query, Flatten);
}

void DropUnreadColumns(Source& source, const SlotSet& read) {
  for (size_t i = source.columns.size(); i-- > 0;) {
    if (read.contains(source.columns[i]->slot)) continue;
    const auto position = static_cast<ptrdiff_t>(i);
    source.columns.erase(source.columns.begin() + position);
    for (QueryPtr& nested : source.queries) {
      EditQuery(nested, [&](Query& inner) { inner.outputs.erase(inner.outputs.begin() + position); });
    }
  }
}

// The binder has pruned too, but inlining and moved filters leave more columns unread.
void Prune(Query& query) {
  PushFiltersDown(query);
  const SlotSet read = SlotsRead(query);
  DropUnreadResults(query, [&](Slot slot) { return read.contains(slot); });
  NoteRowsNeeded(query);
  // Backwards, because a later source's dropped column may have been the only reader of an earlier one's.
  for (size_t i = query.sources.size(); i-- > 0;) {
    if (query.sources[i].kind == Source::Kind::kQueries) DropUnreadColumns(query.sources[i], SlotsRead(query));
  }
  EditNested(query, Prune);
}

}  // namespace

Query Normalize(Query query) {
  Flatten(query);
  Prune(query);
  return query;
}

Query NormalizeUnordered(Query query) {
  query = Normalize(std::move(query));
  if (!OnlySorts(query)) return query;
  query.pick.reset();
  Append(query.where, std::exchange(query.having, {}));
  return NormalizeUnordered(std::move(query));
}

}  // namespace viewkeeper
