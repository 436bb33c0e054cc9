#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "views/sql/binder.h"

namespace viewkeeper::sql {
namespace {

const Node* OptionOf(const FunctionDecl& function, std::string_view name) {
  return FindOption(PG_LIST(*function.definition, options), name);
}

std::string NameOf(const FunctionDecl& function) { return Name::Of(PG_LIST(*function.definition, funcname)).name; }

bool IsPolymorphic(const Type& type) { return type.Is(TypeId::kUnsupported) && type.detail->name.starts_with("any"); }

// The path that the function sets for itself, or else that of its declaration.
std::vector<std::string> PathOf(const FunctionDecl& function) {
  std::vector<std::string> path = function.site.statement->search_path;
  for (const Node* option : PG_LIST(*function.definition, options)) {
    if (std::string_view(option->def_elem->defname) != "set") continue;
    const PgQuery__VariableSetStmt& set = *option->def_elem->arg->variable_set_stmt;
    if (std::string_view(set.name) != "search_path") {
      function.site.Refuse(fmt::format("a function that sets {}", set.name), "remove its SET clause");
    }
    if (set.n_args > 0) path = SearchPath(Strings(PG_LIST(set, args)));
  }
  return path;
}

}  // namespace

// Places the arguments, and counts those that need no conversion. Empty if the function cannot take them.
std::optional<int> Binder::Fit(InlinedCall& call, const std::vector<Argument>& args) const {
  const auto parameters = call.function->Parameters(true);
  call.args.resize(parameters.size());
  int exact = 0;
  for (size_t i = 0; i < args.size(); ++i) {
    const auto named =
        std::ranges::find_if(parameters, [&](const auto* parameter) { return parameter->name == args[i].name; });
    const size_t position = args[i].name.empty() ? i : static_cast<size_t>(named - parameters.begin());
    if (position >= parameters.size() || call.args[position] != nullptr) return std::nullopt;
    const ExprPtr& value = call.args[position] = args[i].value;
    const Type type =
        types_.ResolveWithRows(*parameters[position]->arg_type, *call.function->site.statement).WithoutModifiers();
    if (IsPolymorphic(type)) continue;
    if (value->type.WithoutModifiers().Name() == type.Name()) {
      ++exact;
    } else if (!value->type.Is(TypeId::kUnknown) &&
               !Catch([&] { resolver_.Cast(value, type, CastContext::kImplicit); }).ok()) {
      return std::nullopt;
    }
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (call.args[i] == nullptr && parameters[i]->defexpr == nullptr) return std::nullopt;
  }
  return exact;
}

// The declared function that the call means. Empty if it means a built-in one, or none.
std::optional<Binder::InlinedCall> Binder::FindFunction(const Name& name, const std::vector<Argument>& args) {
  const auto* overloads = Find(declarations_.functions, name, *site_.statement);
  if (overloads == nullptr) return std::nullopt;
  std::multimap<int, InlinedCall, std::greater<>> fits;
  for (const FunctionDecl& function : *overloads) {
    InlinedCall call{&function};
    if (const std::optional<int> exact = Fit(call, args)) fits.emplace(*exact, std::move(call));
  }
  const bool builtin = name.MayBeBuiltin() && Catch([&] { CallBuiltin(name, ByPosition(name.name, args)); }).ok();
  if (fits.empty()) {
    if (builtin) return std::nullopt;
    std::vector<std::string> types;
    types.reserve(args.size());
    for (const Argument& arg : args) types.push_back(arg.value->type.WithoutModifiers().Name());
    site_.Fail(sqlstate::kUndefinedFunction,
               fmt::format("function {}({}) does not exist", name.ToString(), absl::StrJoin(types, ", ")),
               fmt::format("cast the arguments to the types declared at {}", overloads->front().site.Place()));
  }
  if (builtin || fits.count(fits.begin()->first) > 1) {
    site_.Fail(sqlstate::kAmbiguousFunction, fmt::format("function {} is not unique", name.ToString()),
               builtin ? "a built-in function has that name too; write pg_catalog or the function's schema before it"
                       : "cast the arguments to the types of the one that is meant");
  }
  InlinedCall call = std::move(fits.begin()->second);
  if (call.function->refusal) Throw(*call.function->refusal);
  const std::string language = absl::AsciiStrToLower(WordOf(OptionOf(*call.function, "language")));
  if (language != "sql" && call.function->definition->sql_body == nullptr && !call.function->native) {
    site_.Refuse(fmt::format("function {}, which is written in {},", name.ToString(), language),
                 "write it as one SELECT with LANGUAGE sql");
  }
  return call;
}

// The one statement of the function's body. Sets site_ to the statement that holds it.
const Node& Binder::BodyOf(const FunctionDecl& function) {
  const auto refuse = [&] {
    function.site.Refuse("a function whose body is not one statement", "write it as one SELECT");
  };
  if (const Node* body = function.definition->sql_body) {
    if (body->node_case != PG_NODE(LIST)) return *body;
    const Nodes statements = Items(Items(body)[0]);
    if (statements.size() != 1) refuse();
    return *statements[0];
  }
  std::unique_ptr<Statement>& parsed = bodies_[&function];
  if (parsed == nullptr) {
    const Nodes texts = Items(OptionOf(function, "as"));
    const std::string text = texts.empty() ? "" : WordOf(texts[0]);
    // A body with doubled quotes is not found as it is, and its places count from the statement's start.
    const size_t offset = function.site.statement->text().rfind(text);
    std::vector<StatementText> statements = SplitScript(
        text, function.site.statement->PositionOf(offset == std::string::npos ? -1 : static_cast<int>(offset)));
    if (statements.size() != 1) refuse();
    parsed = std::make_unique<Statement>(std::move(statements[0]));
    parsed->search_path = PathOf(function);
  }
  site_ = {parsed.get()};
  return parsed->root();
}

// Binds the body with the arguments in place of the parameters, having converted them and filled in the defaults.
BoundQuery Binder::BindBody(InlinedCall& call) {
  const FunctionDecl& function = *call.function;
  if (in_progress_.contains(&function)) {
    site_.Refuse(fmt::format("function {}, which calls itself,", NameOf(function)), "use WITH RECURSIVE");
  }
  const Site use = site_;
  const Override site(site_, function.site);
  Scope scope{.parameters = {.name = NameOf(function)}, .clause = {"a function's default or RETURN"}};
  const Override in_progress(in_progress_, in_progress_);
  in_progress_.insert(&function);
  const auto parameters = function.Parameters(true);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const PgQuery__TypeName& type_name = *parameters[i]->arg_type;
    if (parameters[i]->mode == PG_ENUM(FUNCTION_PARAMETER_MODE, FUNC_PARAM_VARIADIC)) {
      use.Refuse("a VARIADIC function", "declare the parameter as an array");
    }
    ExprPtr& value = call.args[i];
    const CastContext context = value == nullptr ? CastContext::kAssignment : CastContext::kImplicit;
    if (value == nullptr) value = BindExpr(*parameters[i]->defexpr, scope);
    const Type type = types_.ResolveWithRows(type_name, *site_.statement);
    if (IsPolymorphic(type)) use.Refuse("a polymorphic function", "declare it for the types that it is called with");
    types_.RequireSupported(type, At(type_name.location));
    if (!type.Is(TypeId::kRecord)) value = Blaming(use, [&] { return ConvertDeclared(value, type_name, context); });
    scope.parameters.columns.push_back({parameters[i]->name, value});
  }

