#include "views/sql/hypothetical_rank.h"

#include "views/sql/binder.h"

namespace viewkeeper::sql {
namespace {

// Whether `key` sorts before `value`, or else `on_tie` if the two are peers.
ExprPtr Precedes(const Resolver& resolver, const SortKey& key, const ExprPtr& value, ExprPtr on_tie) {
  const bool nulls_first = key.order.nulls_first;
  return resolver.Case({resolver.Not(resolver.IsDistinct(key.value, value)), std::move(on_tie),
                        resolver.IsNull(key.value, false), MakeBool(nulls_first), resolver.IsNull(value, false),
                        MakeBool(!nulls_first), resolver.Operator(key.order.descending ? ">" : "<", key.value, value)});
}

}  // namespace

bool IsHypotheticalRank(std::string_view name) {
  return name == "rank" || name == "dense_rank" || name == "percent_rank" || name == "cume_dist";
}

ExprPtr LowerHypotheticalRank(const Resolver& resolver, std::string_view name, const std::vector<ExprPtr>& row,
                              const AggregateCall& call, absl::FunctionRef<ExprPtr(AggregateCall)> add) {
  ExprPtr ahead = MakeBool(name == "cume_dist");
  std::vector<ExprPtr> keys;
  for (size_t i = row.size(); i-- > 0;) {
    const Type type = resolver.CommonType("WITHIN GROUP", {call.order[i].value, row[i]}).WithoutModifiers();
    if (type.Is(TypeId::kRecord)) Throw(sqlstate::kNotSupported, "{} within a group of rows is not supported", name);
    const auto convert = [&](const ExprPtr& value) {
      const bool alike = value->type.id == type.id;
      return alike ? value : resolver.Cast(value, type, CastContext::kImplicit);
    };
    keys.push_back(convert(call.order[i].value));
    ahead = Precedes(resolver, {keys.back(), call.order[i].order}, convert(row[i]), ahead);
  }
  if (call.filter) ahead = resolver.And({call.filter, ahead});

  const auto count = [&](const ExprPtr& filter, const std::vector<ExprPtr>& distinct = {}) {
    return add(
        {.aggregate = ResolveAggregate(resolver, "count", distinct), .distinct = !distinct.empty(), .filter = filter});
  };
  const auto plus_one = [&](const ExprPtr& number) { return resolver.Operator("+", number, MakeInt(1)); };
  const auto share = [&](const ExprPtr& part, const ExprPtr& all) {
    return resolver.Operator("/", resolver.Cast(part, Type::Of(TypeId::kFloat8), CastContext::kImplicit), all);
  };
  if (name == "rank") return plus_one(count(ahead));
  if (name == "dense_rank") {
    // As a row, a NULL key counts too.
    return plus_one(count(ahead, {resolver.Record(keys, std::vector<std::string>(keys.size(), "key"))}));
  }
  const ExprPtr part = count(ahead);
  const ExprPtr all = count(call.filter);
  if (name == "cume_dist") return share(plus_one(part), plus_one(all));
  return share(part, resolver.Extreme({all, MakeInt(1)}, true));
}

}  // namespace viewkeeper::sql
