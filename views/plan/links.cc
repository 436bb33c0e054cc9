#include "views/plan/links.h"

#include <algorithm>

#include "views/expr/evaluate.h"

namespace viewkeeper {
namespace {

Value MatchKey(const Expr& call, const Value* args, EvalContext& /*context*/) {
  if (args[0].is_null() || args[1].is_null()) return Value::Bool(args[0].is_null() == args[1].is_null());
  return Value::Bool(Compare(call.args[0]->type, args[0], args[1]) == 0);
}

const std::shared_ptr<const Function>& KeyMatch() {
  static const auto kFunction = std::make_shared<const Function>(Function{"matches", false, MatchKey});
  return kFunction;
}

// A link for each of the columns, or nothing if one has none.
std::optional<std::vector<Link>> Cover(const std::optional<std::vector<ExprPtr>>& columns,
                                       const std::vector<Link>& links) {
  if (!columns) return std::nullopt;
  std::vector<Link> cover;
  for (const ExprPtr& column : *columns) {
    const auto found = std::ranges::find_if(links, [&](const Link& link) { return SameExpr(*link.own, *column); });
    if (found == links.end()) return std::nullopt;
    cover.push_back(*found);
  }
  return cover;
}

bool SameExprs(const std::vector<ExprPtr>& left, const std::vector<ExprPtr>& right) {
  return std::ranges::equal(left, right, [](const ExprPtr& a, const ExprPtr& b) { return SameExpr(*a, *b); });
}

bool SameIndex(const IndexPlan& left, const IndexPlan& right) {
  const auto same = [](const SortKey& a, const SortKey& b) {
    return a.order == b.order && SameExpr(*a.value, *b.value);
  };
  return left.relation == right.relation && left.large_groups_only == right.large_groups_only &&
         left.with_expired == right.with_expired && SameExprs(left.key, right.key) &&
         SameExprs(left.filter, right.filter) && std::ranges::equal(left.order, right.order, same);
}

// A stage without a key stores all its rows in one group, which is no way to find a few of them.
std::optional<std::vector<ExprPtr>> GroupColumns(const RelationPlan& relation, const Source& source) {
  if (relation.group && relation.group->empty() && relation.key != relation.group) return std::nullopt;
  return ColumnsAt(source, relation.group);
}

}  // namespace

ExprPtr MakeKeyMatch(ExprPtr value, ExprPtr key) {
  return std::make_shared<const Expr>(Expr{.kind = Expr::Kind::kCall,
                                           .type = Type::Of(TypeId::kBool),
                                           .args = {std::move(value), std::move(key)},
                                           .function = KeyMatch()});
}

std::optional<Link> AsLink(const ExprPtr& conjunct, const SlotSet& own) {
  const bool null_matches = conjunct->function == KeyMatch();
  if (!null_matches && !IsKeyEquality(*conjunct)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const ExprPtr& mine = conjunct->args[side];
    const ExprPtr& other = conjunct->args[1 - side];
    if (IsLocal(mine, own) && !FreeSlots(mine).empty() && !Overlap(FreeSlots(other), own) && !ReadsClock(other)) {
      return Link{conjunct, mine, other, null_matches, IsLocal(other, {})};
    }
  }
  return std::nullopt;
}

std::vector<Link> LinksOf(const std::vector<ExprPtr>& conjuncts, const SlotSet& own) {
  std::vector<Link> links;
  for (const ExprPtr& conjunct : conjuncts) {
    if (auto link = AsLink(conjunct, own)) links.push_back(std::move(*link));
  }
  return links;
}

std::vector<Link> WithoutConstants(std::vector<Link> links) {
  std::erase_if(links, [](const Link& link) { return link.is_constant; });
  return links;
}

std::optional<std::vector<ExprPtr>> ColumnsAt(const Source& source, const std::optional<std::vector<uint32_t>>& at) {
  if (!at) return std::nullopt;
  std::vector<ExprPtr> columns;
  for (const uint32_t position : *at) columns.push_back(source.columns[position]);
  return columns;
}

ExprPtr OverRow(const Source& source, const ExprPtr& expr) {
  Substitution positions;
  for (Slot i = 0; i < source.columns.size(); ++i) {
    positions[source.columns[i]->slot] = MakeColumn(source.columns[i]->type, i);
  }
  return Substitute(expr, positions);
}

Reach ReachOf(const Plan& plan, const Source& source, const std::vector<Link>& links) {
  const RelationPlan& relation = plan.relations[source.relation];
  if (Cover(ColumnsAt(source, relation.key), links)) return Reach::kOne;
  if (Cover(GroupColumns(relation, source), links)) return Reach::kSiblings;
  return WithoutConstants(links).empty() ? Reach::kAll : Reach::kMany;
}

AccessPath ChooseAccess(Plan& plan, const Source& source, const std::vector<Link>& links) {
  const RelationPlan& relation = plan.relations[source.relation];
  if (relation.locator != 0) {
    if (auto cover = Cover(ColumnsAt(source, relation.key), links)) return {{Path::Kind::kKey}, std::move(*cover)};
  }
  if (auto cover = Cover(GroupColumns(relation, source), links)) return {{Path::Kind::kGroup}, std::move(*cover)};
  std::vector<Link> used = WithoutConstants(links);
  if (used.empty()) return {};
  IndexPlan index{{.relation = source.relation}};
  for (const Link& link : used) index.key.push_back(OverRow(source, link.own));
  return {{Path::Kind::kIndex, AddIndex(plan, std::move(index))}, std::move(used)};
}

uint32_t AddIndex(Plan& plan, IndexPlan index) {
  const auto found =
      std::ranges::find_if(plan.indexes, [&](const IndexPlan& other) { return SameIndex(index, other); });
  if (found != plan.indexes.end()) return static_cast<uint32_t>(found - plan.indexes.begin());
  index.space = plan.NewSpace();
  plan.indexes.push_back(std::move(index));
  return static_cast<uint32_t>(plan.indexes.size() - 1);
}

}  // namespace viewkeeper
