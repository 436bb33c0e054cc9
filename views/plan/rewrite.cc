#include "views/plan/rewrite.h"

#include <algorithm>

#include "views/expr/set_function.h"

namespace viewkeeper {
namespace {

void EditAll(std::vector<ExprPtr>& list, ExprEditor edit) {
  for (ExprPtr& expr : list) edit(expr);
}

void EditAll(std::vector<SortKey>& list, ExprEditor edit) {
  for (SortKey& key : list) edit(key.value);
}

void EditIfSet(ExprPtr& expr, ExprEditor edit) {
  if (expr) edit(expr);
}

bool Any(const ExprPtr& expr, absl::FunctionRef<bool(const Expr&)> test) {
  return test(*expr) || std::ranges::any_of(expr->args, [&](const ExprPtr& arg) { return Any(arg, test); });
}

void Walk(const ExprPtr& expr, absl::FunctionRef<void(const Expr&)> visit) {
  visit(*expr);
  for (const ExprPtr& arg : expr->args) Walk(arg, visit);
}

// Visits each node of the expressions that the query holds itself.
void Walk(Query query, absl::FunctionRef<void(const Expr&)> visit) {
  ForEachExpr(query, [&](ExprPtr& expr) { Walk(expr, visit); });
}

Slot WorkTableSlot(const Source& source) { return UINT32_MAX - 1 - source.relation; }

void EraseSlotsSet(const Query& query, SlotSet& slots) {
  for (const Source& source : query.sources) {
    for (const ExprPtr& column : source.columns) slots.erase(column->slot);
    if (source.kind == Source::Kind::kRecursive) slots.erase(WorkTableSlot(source));
  }
  if (query.grouping) {
    for (const GroupKey& key : query.grouping->keys) slots.erase(key.slot);
    for (const AggregateCall& call : query.grouping->calls) slots.erase(call.slot);
  }
  if (query.windowing) {
    for (const WindowCall& call : query.windowing->calls) slots.erase(call.slot);
  }
}

bool IsNullConstant(const ExprPtr& expr) { return expr->kind == Expr::Kind::kConstant && expr->constant.is_null(); }

QueryPtr Substituted(const QueryPtr& query, const Substitution& with) {
  auto copy = std::make_shared<Query>(*query);
  Substitute(*copy, with);
  return copy;
}

}  // namespace

void ForEachRowInput(Query& query, ExprEditor edit) {
  if (query.grouping) {
    for (GroupKey& key : query.grouping->keys) edit(key.value);
    for (AggregateCall& call : query.grouping->calls) {
      EditAll(call.aggregate.args, edit);
      EditIfSet(call.filter, edit);
      EditAll(call.order, edit);
    }
  }
  if (query.windowing) {
    EditAll(query.windowing->partition, edit);
    EditAll(query.windowing->order, edit);
    for (WindowCall& call : query.windowing->calls) {
      EditAll(call.args, edit);
      EditAll(call.aggregate.args, edit);
      EditIfSet(call.filter, edit);
      for (FrameBound* bound : {&call.frame.start, &call.frame.end}) {
        EditIfSet(bound->edge, edit);
        EditIfSet(bound->position, edit);
      }
    }
  }
  if (query.pick) {
    EditAll(query.pick->partition, edit);
    EditAll(query.pick->order, edit);
  }
}

void ForEachExpr(Source& source, ExprEditor edit) {
  for (auto& function : source.functions) {
    auto copy = std::make_shared<SetFunction>(*function);
    EditAll(copy->args, edit);
    function = std::move(copy);
  }
  EditAll(source.on, edit);
}

void ForEachExpr(Query& query, ExprEditor edit) {
  for (Source& source : query.sources) ForEachExpr(source, edit);
  EditAll(query.where, edit);
  ForEachRowInput(query, edit);
  EditAll(query.having, edit);
  EditAll(query.outputs, edit);
}

void ForEachQuery(const Query& query, absl::FunctionRef<void(const Query&)> visit) {
  visit(query);
  for (const Source& source : query.sources) {
    for (const QueryPtr& nested : source.queries) ForEachQuery(*nested, visit);
  }
  Walk(query, [&](const Expr& expr) {
    if (expr.query) ForEachQuery(*expr.query, visit);
  });
}

ExprPtr EditArgs(const ExprPtr& expr, ExprEditor edit) {
  std::vector<ExprPtr> args = expr->args;
  EditAll(args, edit);
  if (args == expr->args) return expr;
  auto copy = std::make_shared<Expr>(*expr);
  copy->args = std::move(args);
  return copy;
}

ExprPtr Substitute(const ExprPtr& expr, const Substitution& with) {
  if (expr->kind == Expr::Kind::kColumn) {
    const auto found = with.find(expr->slot);
    return found == with.end() ? expr : found->second;
  }
  if (expr->query) {
    if (std::ranges::none_of(FreeSlots(expr), [&](Slot slot) { return with.contains(slot); })) return expr;
    auto copy = std::make_shared<Expr>(*expr);
    copy->query = Substituted(expr->query, with);
    return copy;
  }
  ExprPtr result = EditArgs(expr, [&](ExprPtr& arg) { arg = Substitute(arg, with); });
  if (result->kind == Expr::Kind::kCall && result->function->strict &&
      std::ranges::any_of(result->args, IsNullConstant)) {
    return MakeConstant(result->type, Value());
  }
  return result;
}

void Substitute(Query& query, const Substitution& with) {
  ForEachExpr(query, [&](ExprPtr& expr) { expr = Substitute(expr, with); });
  for (Source& source : query.sources) {
    for (QueryPtr& nested : source.queries) nested = Substituted(nested, with);
  }
}

SlotSet SlotsRead(const Query& query) {
  SlotSet slots;
  ForEachQuery(query, [&](const Query& nested) {
    Walk(nested, [&](const Expr& expr) {
      if (expr.kind == Expr::Kind::kColumn) slots.insert(expr.slot);
    });
    for (const Source& source : nested.sources) {
      if (source.kind == Source::Kind::kWorkTable) slots.insert(WorkTableSlot(source));
    }
  });
  return slots;
}

SlotSet FreeSlots(const Query& query) {
  SlotSet slots = SlotsRead(query);
  ForEachQuery(query, [&](const Query& nested) { EraseSlotsSet(nested, slots); });
  return slots;
}

SlotSet FreeSlots(const Source& source) { return FreeSlots(Query{.sources = {source}}); }

SlotSet FreeSlots(const ExprPtr& expr) {
  SlotSet slots;
  Walk(expr, [&](const Expr& node) {
    if (node.kind == Expr::Kind::kColumn) slots.insert(node.slot);
    if (node.query) slots.merge(FreeSlots(*node.query));
  });
  return slots;
}

SlotSet SlotsOf(const Source& source) {
  SlotSet slots;
  for (const ExprPtr& column : source.columns) slots.insert(column->slot);
  return slots;
}

SlotSet SlotsOf(const std::vector<Source>& sources) {
  SlotSet slots;
  for (const Source& source : sources) slots.merge(SlotsOf(source));
  return slots;
}

bool Overlap(const SlotSet& left, const SlotSet& right) {
  return std::ranges::any_of(left, [&](Slot slot) { return right.contains(slot); });
}

bool Within(const SlotSet& inner, const SlotSet& outer) { return std::ranges::includes(outer, inner); }

bool HasSubquery(const ExprPtr& expr) {
  return Any(expr, [](const Expr& node) { return node.is_subquery(); });
}

bool ReadsClock(const ExprPtr& expr) {
  return Any(expr, [](const Expr& node) { return node.kind == Expr::Kind::kNow; });
}

bool IsLikelyToFail(const ExprPtr& expr) {
  return Any(expr, [](const Expr& node) {
    if (node.kind != Expr::Kind::kCall) return false;
    const std::string& name = node.function->name;
    if (name == "/" || name == "%") return node.args[1]->kind != Expr::Kind::kConstant;
    const auto is_text = [](const Type& type) {
      return type.Is(TypeId::kText) || type.Is(TypeId::kVarchar) || type.Is(TypeId::kJsonb);
    };
    return name == "cast" && is_text(node.args[0]->type) && !is_text(node.type);
  });
}

bool IsLocal(const ExprPtr& expr, const SlotSet& slots) {
  return !HasSubquery(expr) && !ReadsClock(expr) && Within(FreeSlots(expr), slots);
}

bool IsNullWith(const ExprPtr& expr, const SlotSet& slots) {
  const auto is_null = [&](const ExprPtr& arg) { return IsNullWith(arg, slots); };
  switch (expr->kind) {
    case Expr::Kind::kColumn:
      return slots.contains(expr->slot);
    case Expr::Kind::kCall:
      return expr->function->strict && std::ranges::any_of(expr->args, is_null);
    case Expr::Kind::kAnd:
    case Expr::Kind::kOr:
    case Expr::Kind::kCoalesce:
      return std::ranges::all_of(expr->args, is_null);
    default:
      return false;
  }
}

bool ReadsStoredRows(const Source& source) {
  bool stored = false;
  ForEachQuery(Query{.sources = {source}}, [&](const Query& query) {
    for (const Source& item : query.sources) stored |= item.kind == Source::Kind::kTable;
  });
  return stored;
}

bool HasStep(const Query& query) { return query.grouping || query.windowing || query.pick; }

std::vector<ExprPtr> StepKeys(const Query& query) {
  std::vector<ExprPtr> keys;
  const auto add = [&](const ExprPtr& key) {
    if (!Find(keys, key)) keys.push_back(key);
  };
  if (query.grouping) {
    for (const GroupKey& key : query.grouping->keys) {
      if (!key.dependent) add(key.value);
    }
  } else if (HasStep(query)) {
    for (const SortKey& key : query.pick ? query.pick->partition : query.windowing->partition) add(key.value);
  }
  return keys;
}

ExprPtr BeforeGrouping(const Query& query, const ExprPtr& output) {
  if (!query.grouping) return output;
  const SlotSet read = FreeSlots(output);
  const auto is_read = [&](const AggregateCall& call) { return read.contains(call.slot); };
  if (std::ranges::any_of(query.grouping->calls, is_read)) return nullptr;
  Substitution keys;
  for (const GroupKey& key : query.grouping->keys) keys[key.slot] = key.value;
  return Substitute(output, keys);
}

Substitution OutputsOf(const Source& source, const Query& subquery) {
  Substitution outputs;
  for (size_t i = 0; i < source.columns.size(); ++i) outputs[source.columns[i]->slot] = subquery.outputs[i];
  return outputs;
}

std::optional<size_t> Find(const std::vector<ExprPtr>& list, const ExprPtr& expr) {
  for (size_t i = 0; expr && i < list.size(); ++i) {
    if (list[i] && SameExpr(*list[i], *expr)) return i;
  }
  return std::nullopt;
}

ExprPtr MakeTrue() { return MakeConstant(Type::Of(TypeId::kBool), Value::Bool(true)); }

void DropSource(Query& query, size_t position) {
  Substitution nulls;
  for (const ExprPtr& column : query.sources[position].columns)
    nulls[column->slot] = MakeConstant(column->type, Value());
  query.sources.erase(query.sources.begin() + static_cast<ptrdiff_t>(position));
  Substitute(query, nulls);
}

Query SelectAll(Source source) {
  source.left_join = false;
  source.on.clear();
  std::vector<ExprPtr> columns = source.columns;
  return Query{.sources = {std::move(source)}, .outputs = std::move(columns)};
}

}  // namespace viewkeeper
