#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>

#include "views/sql/binder.h"
#include "views/sql/checked_value.h"
#include "views/value/text.h"

namespace viewkeeper::sql {

ExprPtr Binder::BindCast(const PgQuery__TypeCast& cast, Scope& scope) {
  const PgQuery__TypeName& name = *cast.type_name;
  const Type type = types_.Resolve(name, *site_.statement);
  if (type.Is(TypeId::kUnsupported) && cast.arg->node_case == PG_NODE(COLUMN_REF)) {
    // pg_dump casts a whole row to its own relation.
    ExprPtr row = BindExpr(*cast.arg, scope);
    if (row->type.Is(TypeId::kRecord) && row->type.Name() == Name::Of(PG_LIST(name, names)).name) return row;
  }
  if (type.Is(TypeId::kUnsupported) && cast.arg->node_case == PG_NODE(A_CONST) && cast.arg->a_const->isnull) {
    if (ExprPtr row = BindNullRow(name)) return row;
  }
  types_.RequireSupported(type, At(name.location));
  const Override site(site_, cast.arg->node_case == PG_NODE(A_CONST) ? At(*cast.arg) : site_);
  return Blaming(site_, [&] {
    ExprPtr value;
    if (const auto unit = IntervalUnit(name)) {
      value = BindInterval(cast, *unit, scope);
    } else if (type.is_array && cast.arg->node_case == PG_NODE(A_ARRAY_EXPR)) {
      value = BindArrayAs(*cast.arg->a_array_expr, type, scope);
    } else {
      value = BindExpr(*cast.arg, scope);
    }
    if (IsTextual(type.id)) value = ApplyTypeFunction(value->type, "out", value);
    if (IsTextual(value->type.id) || value->type.Is(TypeId::kUnknown)) value = ApplyTypeFunction(type, "in", value);
    CheckBuiltinCast(value->type, type);
    return CheckDomain(resolver_.Cast(value, type, CastContext::kExplicit), name, *site_.statement);
  });
}

// In ARRAY[...]::type[], each element is cast by itself.
ExprPtr Binder::BindArrayAs(const PgQuery__AArrayExpr& array, const Type& type, Scope& scope) {
  if (array.n_elements == 0) return MakeLiteral("{}");
  std::vector<ExprPtr> elements;
  for (const Node* node : PG_LIST(array, elements)) {
    const ExprPtr element = BindExpr(*node, scope);
    if (element->type.is_array) At(*node).Refuse("an array of arrays", "use jsonb");
    CheckBuiltinCast(element->type, type.Element());
    elements.push_back(
        Blaming(At(*node), [&] { return resolver_.Cast(element, type.Element(), CastContext::kExplicit); }));
  }
  return resolver_.Array(std::move(elements));
}

// In INTERVAL '3' DAY, the unit is that of a bare number, and whatever is smaller is cut off.
ExprPtr Binder::BindInterval(const PgQuery__TypeCast& cast, std::string_view unit, Scope& scope) {
  ExprPtr value = BindExpr(*cast.arg, scope);
  const std::string text = WordOf(cast.arg);
  if (double number = 0; absl::SimpleAtod(text, &number)) {
    value = MakeLiteral(fmt::format("{} {}", text, unit));
  } else if (!value->type.Is(TypeId::kInterval) && std::ranges::count(text, ':') != 2 &&
             (text.empty() || !absl::ascii_isalpha(text.back()))) {
    // The unit would change how the last number is read.
    site_.Refuse("this interval with a unit after it", "name the units inside the quotes, as in '1 hour 30 minutes'");
  }
  value = resolver_.Cast(value, Type::Of(TypeId::kInterval), CastContext::kExplicit);
  return unit == "second" ? value : resolver_.Call("date_trunc", {MakeLiteral(unit), value});
}

// Wraps `value` in the constraints of the domain that `name` stands for, if it stands for one.
ExprPtr Binder::CheckDomain(ExprPtr value, const PgQuery__TypeName& name, const Statement& written_in) {
  const TypeDecl* domain = types_.FindDomain(name, written_in);
  if (domain == nullptr) return value;
  if (domain->refusal) Throw(*domain->refusal);
  const auto level = effort_.Enter();
  const bool constrained = domain->not_null || !domain->checks.empty();
  if (constrained && name.n_array_bounds > 0)
    site_.Refuse("a cast to an array of a constrained domain", "cast to its base type");
  value = CheckDomain(std::move(value), *domain->domain->type_name, *domain->site.statement);
  if (!constrained) return value;

  Scope scope{.names = {.columns = {{"value", value}}}, .clause = {"check constraints"}};
  std::vector<ExprPtr> faults;
  if (domain->not_null) faults.push_back(resolver_.IsNull(value, false));
  for (const DomainCheck& check : domain->checks) {
    const Override site(site_, {check.statement});
    faults.push_back(resolver_.Not(BindCondition(*check.constraint->raw_expr, scope, "CHECK", Truth::kExact)));
  }
  return MakeChecked(
      value, resolver_.Or(std::move(faults)),
      fmt::format("value for domain {} violates a constraint", Name::Of(PG_LIST(name, names)).ToString()));
}

void Binder::CheckBuiltinCast(const Type& from, const Type& to) const {
  for (const Site& declared : declarations_.casts) {
    const PgQuery__CreateCastStmt& cast = *declared.statement->root().create_cast_stmt;
    if (cast.func != nullptr && types_.Names(cast.sourcetype, *declared.statement, from) &&
        types_.Names(cast.targettype, *declared.statement, to)) {
      site_.Refuse(fmt::format("the cast declared at {}", declared.Place()), "call its function by name");
    }
  }
}

}  // namespace viewkeeper::sql