  BoundQuery body;
  if (function.native) {
    // It reads the session, so it is not folded even if its arguments are constants.
    if (needs_constant_) use.Refuse("this function where a constant is needed", "write the value itself");
    const Type type = types_.Resolve(*function.definition->return_type, *site_.statement);
    body.query.outputs = {std::make_shared<const Expr>(
        Expr{.kind = Expr::Kind::kCall, .type = type, .args = call.args, .function = function.native})};
  } else {
    const Override in_body(site_, site_);
    const Node& node = BodyOf(function);
    if (node.node_case == PG_NODE(RETURN_STMT)) {
      body.query.outputs = {BindExpr(*node.return_stmt->returnval, scope)};
    } else {
      body = BindSubselect(node, &scope, {.keeps_unknown = true});
    }
  }
  Blaming(site_, [&] { ConvertResult(function, body); });
  return body;
}

// A function's declaration ignores modifiers, except those of a domain.
ExprPtr Binder::ConvertDeclared(ExprPtr value, const PgQuery__TypeName& name, CastContext context) {
  const Type type = types_.Resolve(name, *site_.statement);
  types_.RequireSupported(type, At(name.location));
  const bool domain = types_.FindDomain(name, *site_.statement) != nullptr;
  return CheckDomain(Convert(std::move(value), domain ? type : type.WithoutModifiers(), context), name,
                     *site_.statement);
}

