#include <algorithm>

#include "views/expr/set_function.h"
#include "views/sql/binder.h"
#include "views/sql/json_path_cast.h"

namespace viewkeeper::sql {
namespace {

bool ReturnsSet(const FunctionDecl& function) {
  return function.definition->return_type != nullptr && function.definition->return_type->setof;
}

void CheckPlainCall(const PgQuery__FuncCall& call, const Name& name, const Site& site) {
  if (!call.agg_star && !call.agg_distinct && call.n_agg_order == 0 && call.agg_filter == nullptr &&
      call.over == nullptr)
    return;
  site.Fail(sqlstate::kWrongObjectType,
            fmt::format("{} is not an aggregate function that is supported here", name.ToString()),
            "only aggregates take *, DISTINCT, ORDER BY and FILTER");
}

bool SameFunction(const Source& left, const Source& right) {
  return left.functions.size() == 1 && right.functions.size() == 1 &&
         left.functions[0]->name == right.functions[0]->name &&
         SameExprs(left.functions[0]->args, right.functions[0]->args);
}

}  // namespace

ExprPtr Binder::BindCall(const PgQuery__FuncCall& call, Scope& scope) {
  const Name name = Name::Of(PG_LIST(call, funcname));
  if (call.over != nullptr) return BindWindowCall(call, scope);
  if (name.MayBeBuiltin() && (IsAggregate(name.name) || call.agg_within_group)) return BindAggregate(call, scope);
  CheckPlainCall(call, name, site_);
  std::vector<Argument> args = BindArguments(call, scope);
  if (ExprPtr row = BindSystemSetCall(name, args, scope)) return row;
  std::vector<std::string> names;
  if (std::optional<InlinedCall> inlined = FindFunction(name, args)) {
    if (!ReturnsSet(*inlined->function)) return InlineValue(std::move(*inlined));
    BoundQuery rows = InlineSet(std::move(*inlined));
    return AddSetCall(SourceOf({std::move(rows.query)}), rows.names, scope);
  }
  if (name.MayBeBuiltin() && IsSetFunction(name.name)) {
    Source source = SetSource(name.name, ByPosition(name.name, std::move(args)), {}, names);
    return AddSetCall(std::move(source), names, scope);
  }
  return CallBuiltin(name, ByPosition(name.name, std::move(args)));
}

std::vector<Binder::Argument> Binder::BindArguments(const PgQuery__FuncCall& call, Scope& scope) {
  const std::string callee = Name::Of(PG_LIST(call, funcname)).name;
  std::vector<Argument> args;
  for (const Node* node : PG_LIST(call, args)) {
    if (call.func_variadic && node == call.args[call.n_args - 1]) {
      // pg_dump writes the last arguments of some functions this way.
      if (node->node_case != PG_NODE(A_ARRAY_EXPR)) At(*node).Refuse("VARIADIC", "list the arguments one by one");
      for (ExprPtr& element : BindExprs(PG_LIST(*node->a_array_expr, elements), scope))
        args.push_back({"", std::move(element)});
    } else if (node->node_case == PG_NODE(NAMED_ARG_EXPR)) {
      args.push_back(
          {node->named_arg_expr->name, BindExpr(WithoutPathCast(callee, *node->named_arg_expr->arg), scope)});
    } else if (args.empty() || args.back().name.empty()) {
      args.push_back({"", BindExpr(WithoutPathCast(callee, *node), scope)});
    } else {
      At(*node).Fail(sqlstate::kSyntaxError, "positional argument cannot follow named argument",
                     "name it, or move it forward");
    }
  }
  return args;
}

std::vector<ExprPtr> Binder::ByPosition(std::string_view function, std::vector<Argument> args) const {
  std::vector<std::string> names;
  std::vector<ExprPtr> values;
  for (Argument& arg : args) {
    names.push_back(std::move(arg.name));
    values.push_back(std::move(arg.value));
  }
  if (std::ranges::all_of(names, &std::string::empty)) return values;
  return resolver_.ArrangeNamed(function, std::move(values), names);
}

ExprPtr Binder::CallBuiltin(const Name& name, std::vector<ExprPtr> args) const {
  if (!name.MayBeBuiltin()) {
    site_.Fail(sqlstate::kUndefinedFunction, fmt::format("function {}.{} does not exist", name.schema, name.name),
               "declare it with CREATE FUNCTION and LANGUAGE sql");
  }
  if (IsWindowFunction(name.name)) {
    site_.Fail(sqlstate::kWrongObjectType, fmt::format("window function {} requires an OVER clause", name.name),
               "add OVER (PARTITION BY ... ORDER BY ...)");
  }
  return resolver_.Call(name.name, std::move(args));
}

// A source for one built-in set-returning function. Sets `names`; that of a function of one value is empty.
Source Binder::SetSource(const std::string& name, std::vector<ExprPtr> args, Nodes definitions,
                         std::vector<std::string>& names) {
  std::vector<Field> fields;
  for (const Node* node : definitions) {
    fields.push_back({node->column_def->colname, types_.ResolveColumn(*node->column_def, *site_.statement)});
    types_.RequireSupported(fields.back().type, At(*node));
  }
  const auto function =
      std::make_shared<const SetFunction>(ResolveSetFunction(resolver_, name, std::move(args), std::move(fields)));
  Source source{.kind = Source::Kind::kFunction, .functions = {function}};
  for (const Field& column : function->columns) {
    source.columns.push_back(NewColumn(column.type));
    names.push_back(column.name == name && definitions.empty() ? "" : column.name);
  }
  return source;
}

// Leaves the function to be joined to the rows of the select list, and returns its value.
ExprPtr Binder::AddSetCall(Source source, const std::vector<std::string>& names, Scope& scope) {
  if (!scope.clause.sets) {
    site_.Fail(sqlstate::kNotSupported,
               fmt::format("set-returning functions are not allowed in this part of {}", scope.clause.name),
               "move the function to FROM, after LATERAL");
  }
  auto known = std::ranges::find_if(scope.sets, [&](const SetCall& call) { return SameFunction(call.source, source); });
  if (known == scope.sets.end()) {
    size_t round = 0;
    for (const SetCall& earlier : scope.sets) {
      if (Reads(Inputs(source), earlier.source)) round = std::max(round, earlier.round + 1);
    }
    known = scope.sets.insert(known, {std::move(source), round, site_});
    CheckLength(scope.sets.size(), "set-returning calls", site_);
  }
  const std::vector<ExprPtr>& columns = known->source.columns;
  return columns.size() == 1 ? columns[0] : resolver_.Record(columns, names);
}

bool Binder::Reads(const ExprPtr& value, const Source& source) {
  return Contains(value, effort_, [&](const Expr& expr) {
    return expr.kind == Expr::Kind::kColumn &&
           std::ranges::any_of(source.columns, [&](const ExprPtr& column) { return column->slot == expr.slot; });
  });
}

// One call in FROM, as a source and the names of its columns.
Source Binder::BindFromCall(const Node& node, Nodes definitions, Scope& scope, std::vector<std::string>& names) {
  std::optional<BoundQuery> rows;
  if (node.node_case == PG_NODE(FUNC_CALL)) {
    const Name name = Name::Of(PG_LIST(*node.func_call, funcname));
    CheckPlainCall(*node.func_call, name, site_);
    std::vector<Argument> args = BindArguments(*node.func_call, scope);
    if (std::optional<InlinedCall> inlined = FindFunction(name, args)) {
      if (ReturnsSet(*inlined->function)) rows = InlineSet(std::move(*inlined));
    } else if (name.MayBeBuiltin() && IsSetFunction(name.name)) {
      std::vector<ExprPtr> values = ByPosition(name.name, std::move(args));
      if (name.name != "unnest" || values.size() < 2)
        return SetSource(name.name, std::move(values), definitions, names);
      Source all{.kind = Source::Kind::kFunction};
      for (ExprPtr& array : values) AddSideBySide(all, SetSource(name.name, {std::move(array)}, definitions, names));
      return all;
    } else if (name.MayBeBuiltin() && (name.name == "json_populate_record" || name.name == "jsonb_populate_record")) {
      // In FROM, a record is spread over columns.
      const ExprPtr record = CallBuiltin(name, ByPosition(name.name, std::move(args)));
      return SetSource("unnest", {resolver_.Array({record})}, definitions, names);
    }
  }
  if (!rows) rows = {{.outputs = {Settle(BindExpr(node, scope))}}, {""}};
  if (!definitions.empty()) {
    site_.Fail(sqlstate::kSyntaxError, "a column definition list is only allowed for functions returning record",
               "remove the types");
  }
  Append(names, std::move(rows->names));
  rows->query.outputs.push_back(MakeBool(true));  // As in FromQuery.
  return SourceOf({std::move(rows->query)});
}

void Binder::AddSideBySide(Source& all, Source more) const {
  if (all.kind != Source::Kind::kFunction || more.kind != Source::Kind::kFunction) {
    site_.Refuse("running this function side by side with another", "give each its own item in FROM");
  }
  Append(all.functions, std::move(more.functions));
  Append(all.columns, std::move(more.columns));
}

Joined Binder::BindFunctionItem(const PgQuery__RangeFunction& item, Scope& scope) {
  const Node& first = *Items(item.functions[0])[0];
  const Override site(site_, At(first));
  std::vector<std::string> names;
  Source source;
  for (const Node* entry : PG_LIST(item, functions)) {
    const Node& call = *Items(entry)[0];
    const Nodes definitions = item.n_coldeflist > 0 ? PG_LIST(item, coldeflist) : Items(Items(entry)[1]);
    Source next = Blaming(At(call), [&] { return BindFromCall(call, definitions, scope, names); });
    if (&call == &first) {
      source = std::move(next);
    } else {
      AddSideBySide(source, std::move(next));
    }
    // A lone value is named by the alias, or else by its function.
    const bool lone = item.n_functions == 1 && names.size() == 1 && item.alias != nullptr;
    std::ranges::replace(names, std::string(), lone ? item.alias->aliasname : DefaultColumnName(call));
  }
  const bool scalar = names.size() == 1 && item.n_coldeflist == 0 && !item.ordinality;
  if (source.kind == Source::Kind::kFunction) {
    // Even unasked for, it tells a missing row from one of NULLs. It is dropped if nothing reads it.
    source.ordinality = true;
    source.columns.push_back(NewColumn(Type::Of(TypeId::kInt8), true));
    if (item.ordinality) names.emplace_back("ordinality");
  } else if (item.ordinality) {
    site_.Refuse("WITH ORDINALITY on this function", "number its rows with row_number()");
  }
  Joined joined = FromSource(std::move(source), names);
  joined.names.items[0].scalar = scalar;
  SetAlias(joined, DefaultColumnName(first), item.alias);
  return joined;
}

}  // namespace viewkeeper::sql
