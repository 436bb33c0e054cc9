#include <algorithm>

#include "views/sql/binder.h"

namespace viewkeeper::sql {
namespace {

// A join records no place of its own, so its right side stands for it.
int LocationOfItem(const Node& item) {
  if (item.node_case == PG_NODE(JOIN_EXPR)) return LocationOfItem(*item.join_expr->rarg);
  return LocationOf(item);
}

// Removes the one column called `name`.
NamedColumn TakeColumn(std::vector<NamedColumn>& columns, const std::string& name, std::string_view side,
                       const Site& site) {
  const auto named = [&](const NamedColumn& column) { return column.name == name && !column.hidden; };
  const auto found = std::ranges::find_if(columns, named);
  if (found == columns.end()) {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const NamedColumn& column : columns) names.push_back(QuoteIfNeeded(column.name));
    site.Fail(sqlstate::kUndefinedColumn,
              fmt::format("column {} specified in USING clause does not exist in {} table", name, side),
              Suggest(name, names, "join with ON where the names differ"));
  }
  if (std::ranges::count_if(columns, named) > 1) {
    site.Fail(kAmbiguousColumn, fmt::format("common column name {} appears more than once in {} table", name, side),
              "join with ON, and qualify the column");
  }
  NamedColumn column = std::move(*found);
  columns.erase(found);
  return column;
}

std::vector<std::string> CommonNames(const Namespace& left, const Namespace& right) {
  std::vector<std::string> names;
  for (const NamedColumn& column : left.columns) {
    const auto same = [&](const NamedColumn& other) { return other.name == column.name && !other.hidden; };
    if (!column.hidden && std::ranges::any_of(right.columns, same)) names.push_back(column.name);
  }
  return names;
}

// A column of `item` that the conjuncts compare for equality, and which so is not NULL in a row that matches.
ExprPtr MatchedColumn(const FromName& item, const std::vector<ExprPtr>& on) {
  for (const ExprPtr& conjunct : on) {
    if (!IsKeyEquality(*conjunct)) continue;
    for (const NamedColumn& column : item.columns) {
      const auto reads = [&](const ExprPtr& side) { return SameExpr(*side, *column.value); };
      if (std::ranges::any_of(conjunct->args, reads)) return column.value;
    }
  }
  return nullptr;
}

}  // namespace

// Joins are flattened from the left. That an inner join's conditions go to `where` stays right after a later left
// join, which cannot change the rows before it; a side that an outer join may leave NULL is made a single source.
Joined Binder::BindJoin(const PgQuery__JoinExpr& join, Scope& scope, const Namespace& before) {
  const bool full = join.jointype == PG_ENUM(JOIN_TYPE, JOIN_FULL);
  const bool keeps_left = full || join.jointype == PG_ENUM(JOIN_TYPE, JOIN_LEFT);
  const bool keeps_right = full || join.jointype == PG_ENUM(JOIN_TYPE, JOIN_RIGHT);
  Joined left = BindFromItem(*join.larg, scope, before);
  const Override site(site_, At(LocationOfItem(*join.rarg)));
  effort_.Spend(before.columns.size() + left.names.columns.size());
  Namespace lateral = before;
  if (!keeps_right) Blaming(site_, [&] { Extend(lateral, left.names); });
  Joined right = BindFromItem(*join.rarg, scope, lateral);

  std::vector<ExprPtr> on;
  Namespace both = left.names;
  Blaming(site_, [&] { Extend(both, right.names); });
  if (join.quals != nullptr) {
    const Override names(scope.names, std::move(both));
    on = BindConjuncts(join.quals, scope, {"JOIN/ON"});
  }
  const std::vector<NamedColumn> merged = Blaming(site_, [&] { return BindUsing(join, left, right, on); });
  if (keeps_left) MakeOptional(right, full ? std::vector<ExprPtr>() : on);
  if (keeps_right) MakeOptional(left, full ? std::vector<ExprPtr>() : on);

  Namespace names{.columns = merged};
  if (join.join_using_alias != nullptr)
    names.items.push_back({.name = join.join_using_alias->aliasname, .columns = merged});
  Extend(names, std::move(left.names));
  Extend(names, std::move(right.names));
  if (full) {
    FullJoin(left, std::move(right), on);
  } else if (keeps_left || keeps_right) {
    if (keeps_right) std::swap(left, right);
    LeftJoin(left, std::move(right), std::move(on));
  } else {
    Append(left.sources, std::move(right.sources));
    Append(left.where, std::move(right.where));
    Append(left.where, std::move(on));
  }
  left.names = std::move(names);
  if (join.alias != nullptr) {
    left.names.items = {{.columns = left.names.columns}};
    SetAlias(left, "", join.alias);
  }
  return left;
}

