#include <algorithm>

#include "views/sql/binder.h"
#include "views/sql/json_path_cast.h"

#define PG_EXPR(kind) PG_ENUM(A__EXPR__KIND, AEXPR_##kind)

namespace viewkeeper::sql {
namespace {

// A longer IN list of constants becomes an array.
constexpr size_t kListedEqualitiesMax = 8;

bool IsRow(const Node* node) { return node != nullptr && node->node_case == PG_NODE(ROW_EXPR); }

void CheckSameLength(const std::vector<ExprPtr>& left, const std::vector<ExprPtr>& right, const Site& site) {
  if (left.size() == right.size() && !left.empty()) return;
  site.Fail(sqlstate::kSyntaxError,
            fmt::format("cannot compare a row of {} values with one of {}", left.size(), right.size()),
            "give both sides the same number of columns");
}

}  // namespace

ExprPtr Binder::BindOperator(const PgQuery__AExpr& expr, Scope& scope) {
  const std::string name = Name::Of(PG_LIST(expr, name)).name;
  const auto both = [&] {
    ExprPtr left = BindExpr(*expr.lexpr, scope);
    return std::pair(std::move(left), BindExpr(*expr.rexpr, scope));
  };
  switch (expr.kind) {
    case PG_EXPR(OP):
    case PG_EXPR(LIKE):
    case PG_EXPR(ILIKE):
    case PG_EXPR(SIMILAR):
      if (expr.lexpr == nullptr) return Operator(name, nullptr, BindExpr(*expr.rexpr, scope));
      return BindComparison(name, *expr.lexpr, WithoutPathCast(name, *expr.rexpr), scope);
    case PG_EXPR(OP_ANY):
    case PG_EXPR(OP_ALL): {
      const auto [left, right] = both();
      return resolver_.Quantified(name, left, right, expr.kind == PG_EXPR(OP_ALL));
    }
    case PG_EXPR(NULLIF): {
      const auto [left, right] = both();
      return resolver_.NullIf(left, right);
    }
    case PG_EXPR(DISTINCT):
    case PG_EXPR(NOT_DISTINCT):
      return BindDistinctTest(expr, scope);
    case PG_EXPR(IN):
      return BindInList(expr, scope);
    default:
      return BindBetween(expr, scope);
  }
}

ExprPtr Binder::Operator(const std::string& name, ExprPtr left, ExprPtr right) const {
  for (const Site& declared : declarations_.operators) {
    const PgQuery__DefineStmt& definition = *declared.statement->root().define_stmt;
    const auto takes = [&](std::string_view side, const ExprPtr& operand) {
      const Node* type = FindOption(PG_LIST(definition, definition), side);
      if (type == nullptr || operand == nullptr) return type == nullptr && operand == nullptr;
      return type->node_case == PG_NODE(TYPE_NAME) && types_.Names(type->type_name, *declared.statement, operand->type);
    };
    if (Name::Of(PG_LIST(definition, defnames)).name == name && takes("leftarg", left) && takes("rightarg", right)) {
      site_.Refuse(fmt::format("the operator declared at {}", declared.Place()), "call its function by name");
    }
  }
  return resolver_.Operator(name, std::move(left), std::move(right));
}

// Row constructors compare field by field, so a NULL field makes the result unknown only where it would decide it.
ExprPtr Binder::CompareRows(const std::string& name, const std::vector<ExprPtr>& left,
                            const std::vector<ExprPtr>& right) const {
  CheckSameLength(left, right, site_);
  ExprPtr last = Operator(name, left.back(), right.back());
  if (left.size() == 1) return last;
  if (name == "=" || name == "<>") {
    std::vector<ExprPtr> fields;
    for (size_t i = 0; i < left.size(); ++i) fields.push_back(Operator(name, left[i], right[i]));
    return name == "=" ? resolver_.And(std::move(fields)) : resolver_.Or(std::move(fields));
  }
  if (name != "<" && name != "<=" && name != ">" && name != ">=") {
    site_.Refuse(fmt::format("operator {} on rows", name), "rows are compared with =, <>, <, <=, > and >=");
  }
  for (size_t i = left.size() - 1; i-- > 0;) {
    last = resolver_.Or(
        {Operator(name.substr(0, 1), left[i], right[i]), resolver_.And({Operator("=", left[i], right[i]), last})});
  }
  return last;
}

ExprPtr Binder::BindComparison(const std::string& name, const Node& left, const Node& right, Scope& scope) {
  const bool with_subquery =
      right.node_case == PG_NODE(SUB_LINK) && right.sub_link->sub_link_type == PG_ENUM(SUB_LINK_TYPE, EXPR_SUBLINK);
  if (!IsRow(&left) || (!IsRow(&right) && !with_subquery)) {
    ExprPtr first = BindExpr(left, scope);
    return Operator(name, std::move(first), BindExpr(right, scope));
  }
  const std::vector<ExprPtr> first = BindRowItems(left, scope);
  if (!with_subquery) return CompareRows(name, first, BindRowItems(right, scope));
  Query query = NestOutputs(BindInnerQuery(*right.sub_link, scope));
  query.outputs = {CompareRows(name, first, query.outputs)};
  return MakeSubquery(Expr::Kind::kScalar, Type::Of(TypeId::kBool), std::move(query));
}

ExprPtr Binder::BindDistinctTest(const PgQuery__AExpr& expr, Scope& scope) {
  const bool distinct = expr.kind == PG_EXPR(DISTINCT);
  const auto side = [&](const Node& node) {
    return IsRow(expr.lexpr) && IsRow(expr.rexpr) ? BindRowItems(node, scope) : std::vector{BindExpr(node, scope)};
  };
  const std::vector<ExprPtr> left = side(*expr.lexpr);
  const std::vector<ExprPtr> right = side(*expr.rexpr);
  CheckSameLength(left, right, site_);
  std::vector<ExprPtr> fields;
  for (size_t i = 0; i < left.size(); ++i) fields.push_back(resolver_.IsDistinct(left[i], right[i]));
  return distinct ? resolver_.Or(std::move(fields)) : resolver_.Not(resolver_.Or(std::move(fields)));
}

ExprPtr Binder::BindInList(const PgQuery__AExpr& expr, Scope& scope) {
  const std::string name = Name::Of(PG_LIST(expr, name)).name;
  const bool negated = name == "<>";
  std::vector<ExprPtr> tests;
  if (IsRow(expr.lexpr)) {
    for (const Node* item : Items(expr.rexpr)) tests.push_back(BindComparison(name, *expr.lexpr, *item, scope));
    return negated ? resolver_.And(std::move(tests)) : resolver_.Or(std::move(tests));
  }

  // The items that read no column share a type with the left side, if there is one that fits them all.
  const ExprPtr left = BindExpr(*expr.lexpr, scope);
  std::vector<ExprPtr> constants;
  std::vector<ExprPtr> others;
  for (const Node* node : Items(expr.rexpr)) {
    const size_t references = scope.references;
    ExprPtr item = BindExpr(*node, scope);
    (scope.references == references ? constants : others).push_back(std::move(item));
  }
  std::vector<ExprPtr> all = {left};
  Append(all, constants);
  const Result<Type> common = Catch([&] { return resolver_.CommonType("IN", all).WithoutModifiers(); });
  if (constants.size() > 1 && common.ok() && !common->is_array && common->id != TypeId::kRecord) {
    for (ExprPtr& item : constants) item = resolver_.Cast(item, *common, CastContext::kImplicit);
    if (constants.size() > kListedEqualitiesMax) {
      tests.push_back(resolver_.Quantified(name, left, resolver_.Array(std::exchange(constants, {})), negated));
    }
  }
  Append(constants, std::move(others));
  for (const ExprPtr& item : constants) tests.push_back(Operator(name, left, item));
  return negated ? resolver_.And(std::move(tests)) : resolver_.Or(std::move(tests));
}

ExprPtr Binder::BindBetween(const PgQuery__AExpr& expr, Scope& scope) {
  const Nodes bounds = Items(expr.rexpr);
  const bool rows = IsRow(expr.lexpr) && IsRow(bounds[0]) && IsRow(bounds[1]);
  const auto bind = [&](const Node& node) {
    return rows ? BindRowItems(node, scope) : std::vector{BindExpr(node, scope)};
  };
  const std::vector<ExprPtr> value = bind(*expr.lexpr);
  const std::vector<ExprPtr> first = bind(*bounds[0]);
  const std::vector<ExprPtr> second = bind(*bounds[1]);
  const bool negated = expr.kind == PG_EXPR(NOT_BETWEEN) || expr.kind == PG_EXPR(NOT_BETWEEN_SYM);
  const auto test = [&](const std::vector<ExprPtr>& low, const std::vector<ExprPtr>& high) {
    if (negated) return resolver_.Or({CompareRows("<", value, low), CompareRows(">", value, high)});
    return resolver_.And({CompareRows(">=", value, low), CompareRows("<=", value, high)});
  };
  if (expr.kind == PG_EXPR(BETWEEN) || expr.kind == PG_EXPR(NOT_BETWEEN)) return test(first, second);
  return negated ? resolver_.And({test(first, second), test(second, first)})
                 : resolver_.Or({test(first, second), test(second, first)});
}

ExprPtr Binder::BindBooleanTest(const PgQuery__BooleanTest& test, Scope& scope) {
  const PgQuery__BoolTestType kind = test.booltesttype;
  const bool for_true = kind == PG_ENUM(BOOL_TEST_TYPE, IS_TRUE) || kind == PG_ENUM(BOOL_TEST_TYPE, IS_NOT_TRUE);
  const bool for_false = kind == PG_ENUM(BOOL_TEST_TYPE, IS_FALSE) || kind == PG_ENUM(BOOL_TEST_TYPE, IS_NOT_FALSE);
  if (!for_true && !for_false) {
    return resolver_.IsNull(BindCondition(*test.arg, scope, "IS UNKNOWN", Truth::kExact),
                            kind == PG_ENUM(BOOL_TEST_TYPE, IS_NOT_UNKNOWN));
  }
  const ExprPtr value = BindCondition(*test.arg, scope, for_true ? "IS TRUE" : "IS FALSE",
                                      for_true ? Truth::kNullAsFalse : Truth::kNullAsTrue);
  const ExprPtr truth = resolver_.Coalesce({value, MakeBool(for_false)});
  const bool as_is = kind == PG_ENUM(BOOL_TEST_TYPE, IS_TRUE) || kind == PG_ENUM(BOOL_TEST_TYPE, IS_NOT_FALSE);
  return as_is ? truth : resolver_.Not(truth);
}

}  // namespace viewkeeper::sql
