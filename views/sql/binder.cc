#include "views/sql/binder.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "views/expr/evaluate.h"
#include "views/sql/finish.h"
#include "views/sql/limits.h"
#include "views/sql/view_indexes.h"

namespace viewkeeper::sql {
namespace {

std::string SelectText(const Relation& view) {
  const std::string_view text = ViewQueryText(view.site.statement->text());
  if (view.view.column_names.empty()) return std::string(text);
  std::vector<std::string> names;
  names.reserve(view.view.column_names.size());
  for (const std::string& name : view.view.column_names) names.push_back(Quote(name));
  return fmt::format("SELECT * FROM ({}) AS {} ({})", text, Quote(view.name.name), absl::StrJoin(names, ", "));
}

bool HoldsJson(const Type& type) {
  if (type.id != TypeId::kRecord || type.detail == nullptr) return type.id == TypeId::kJson;
  return std::ranges::any_of(type.detail->fields, [](const Field& field) { return HoldsJson(field.type); });
}

}  // namespace

ExprPtr MakeBool(bool value) { return MakeConstant(Type::Of(TypeId::kBool), Value::Bool(value)); }
ExprPtr MakeInt(int32_t value) { return MakeConstant(Type::Of(TypeId::kInt4), Value::Int(value)); }
ExprPtr MakeLiteral(std::string_view text) { return MakeConstant({}, Value::Bytes(text)); }
ExprPtr MakeNull(Type type) { return MakeConstant(std::move(type), {}); }

ExprPtr Inputs(const Source& source) {
  return MakeSubquery(Expr::Kind::kExists, Type::Of(TypeId::kBool), {.sources = {source}});
}

bool HasStage(const Query& query) { return query.grouping || query.windowing || query.pick; }

bool SameExprs(const std::vector<ExprPtr>& left, const std::vector<ExprPtr>& right) {
  return std::ranges::equal(left, right, [](const ExprPtr& a, const ExprPtr& b) { return SameExpr(*a, *b); });
}

bool SameKeys(const std::vector<SortKey>& left, const std::vector<SortKey>& right) {
  return std::ranges::equal(left, right, [](const SortKey& a, const SortKey& b) {
    return a.order == b.order && SameExpr(*a.value, *b.value);
  });
}

void CheckLength(size_t length, std::string_view what, const Site& site) {
  if (length <= kColumnsMax) return;
  site.Fail(sqlstate::kLimitExceeded, fmt::format("a SELECT can have at most {} {}", kColumnsMax, what),
            "divide them between two views");
}

Binder::Binder(Declarations& declarations, Catalog& catalog)
    : declarations_(declarations),
      catalog_(catalog),
      resolver_(catalog.conventions),
      types_(declarations, catalog.conventions) {}

void Binder::AddView(Relation& view) {
  effort_ = {};
  references_.clear();
  sizes_.clear();
  BindView(view, view.site);
}

const BoundQuery& Binder::BindView(Relation& view, const Site& use) {
  if (const auto known = views_.find(&view); known != views_.end()) return known->second;
  if (!in_progress_.insert(&view).second) {
    use.Fail(kBadRecursion, fmt::format("view {} depends on itself", view.name.ToString()),
             "write the recursion as WITH RECURSIVE inside one view");
  }
  const Override site(site_, view.site);
  const bool stored = view.kind == Relation::Kind::kMaterializedView;
  BoundQuery bound = Blaming(site_, [&] { return BindSubselect(*view.view.query, nullptr, {.ordered = !stored}); });
  Rename(bound.names, view.view.column_names, view.name.ToString());
  std::set<std::string_view> seen;
  for (const std::string& name : bound.names) {
    if (seen.insert(name).second) continue;
    site_.Fail(sqlstate::kDuplicateColumn,
               fmt::format("column {} is specified more than once in view {}", name, view.name.ToString()),
               "give one of them another name with AS");
  }
  if (stored) {
    Blaming(site_, [&] { Materialize(view, bound); });
  } else {
    catalog_.named_queries.emplace_back(view.name.ToString(), SelectText(view));
  }
  in_progress_.erase(&view);
  return views_.emplace(&view, std::move(bound)).first->second;
}

void Binder::Materialize(Relation& view, const BoundQuery& bound) {
  if (const auto twin = std::ranges::find(catalog_.views, view.name.name, &View::name); twin != catalog_.views.end()) {
    site_.Fail(kDuplicateTable, fmt::format("another materialized view is called {}", view.name.name),
               fmt::format("views are read by name alone; rename this one or the one at {}", twin->place));
  }
  if (bound.names.empty()) site_.Refuse("a materialized view with no columns", "select at least one");
  View result{.name = view.name.name, .select_sql = SelectText(view), .place = site_.Place()};
  for (size_t i = 0; i < bound.names.size(); ++i) {
    const ExprPtr& output = bound.query.outputs[i];
    CheckReadable(output, site_);
    if (output->type.id == TypeId::kRecord && (output->type.detail == nullptr || output->type.detail->name.empty())) {
      site_.Fail(kBadTableDefinition, fmt::format("column {} has pseudo-type {}", bound.names[i], output->type.Name()),
                 "select its fields, or convert it with to_jsonb()");
    }
    result.columns.push_back({bound.names[i], output->type});
  }
  FinishedQuery finished = Finish(bound.query);
  result.query = std::move(finished.query);
  result.slot_count = finished.slot_count;
  AddIndexes(view.view.indexes, result, catalog_.notes);
  view.index = static_cast<uint32_t>(catalog_.views.size());
  catalog_.views.push_back(std::move(result));
}

Retention Binder::BindRetention(const Statement& statement) {
  // Slots are handed out from zero, and a table's columns come first.
  Binder binder(declarations_, catalog_);
  binder.site_ = {&statement};
  const PgQuery__SelectStmt& select = *statement.root().select_stmt;
  const PgQuery__RangeVar& name = *select.from_clause[0]->range_var;
  if (declarations_.GetRelation(name, statement).kind != Relation::Kind::kTable) {
    binder.At(name.location)
        .Fail(sqlstate::kWrongObjectType, fmt::format("{} is not a table", name.relname),
              "retain rows of a table that it reads");
  }
  Scope scope{.clause = {"a retention rule"}};
  const Joined table = binder.BindRelation(name, scope);
  scope.names = table.names;
  ExprPtr predicate = binder.BindCondition(*select.where_clause, scope, "a retention rule");
  if (Contains(predicate, binder.effort_, [](const Expr& expr) { return expr.is_subquery(); })) {
    binder.At(*select.where_clause)
        .Refuse("a subquery in a retention rule", "use only the table's own columns and now()");
  }
  return {.table = table.sources[0].relation, .predicate = std::move(predicate)};
}

void Binder::Rename(std::vector<std::string>& names, const std::vector<std::string>& aliases, std::string_view owner) {
  if (aliases.size() > names.size()) {
    site_.Fail(kBadColumnReference,
               fmt::format("{} has {} columns available but {} columns specified", owner, names.size(), aliases.size()),
               "remove the names that are left over");
  }
  std::ranges::copy(aliases, names.begin());
}

ExprPtr Binder::NewColumn(Type type, bool not_null) {
  effort_.Spend(1);
  not_null_.push_back(not_null);
  return columns_.emplace_back(MakeColumn(std::move(type), static_cast<Slot>(columns_.size())));
}

bool Binder::IsNotNull(const Expr& value) const {
  if (value.kind == Expr::Kind::kConstant) return !value.constant.is_null();
  return value.kind == Expr::Kind::kColumn && not_null_[value.slot];
}

// The rows of all `queries`, in new slots.
Source Binder::SourceOf(std::vector<Query> queries) {
  Source source{.kind = Source::Kind::kQueries};
  for (size_t i = 0; i < queries[0].outputs.size(); ++i) {
    const bool not_null =
        std::ranges::all_of(queries, [&](const Query& query) { return IsNotNull(*query.outputs[i]); });
    source.columns.push_back(NewColumn(queries[0].outputs[i]->type, not_null));
  }
  for (Query& query : queries) source.queries.push_back(std::make_shared<const Query>(std::move(query)));
  return source;
}

// A query with no stage, and the same outputs.
Query Binder::NestOutputs(Query query) {
  if (!HasStage(query)) return query;
  Query outer{.sources = {SourceOf({std::move(query)})}};
  outer.outputs = outer.sources[0].columns;
  return outer;
}

// A query with one source, in which every slot that `query` leaves readable can still be read.
Query Binder::NestSlots(Query query) {
  std::vector<ExprPtr> outputs = std::exchange(query.outputs, {});
  if (query.grouping) {
    for (const GroupKey& key : query.grouping->keys) query.outputs.push_back(columns_[key.slot]);
    for (const AggregateCall& call : query.grouping->calls) query.outputs.push_back(columns_[call.slot]);
  } else {
    for (const Source& source : query.sources) Append(query.outputs, source.columns);
  }
  if (query.windowing) {
    for (const WindowCall& call : query.windowing->calls) query.outputs.push_back(columns_[call.slot]);
  }
  effort_.Spend(query.outputs.size());
  Source source{.kind = Source::Kind::kQueries, .columns = query.outputs};
  source.queries.push_back(std::make_shared<const Query>(std::move(query)));
  return {.sources = {std::move(source)}, .outputs = std::move(outputs)};
}

// Where nothing else gives a quoted literal or NULL a type, it is text.
ExprPtr Binder::Settle(ExprPtr value) const {
  if (!value->type.Is(TypeId::kUnknown)) return value;
  return resolver_.Cast(std::move(value), Type::Of(TypeId::kText), CastContext::kImplicit);
}

// Leaves exactly `type`, where a cast that is not explicit may keep the value's own modifiers.
ExprPtr Binder::Convert(ExprPtr value, const Type& type, CastContext context) const {
  return resolver_.Cast(resolver_.Cast(std::move(value), type, context), type, CastContext::kExplicit);
}

// A column of an unsupported type may pass through select lists, as with `*`, so long as nothing reads it.
void Binder::CheckReadable(const ExprPtr& value, const Site& site) const {
  const Type& type = value->type;
  if (type.id != TypeId::kUnsupported) return;
  if (const auto cause = unreadable_.find(type.detail); cause != unreadable_.end()) Throw(cause->second);
  const auto reference = references_.find(value.get());
  if (reference == references_.end()) types_.RequireSupported(type, site);
  reference->second.site.Fail(
      sqlstate::kNotSupported,
      fmt::format("column {} has type {}, which is not supported", reference->second.name, type.Name()),
      types_.SuggestType(type, "leave it out, naming the other columns in place of any *"));
}

ExprPtr Binder::Comparable(ExprPtr value, const Site& site) const {
  CheckReadable(value, site);
  if (HoldsJson(value->type)) {
    site.Fail(sqlstate::kUndefinedFunction,
              fmt::format("could not identify an equality operator for type {}", value->type.Name()),
              "json cannot be grouped or sorted; cast it to jsonb");
  }
  return Settle(std::move(value));
}

ExprPtr Binder::BindConstantExpr(const Node& node, Scope& scope, std::string_view clause) {
  const Override in_clause(scope.clause, {clause});
  const Override constant(needs_constant_, true);
  ExprPtr value = BindExpr(node, scope);
  if (Contains(value, effort_, [](const Expr& expr) {
        return expr.kind == Expr::Kind::kColumn || expr.kind == Expr::Kind::kNow || expr.is_subquery();
      })) {
    At(node).Refuse(fmt::format("{} with a value that is not constant", clause),
                    "give a constant, or filter rows in WHERE");
  }
  return value;
}

ExprPtr Binder::Fold(const ExprPtr& constant) const {
  Arena arena;
  EvalContext context{arena, catalog_.conventions};
  return MakeConstant(constant->type, Evaluate(*constant, context));
}

// The number after LIMIT or OFFSET, or in a window frame. Empty if it is absent or NULL.
std::optional<int64_t> Binder::BindCount(const Node* node, Scope& scope, std::string_view clause) {
  if (node == nullptr) return std::nullopt;
  const Site site = At(*node);
  const Value value = Blaming(site, [&] {
    const ExprPtr count = BindConstantExpr(*node, scope, clause);
    return Fold(resolver_.Cast(count, Type::Of(TypeId::kInt8), CastContext::kAssignment))->constant;
  });
  if (value.is_null()) return std::nullopt;
  if (value.as_int() < 0) {
    site.Fail(sqlstate::kBadParameter, fmt::format("{} must not be negative", clause), "give zero or more");
  }
  return value.as_int();
}

}  // namespace viewkeeper::sql
