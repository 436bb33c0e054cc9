#include <absl/strings/numbers.h>

#include <algorithm>

#include "views/base/interruption.h"
#include "views/sql/binder.h"
#include "views/sql/limits.h"

namespace viewkeeper::sql {
namespace {

bool IsNot(const Expr& expr) { return expr.kind == Expr::Kind::kCall && expr.function->name == "NOT"; }

// Adds the conjuncts of `condition`, or of its negation.
void Split(const ExprPtr& condition, bool negated, const Resolver& resolver, std::vector<ExprPtr>& conjuncts) {
  if (IsNot(*condition)) return Split(condition->args[0], !negated, resolver, conjuncts);
  if (condition->kind == (negated ? Expr::Kind::kOr : Expr::Kind::kAnd)) {
    for (const ExprPtr& arg : condition->args) Split(arg, negated, resolver, conjuncts);
  } else if (negated) {
    conjuncts.push_back(resolver.Not(condition));
  } else if (condition->kind != Expr::Kind::kConstant || !condition->constant.is_true()) {
    conjuncts.push_back(condition);
  }
}

}  // namespace

ExprPtr Binder::BindExpr(const Node& node, Scope& scope, Truth truth) {
  const Override site(site_, At(node));
  return Blaming(site_, [&] {
    const auto level = effort_.Enter();
    const bool repeatable = (scope.clause.aggregates || scope.clause.sets) &&
                            (node.node_case == PG_NODE(SUB_LINK) || node.node_case == PG_NODE(FUNC_CALL));
    ExprPtr expr = repeatable ? BindRepeatable(node, scope) : BindNode(node, scope, truth);
    CheckReadable(expr, site_);
    Interruption::Check();
    // Comparing or walking an expression takes as long as if its shared parts were written out.
    Effort().Spend(SizeOf(expr));
    return expr;
  });
}

// GROUP BY, DISTINCT ON and ORDER BY may repeat an item of the select list, as pg_dump has them do. Subqueries are
// equal only if they are one object, so they are recognised by their syntax.
ExprPtr Binder::BindRepeatable(const Node& node, Scope& scope) {
  for (const auto& [written, bound] : scope.subqueries) {
    if (SameSyntax(written->base, node.base)) return bound;
  }
  ExprPtr bound = BindNode(node, scope, Truth::kExact);
  if (Contains(bound, effort_, [](const Expr& part) { return part.is_subquery(); })) {
    scope.subqueries.emplace_back(&node, bound);
    CheckLength(scope.subqueries.size(), "subqueries", site_);
  }
  return bound;
}

size_t Binder::SizeOf(const ExprPtr& expr) {
  if (expr->args.empty()) return 1;
  if (const auto known = sizes_.find(expr); known != sizes_.end()) return known->second;
  size_t size = 1;
  for (const ExprPtr& arg : expr->args) size = std::min(size + SizeOf(arg), kNodesMax + 1);
  return sizes_[expr] = size;
}

ExprPtr Binder::BindNode(const Node& node, Scope& scope, Truth truth) {
  switch (node.node_case) {
    case PG_NODE(A_CONST):
      return BindConstant(*node.a_const);
    case PG_NODE(COLUMN_REF):
      return BindColumn(*node.column_ref, scope);
    case PG_NODE(A_EXPR):
      return BindOperator(*node.a_expr, scope);
    case PG_NODE(BOOL_EXPR):
      return BindLogic(*node.bool_expr, scope, truth);
    case PG_NODE(FUNC_CALL):
      return BindCall(*node.func_call, scope);
    case PG_NODE(TYPE_CAST):
      return BindCast(*node.type_cast, scope);
    case PG_NODE(CASE_EXPR):
      return BindCase(*node.case_expr, scope);
    case PG_NODE(SUB_LINK):
      return BindSubquery(*node.sub_link, scope, truth);
    case PG_NODE(NULL_TEST):
      return resolver_.IsNull(BindExpr(*node.null_test->arg, scope),
                              node.null_test->nulltesttype == PG_ENUM(NULL_TEST_TYPE, IS_NOT_NULL));
    case PG_NODE(BOOLEAN_TEST):
      return BindBooleanTest(*node.boolean_test, scope);
    case PG_NODE(COALESCE_EXPR): {
      const Override sets(scope.clause.sets, false);
      return resolver_.Coalesce(BindExprs(PG_LIST(*node.coalesce_expr, args), scope));
    }
    case PG_NODE(MIN_MAX_EXPR):
      return resolver_.Extreme(BindExprs(PG_LIST(*node.min_max_expr, args), scope),
                               node.min_max_expr->op == PG_ENUM(MIN_MAX_OP, IS_GREATEST));
    case PG_NODE(A_ARRAY_EXPR):
      return resolver_.Array(BindExprs(PG_LIST(*node.a_array_expr, elements), scope));
    case PG_NODE(ROW_EXPR):
      return resolver_.Record(BindRowItems(node, scope), {});
    case PG_NODE(A_INDIRECTION):
      return BindIndirection(*node.a_indirection, node.a_indirection->n_indirection, scope);
    case PG_NODE(COLLATE_CLAUSE):
      return resolver_.Collate(BindExpr(*node.collate_clause->arg, scope),
                               types_.CollationName(*node.collate_clause, *site_.statement));
    case PG_NODE(SQLVALUE_FUNCTION):
      return BindClock(*node.sqlvalue_function);
    case PG_NODE(GROUPING_FUNC):
      return BindGroupingCall(*node.grouping_func, scope);
    case PG_NODE(PARAM_REF):
      return BindParameter(node.param_ref->number, scope);
    default:
      site_.Refuse(fmt::format("this kind of expression ({})", KindName(node)), "docs/views.md lists the SQL that is");
  }
}

std::vector<ExprPtr> Binder::BindExprs(Nodes nodes, Scope& scope) {
  std::vector<ExprPtr> exprs;
  for (const Node* node : nodes) exprs.push_back(BindExpr(*node, scope));
  return exprs;
}

ExprPtr Binder::BindCondition(const Node& node, Scope& scope, std::string_view construct, Truth truth) {
  return Blaming(At(node), [&] { return resolver_.Condition(construct, BindExpr(node, scope, truth)); });
}

std::vector<ExprPtr> Binder::BindConjuncts(const Node* node, Scope& scope, Clause clause) {
  if (node == nullptr) return {};
  const Override in_clause(scope.clause, clause);
  return Conjuncts(BindCondition(*node, scope, clause.name));
}

std::vector<ExprPtr> Binder::Conjuncts(const ExprPtr& condition) const {
  std::vector<ExprPtr> conjuncts;
  Split(condition, false, resolver_, conjuncts);
  return conjuncts;
}

ExprPtr Binder::BindConstant(const PgQuery__AConst& constant) const {
  if (constant.isnull) return MakeNull();
  switch (constant.val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
      return MakeInt(constant.ival->ival);
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
      return MakeBool(constant.boolval->boolval != 0);
    case PG_QUERY__A__CONST__VAL_SVAL:
      return MakeLiteral(constant.sval->sval);
    case PG_QUERY__A__CONST__VAL_FVAL: {
      const char* digits = constant.fval->fval;
      if (int32_t narrow = 0; absl::SimpleAtoi(digits, &narrow)) return MakeInt(narrow);
      if (int64_t wide = 0; absl::SimpleAtoi(digits, &wide))
        return MakeConstant(Type::Of(TypeId::kInt8), Value::Int(wide));
      return resolver_.Cast(MakeLiteral(digits), Type::Of(TypeId::kNumeric), CastContext::kExplicit);
    }
    default:
      site_.Refuse("a bit string", "use an integer, or bytea as in '\\x1f'::bytea");
  }
}

ExprPtr Binder::BindLogic(const PgQuery__BoolExpr& logic, Scope& scope, Truth truth) {
  if (logic.boolop == PG_ENUM(BOOL_EXPR_TYPE, NOT_EXPR)) {
    return resolver_.Not(BindCondition(*logic.args[0], scope, "NOT", UnderNot(truth)));
  }
  const bool all = logic.boolop == PG_ENUM(BOOL_EXPR_TYPE, AND_EXPR);
  std::vector<ExprPtr> args;
  for (const Node* arg : PG_LIST(logic, args)) args.push_back(BindCondition(*arg, scope, all ? "AND" : "OR", truth));
  return all ? resolver_.And(std::move(args)) : resolver_.Or(std::move(args));
}

Binder::Truth Binder::UnderNot(Truth truth) {
  if (truth == Truth::kExact) return truth;
  return truth == Truth::kNullAsFalse ? Truth::kNullAsTrue : Truth::kNullAsFalse;
}

ExprPtr Binder::BindCase(const PgQuery__CaseExpr& choice, Scope& scope) {
  const Override sets(scope.clause.sets, false);
  const ExprPtr subject = choice.arg == nullptr ? nullptr : Settle(BindExpr(*choice.arg, scope));
  std::vector<ExprPtr> args;
  for (const Node* node : PG_LIST(choice, args)) {
    const Node& test = *node->case_when->expr;
    args.push_back(subject == nullptr ? BindCondition(test, scope, "CASE/WHEN") : Blaming(At(test), [&] {
      return Operator("=", subject, BindExpr(test, scope));
    }));
    args.push_back(BindExpr(*node->case_when->result, scope));
  }
  args.push_back(choice.defresult == nullptr ? MakeNull() : BindExpr(*choice.defresult, scope));
  return resolver_.Case(std::move(args));
}

ExprPtr Binder::BindClock(const PgQuery__SQLValueFunction& clock) {
  Type type{.precision = std::min(clock.typmod, 6)};
  switch (clock.op) {
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_DATE):
      type.id = TypeId::kDate;
      break;
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_TIMESTAMP):
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_TIMESTAMP_N):
      type.id = TypeId::kTimestampTz;
      break;
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIMESTAMP):
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIMESTAMP_N):
      type.id = TypeId::kTimestamp;
      break;
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIME):
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_LOCALTIME_N):
      type.id = TypeId::kTime;
      break;
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_TIME):
    case PG_ENUM(SQLVALUE_FUNCTION_OP, SVFOP_CURRENT_TIME_N):
      site_.Refuse("CURRENT_TIME", "use LOCALTIME or CURRENT_TIMESTAMP");
    default:
      if (ExprPtr value = CallSystem(ValueFunctionName(clock.op), {})) return value;
      site_.Refuse("the session's user, schema or database",
                   "a view is the same for every reader; write the value itself");
  }
  return resolver_.Cast(resolver_.Call("now", {}), type, CastContext::kExplicit);
}

}  // namespace viewkeeper::sql