// Gives the body's outputs the declared names and types. A function of one value leaves its name empty.
void Binder::ConvertResult(const FunctionDecl& function, BoundQuery& body) {
  std::vector<ExprPtr>& outputs = body.query.outputs;
  const auto parameters = function.Parameters(false);
  const PgQuery__TypeName* returned = function.definition->return_type;
  if (parameters.empty() && returned == nullptr) {
    site_.Fail(kBadFunctionDefinition, "function result type must be specified", "add RETURNS");
  }
  const Type row = parameters.empty() ? types_.ResolveWithRows(*returned, *site_.statement) : Type();
  const size_t width = row.Is(TypeId::kRecord) ? row.detail->fields.size() : std::max<size_t>(parameters.size(), 1);
  if (outputs.size() != width) {
    site_.Fail(kBadFunctionDefinition,
               fmt::format("function {} is declared to return {} columns, but selects {}", NameOf(function), width,
                           outputs.size()),
               "select one value for each column of the result");
  }
  body.names.assign(width, "");
  for (size_t i = 0; i < width; ++i) {
    if (row.Is(TypeId::kRecord)) {
      const Field& field = row.detail->fields[i];
      body.names[i] = field.name;
      if (outputs[i]->type.id != TypeId::kUnsupported)
        outputs[i] = Convert(outputs[i], field.type, CastContext::kAssignment);
    } else {
      if (!parameters.empty()) body.names[i] = parameters[i]->name;
      outputs[i] = ConvertDeclared(outputs[i], parameters.empty() ? *returned : *parameters[i]->arg_type,
                                   CastContext::kAssignment);
    }
  }
}

// When a STRICT function is not run. Null if it always is.
ExprPtr Binder::AnyNullArgument(const InlinedCall& call) const {
  std::vector<ExprPtr> tests;
  tests.reserve(call.args.size());
  for (const ExprPtr& arg : call.args) tests.push_back(resolver_.IsNull(arg, false));
  return tests.empty() || WordOf(OptionOf(*call.function, "strict")) != "true" ? nullptr
                                                                               : resolver_.Or(std::move(tests));
}

ExprPtr Binder::InlineValue(InlinedCall call) {
  Query query = BindBody(call).query;
  if (query.outputs.size() != 1)
    site_.Refuse("a function that returns one row of several columns", "declare it RETURNS TABLE, and call it in FROM");
  ExprPtr value = query.outputs[0];
  if (!query.sources.empty() || !query.where.empty() || HasStage(query)) {
    // Only the first row counts.
    if (query.pick && query.pick->partition.empty()) {
      query.pick->limit = std::min<int64_t>(query.pick->limit.value_or(1), 1);
    } else if (!query.grouping || !query.grouping->keys.empty()) {
      AddPick(query, {.limit = 1});
    }
    value = MakeSubquery(Expr::Kind::kScalar, value->type, std::move(query));
  }
  const ExprPtr skipped = AnyNullArgument(call);
  return skipped == nullptr ? value : resolver_.Case({skipped, MakeNull(value->type), value});
}

BoundQuery Binder::InlineSet(InlinedCall call) {
  BoundQuery body = BindBody(call);
  if (const ExprPtr skipped = AnyNullArgument(call)) {
    body.query = NestOutputs(std::move(body.query));
    body.query.where.push_back(resolver_.Not(skipped));
  }
  return body;
}

}  // namespace viewkeeper::sql
