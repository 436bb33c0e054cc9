#include "views/expr/set_function.h"
#include "views/sql/binder.h"
#include "views/sql/client_statement.h"
#include "views/sql/finish.h"
#include "views/value/array.h"

namespace viewkeeper::sql {
namespace {

void ExpandArray(const SetFunction& /*function*/, const Value* args, EvalContext& /*context*/,
                 absl::FunctionRef<void(RowView)> emit) {
  if (args[0].is_null()) return;
  int64_t position = 0;
  for (const Value element : Elements(args[0])) {
    const Value row[] = {element, Value::Int(++position)};
    emit(row);
  }
}

}  // namespace

void Binder::BindForClient(const Statement& statement, const Node& select, RowView values, ClientSelect& result) {
  client_ = &result;
  client_values_ = values;
  site_ = {&statement};
  for (const Type& type : result.parameters) NewColumn(resolver_.Collated(type, "default"));
  Blaming(site_, [&] {
    BoundQuery bound = BindSubselect(select, nullptr, {});
    for (ExprPtr& output : bound.query.outputs) {
      CheckReadable(output, site_);
      output = ApplyTypeFunction(output->type, "out", output);
    }
    InferParameters(bound.query);
    FinishedQuery finished = Finish(bound.query, static_cast<Slot>(result.parameters.size()));
    result.query = std::move(finished.query);
    result.slot_count = finished.slot_count;
    result.names = std::move(bound.names);
  });
}

void Binder::RefuseWrite(std::string_view what) const {
  if (client_ != nullptr) Throw(WriteRefused(what));
}

ExprPtr Binder::BindParameter(int32_t number, const Scope& scope) {
  const auto index = static_cast<size_t>(number) - 1;
  const FromName& function = scope.Parameters();
  if (index < function.columns.size()) return function.columns[index].value;
  if (client_ == nullptr || !function.name.empty() || index >= client_->parameters.size())
    site_.Fail(sqlstate::kUndefinedParameter, fmt::format("there is no parameter ${}", number),
               "write the value itself");
  if (!needs_constant_) return columns_[index];
  Type& type = client_->parameters[index];
  if (type.Is(TypeId::kUnknown)) type = Type::Of(TypeId::kInt8);
  client_->fixed.insert(index);
  // Until the value is known, any will do to learn the result's columns.
  return client_values_.empty() ? resolver_.Cast(MakeLiteral("1"), type, CastContext::kExplicit)
                                : MakeConstant(type, client_values_[index]);
}

// The resolver has cast each use of a parameter of unknown type, as it would a quoted literal.
void Binder::InferParameters(Query query) {
  std::vector<Type>& types = client_->parameters;
  Effort effort;
  Contains(MakeSubquery(Expr::Kind::kExists, {}, std::move(query)), effort, [&](const Expr& expr) {
    if (expr.kind != Expr::Kind::kCall || expr.function->name != "cast") return false;
    const Expr& arg = *expr.args[0];
    if (arg.kind == Expr::Kind::kColumn && arg.slot < types.size() && types[arg.slot].Is(TypeId::kUnknown))
      types[arg.slot] = expr.type.WithoutModifiers();
    return false;
  });
}

// Null if the catalog declares no such function.
ExprPtr Binder::CallSystem(const std::string& name, const std::vector<ExprPtr>& args) {
  const auto found = declarations_.functions.find({"pg_catalog", name});
  if (client_ == nullptr || found == declarations_.functions.end()) return nullptr;
  return InlineValue({&found->second.front(), args});
}

// The catalog's types differ from their base types by functions such as "regclass out".
ExprPtr Binder::ApplyTypeFunction(const Type& type, std::string_view role, const ExprPtr& value) {
  ExprPtr result = type.detail ? CallSystem(fmt::format("{} {}", type.Name(), role), {value}) : nullptr;
  return result ? result : value;
}

// JDBC calls this one twice in a select list, where only a built-in function can run beside another.
ExprPtr Binder::BindSystemSetCall(const Name& name, const std::vector<Argument>& args, Scope& scope) {
  const bool expands = name == Name{"information_schema", "_pg_expandarray"};
  if (client_ == nullptr || !expands || args.size() != 1 || !args[0].value->type.is_array) return nullptr;
  const Type& array = args[0].value->type;
  const Type element = array.id == TypeId::kInt2 ? Type::Of(array.id) : array.Element();  // Not an int2vector.
  const auto function = std::make_shared<const SetFunction>(
      SetFunction{name.name, {args[0].value}, {{"x", element}, {"n", Type::Of(TypeId::kInt4)}}, ExpandArray});
  Source source{.kind = Source::Kind::kFunction, .functions = {function}};
  for (const Field& column : function->columns) source.columns.push_back(NewColumn(column.type));
  return AddSetCall(std::move(source), {"x", "n"}, scope);
}

}  // namespace viewkeeper::sql
