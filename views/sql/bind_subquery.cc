#include <algorithm>

#include "views/sql/binder.h"

#define PG_LINK(kind) PG_ENUM(SUB_LINK_TYPE, kind##_SUBLINK)

namespace viewkeeper::sql {
namespace {

// These give NULL exactly when an operand is NULL.
bool IsOrdering(std::string_view name) {
  return name == "=" || name == "<>" || name == "<" || name == "<=" || name == ">" || name == ">=";
}

ExprPtr Exists(Query query, std::vector<ExprPtr> conjuncts) {
  Append(query.where, std::move(conjuncts));
  query.outputs.clear();
  return MakeSubquery(Expr::Kind::kExists, Type::Of(TypeId::kBool), std::move(query));
}

}  // namespace

Query Binder::BindInnerQuery(const PgQuery__SubLink& link, Scope& scope) {
  const Override in_subquery(scope.in_subquery, true);
  return BindSubselect(*link.subselect, &scope, {.ordered = link.sub_link_type == PG_LINK(ARRAY)}).query;
}

ExprPtr Binder::BindSubquery(const PgQuery__SubLink& link, Scope& scope, Truth truth) {
  Query query = BindInnerQuery(link, scope);
  if (link.sub_link_type == PG_LINK(EXISTS)) return Exists(std::move(query), {});
  for (const ExprPtr& output : query.outputs) CheckReadable(output, site_);
  if (link.sub_link_type == PG_LINK(ANY) || link.sub_link_type == PG_LINK(ALL)) {
    return BindQuantified(link, NestOutputs(std::move(query)), scope, truth);
  }
  if (query.outputs.size() != 1) {
    site_.Fail(sqlstate::kSyntaxError, "subquery must return only one column",
               "for several, join the subquery with LEFT JOIN LATERAL");
  }
  const Type type = query.outputs[0]->type;
  if (link.sub_link_type != PG_LINK(ARRAY)) return MakeSubquery(Expr::Kind::kScalar, type, std::move(query));
  if (type.is_array) site_.Refuse("an array of arrays", "use jsonb_agg()");
  return MakeSubquery(Expr::Kind::kArray, type.ArrayOf(), std::move(query));
}

// ANY is true if some row makes the comparison true, else NULL if some row makes it NULL. ALL is NOT ANY of its
// opposite. Each of these searches is an EXISTS. Requires: `query` has no stage.
ExprPtr Binder::BindQuantified(const PgQuery__SubLink& link, const Query& query, Scope& scope, Truth truth) {
  const bool all = link.sub_link_type == PG_LINK(ALL);
  const std::string name = link.n_oper_name == 0 ? "=" : Name::Of(PG_LIST(link, oper_name)).name;
  const std::vector<ExprPtr> left = BindRowItems(*link.testexpr, scope);
  const std::vector<ExprPtr> right = query.outputs;
  ExprPtr test = resolver_.Condition(all ? "ALL" : "ANY", CompareRows(all && name == "<>" ? "=" : name, left, right));
  if (all && name != "<>") test = resolver_.Not(test);
  if (all) truth = UnderNot(truth);

  const ExprPtr found = Exists(query, Conjuncts(test));
  std::vector<ExprPtr> unknown;
  if (truth != Truth::kNullAsFalse) {
    const auto nulls = [&](const std::vector<ExprPtr>& values) {
      std::vector<ExprPtr> tests;
      for (const ExprPtr& value : values) {
        if (!IsNotNull(*value)) tests.push_back(resolver_.IsNull(value, false));
      }
      return tests;
    };
    // With one column, a NULL operand is all it takes.
    std::vector<ExprPtr> undecided;
    const auto is_record = [](const ExprPtr& value) { return value->type.Is(TypeId::kRecord); };
    const bool plain = IsOrdering(name) && std::ranges::none_of(right, is_record);
    if (left.size() > 1 || !plain) undecided.push_back(resolver_.IsNull(test, false));
    if (!plain) {
      unknown.push_back(Exists(query, undecided));
    } else {
      if (auto tests = nulls(left); !tests.empty())
        unknown.push_back(resolver_.And({resolver_.Or(std::move(tests)), Exists(query, undecided)}));
      if (auto tests = nulls(right); !tests.empty()) {
        undecided.insert(undecided.begin(), resolver_.Or(std::move(tests)));
        unknown.push_back(Exists(query, undecided));
      }
    }
  }

  ExprPtr any;
  if (truth == Truth::kExact && !unknown.empty()) {
    any = resolver_.Case({found, MakeBool(true), resolver_.Or(std::move(unknown)), MakeNull(), MakeBool(false)});
  } else {
    unknown.insert(unknown.begin(), found);
    any = resolver_.Or(std::move(unknown));
  }
  return all ? resolver_.Not(any) : any;
}

}  // namespace viewkeeper::sql