// Adds the equalities of USING or NATURAL to `on`, and takes their columns from both sides to return them merged.
std::vector<NamedColumn> Binder::BindUsing(const PgQuery__JoinExpr& join, Joined& left, Joined& right,
                                           std::vector<ExprPtr>& on) {
  std::vector<NamedColumn> merged;
  for (const std::string& name :
       join.is_natural ? CommonNames(left.names, right.names) : Strings(PG_LIST(join, using_clause))) {
    const NamedColumn first = TakeColumn(left.names.columns, name, "left", site_);
    const NamedColumn second = TakeColumn(right.names.columns, name, "right", site_);
    CheckReadable(first.value, site_);
    CheckReadable(second.value, site_);
    const Type type = resolver_.CommonType("JOIN/USING", {first.value, second.value});
    on.push_back(Operator("=", first.value, second.value));

    const bool inner = join.jointype == PG_ENUM(JOIN_TYPE, JOIN_INNER);
    const bool from_right = join.jointype == PG_ENUM(JOIN_TYPE, JOIN_RIGHT) ||
                            (inner && first.value->type != type && second.value->type == type);
    NamedColumn& column = merged.emplace_back(from_right ? second : first);
    column.value = Convert(column.value, type, CastContext::kImplicit);
    if (join.jointype != PG_ENUM(JOIN_TYPE, JOIN_FULL)) continue;
    if (first.generated || second.generated) site_.Refuse("FULL JOIN USING a generated column", "join with ON");
    column.value = resolver_.Coalesce({first.value, second.value});
  }
  return merged;
}

// Records that an outer join may give NULL for all of `side`. Each row of it that is there meets `on`.
void Binder::MakeOptional(Joined& side, const std::vector<ExprPtr>& on) {
  for (const Source& source : side.sources) {
    if (source.kind == Source::Kind::kWorkTable) {
      site_.Fail(kBadRecursion,
                 fmt::format("recursive reference to query {} must not appear within an outer join", source.alias),
                 "use an inner join");
    }
    for (const ExprPtr& column : source.columns) not_null_[column->slot] = false;
  }
  const auto guard = [&](NamedColumn& column) {
    if (!std::exchange(column.generated, false)) return;
    column.value =
        resolver_.Case({resolver_.IsNull(column.presence, true), column.value, MakeNull(column.value->type)});
  };
  std::ranges::for_each(side.names.columns, guard);
  for (FromName& item : side.names.items) {
    if (item.presence == nullptr && !item.optional) item.presence = MatchedColumn(item, on);
    item.optional = true;
    std::ranges::for_each(item.columns, guard);
  }
}

void Binder::LeftJoin(Joined& left, Joined right, std::vector<ExprPtr> on) {
  if (right.sources.size() > 1) {
    right = {.sources = NestSlots({.sources = std::move(right.sources), .where = std::move(right.where)}).sources};
  }
  Source& source = left.sources.emplace_back(std::move(right.sources[0]));
  source.left_join = true;
  source.on = std::move(on);
}

// The left join, then the rows of the right side that match none.
void Binder::FullJoin(Joined& left, Joined right, const std::vector<ExprPtr>& on) {
  Query matches{.sources = left.sources, .where = left.where};
  Append(matches.where, on);
  Query unmatched{.sources = right.sources, .where = right.where};
  unmatched.where.push_back(
      resolver_.Not(MakeSubquery(Expr::Kind::kExists, Type::Of(TypeId::kBool), std::move(matches))));
  for (const Source& source : left.sources) {
    for (const ExprPtr& column : source.columns) unmatched.outputs.push_back(MakeNull(column->type));
  }
  for (const Source& source : right.sources) Append(unmatched.outputs, source.columns);

  LeftJoin(left, std::move(right), on);
  left = {.sources = NestSlots({.sources = std::move(left.sources), .where = std::move(left.where)}).sources};
  left.sources[0].queries.push_back(std::make_shared<const Query>(std::move(unmatched)));
}

void Binder::Extend(Namespace& names, Namespace more) const {
  for (const FromName& item : more.items) {
    for (const FromName& known : names.items) {
      const bool different_tables = !item.schema.empty() && !known.schema.empty() && item.schema != known.schema;
      if (item.name != known.name || item.name.empty() || different_tables) continue;
      Throw(MakeError(kDuplicateAlias, "table name {} is specified more than once", item.name)
                .WithHint("give one of them an alias"));
    }
  }
  Append(names.items, std::move(more.items));
  Append(names.columns, std::move(more.columns));
}

}  // namespace viewkeeper::sql
