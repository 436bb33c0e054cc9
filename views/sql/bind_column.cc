#include <absl/strings/str_join.h>

#include <algorithm>

#include "views/sql/binder.h"

namespace viewkeeper::sql {
namespace {

bool EndsWithStar(Nodes parts) { return parts.back()->node_case == PG_NODE(A_STAR); }

std::string Spelling(const NamedColumn& column) {
  return column.table.empty() ? QuoteIfNeeded(column.name)
                              : QuoteIfNeeded(column.table) + "." + QuoteIfNeeded(column.name);
}

const NamedColumn* Lookup(const std::vector<NamedColumn>& columns, std::string_view name, const Site& site) {
  const NamedColumn* found = nullptr;
  for (const NamedColumn& column : columns) {
    if (column.name != name || column.hidden) continue;
    if (found != nullptr) {
      site.Fail(kAmbiguousColumn, fmt::format("column reference {} is ambiguous", name),
                found->table == column.table ? "give the columns different names with AS"
                                             : fmt::format("write {} or {}", Spelling(*found), Spelling(column)));
    }
    found = &column;
  }
  return found;
}

void AddSpellings(const std::vector<NamedColumn>& columns, std::vector<std::string>& spellings) {
  for (const NamedColumn& column : columns) {
    if (!column.hidden) spellings.push_back(Spelling(column));
  }
}

// `qualifier` is a name, perhaps after a schema. Counts as a reference to the scope that it is found in.
const FromName* FindItem(std::span<const std::string> qualifier, Scope& scope, const Site& site) {
  for (Scope* level = &scope; level != nullptr; level = level->outer) {
    const FromName* found = nullptr;
    for (const FromName& item : level->names.items) {
      if (item.name != qualifier.back() || (qualifier.size() > 1 && item.schema != qualifier[qualifier.size() - 2]))
        continue;
      if (found != nullptr) {
        site.Fail("42P09", fmt::format("table reference {} is ambiguous", item.name), "give the tables aliases");
      }
      found = &item;
    }
    if (found == nullptr) continue;
    ++level->references;
    return found;
  }
  return nullptr;
}

}  // namespace

ExprPtr Binder::BindColumn(const PgQuery__ColumnRef& reference, Scope& scope) {
  const Site site = At(reference.location);
  const std::vector<std::string> parts = Strings(PG_LIST(reference, fields));
  const std::span<const std::string> qualifier(parts.data(), parts.size() - 1);
  const std::string& name = parts.back();
  if (qualifier.empty()) return FindColumn(name, scope, site);
  if (EndsWithStar(PG_LIST(reference, fields))) return WholeRow(GetItem(qualifier, scope, site), site);

  if (const FromName& function = scope.Parameters();
      qualifier.size() == 1 && FindItem(qualifier, scope, site) == nullptr) {
    const bool by_function = qualifier[0] == function.name;
    if (const NamedColumn* parameter = Lookup(function.columns, by_function ? name : qualifier[0], site)) {
      return by_function ? parameter->value : SelectField(parameter->value, name);
    }
  }
  const FromName& item = GetItem(qualifier, scope, site);
  if (const NamedColumn* column = Lookup(item.columns, name, site)) return Refer(*column, site);
  std::vector<std::string> candidates;
  AddSpellings(item.columns, candidates);
  std::string listing = fmt::format("it has {}", absl::StrJoin(candidates, ", "));
  for (const FromName& other : scope.names.items) AddSpellings(other.columns, candidates);
  site.Fail(sqlstate::kUndefinedColumn, fmt::format("column {}.{} does not exist", item.name, name),
            Suggest(name, candidates, std::move(listing)));
}

// An unqualified name is a column, or else a whole row, or else a parameter.
ExprPtr Binder::FindColumn(const std::string& name, Scope& scope, const Site& site) {
  for (Scope* level = &scope; level != nullptr; level = level->outer) {
    if (const NamedColumn* column = Lookup(level->names.columns, name, site)) {
      ++level->references;
      return Refer(*column, site);
    }
  }
  if (const FromName* item = FindItem({&name, 1}, scope, site)) return WholeRow(*item, site);
  if (const NamedColumn* parameter = Lookup(scope.Parameters().columns, name, site)) return parameter->value;
  std::vector<std::string> candidates;
  for (const Scope* level = &scope; level != nullptr; level = level->outer)
    AddSpellings(level->names.columns, candidates);
  AddSpellings(scope.Parameters().columns, candidates);
  site.Fail(sqlstate::kUndefinedColumn, fmt::format("column {} does not exist", name),
            Suggest(name, candidates, "no table that can be read here has it; text goes in single quotes"));
}

const FromName& Binder::GetItem(std::span<const std::string> qualifier, Scope& scope, const Site& site) {
  if (const FromName* item = FindItem(qualifier, scope, site)) return *item;
  const std::string& name = qualifier.back();
  std::vector<std::string> candidates;
  for (const Scope* level = &scope; level != nullptr; level = level->outer) {
    for (const FromName& item : level->names.items) {
      if (item.relation == name && item.name != name) {
        site.Fail(sqlstate::kUndefinedTable, fmt::format("invalid reference to FROM-clause entry for table {}", name),
                  fmt::format("did you mean its alias, {}?", QuoteIfNeeded(item.name)));
      }
      candidates.push_back(QuoteIfNeeded(item.name));
    }
  }
  site.Fail(sqlstate::kUndefinedTable, fmt::format("missing FROM-clause entry for table {}", name),
            Suggest(name, candidates, "add it to FROM before this point; a subquery in FROM needs LATERAL to read it"));
}

// The columns that `*`, `table.*` or `(record).*` stand for. Empty for any other expression.
std::optional<std::vector<Binder::Target>> Binder::ExpandStar(const Node& node, Scope& scope) {
  std::vector<Target> targets;
  const Site site = At(node);
  if (node.node_case == PG_NODE(A_INDIRECTION) && EndsWithStar(PG_LIST(*node.a_indirection, indirection))) {
    const ExprPtr record = BindIndirection(*node.a_indirection, node.a_indirection->n_indirection - 1, scope);
    if (!record->type.Is(TypeId::kRecord)) {
      site.Fail(sqlstate::kWrongObjectType, fmt::format("type {} is not composite", record->type.Name()), "remove .*");
    }
    for (const Field& field : record->type.detail->fields)
      targets.push_back({field.name, SelectField(record, field.name), site});
    return targets;
  }
  if (node.node_case != PG_NODE(COLUMN_REF) || !EndsWithStar(PG_LIST(*node.column_ref, fields))) return std::nullopt;
  std::vector<std::string> qualifier = Strings(PG_LIST(*node.column_ref, fields));
  qualifier.pop_back();
  if (qualifier.empty() && scope.names.items.empty()) {
    site.Fail(sqlstate::kSyntaxError, "SELECT * with no tables specified is not valid", "add a FROM clause");
  }
  for (const NamedColumn& column : qualifier.empty() ? scope.names.columns : GetItem(qualifier, scope, site).columns) {
    if (!column.hidden) targets.push_back({column.name, Refer(column, site), site});
  }
  return targets;
}

// Each mention is an object of its own, so that a later error can point at it.
ExprPtr Binder::Refer(const NamedColumn& column, const Site& site) {
  effort_.Spend(1);
  if (column.value->kind != Expr::Kind::kColumn) return column.value;
  ExprPtr value = MakeColumn(column.value->type, column.value->slot);
  references_.emplace(value.get(), Reference{value, site, Spelling(column)});
  return value;
}

ExprPtr Binder::WholeRow(const FromName& item, const Site& site) {
  if (item.scalar) return Refer(item.columns[0], site);
  std::vector<ExprPtr> fields;
  std::vector<std::string> names;
  for (const NamedColumn& column : item.columns) {
    CheckReadable(fields.emplace_back(Refer(column, site)), site);
    names.push_back(column.name);
  }
  ExprPtr row = resolver_.Record(std::move(fields), names);
  Type type = row->type;
  auto detail = std::make_shared<TypeDetail>(*type.detail);
  detail->name = item.relation;
  type.detail = std::move(detail);
  row = WithType(*row, type);
  if (item.optional) {
    if (item.presence == nullptr) {
      site.Refuse(fmt::format("the whole row of {} on the nullable side of this join", item.name),
                  fmt::format("join (SELECT * FROM ...) AS {} instead", item.name));
    }
    row = WithType(*resolver_.Case({resolver_.IsNull(item.presence, true), row, MakeNull(type)}), type);
  }
  return row;
}

// The fields of a row constructor, or else the one value.
std::vector<ExprPtr> Binder::BindRowItems(const Node& node, Scope& scope) {
  if (node.node_case != PG_NODE(ROW_EXPR)) return {BindExpr(node, scope)};
  std::vector<ExprPtr> fields;
  for (const Node* arg : PG_LIST(*node.row_expr, args)) {
    if (const auto expanded = ExpandStar(*arg, scope)) {
      for (const Target& target : *expanded) {
        CheckReadable(target.value, target.site);
        fields.push_back(target.value);
      }
    } else {
      fields.push_back(BindExpr(*arg, scope));
    }
  }
  return fields;
}

ExprPtr Binder::SelectField(const ExprPtr& record, const std::string& name) const {
  if (!record->type.Is(TypeId::kRecord)) {
    site_.Fail(
        sqlstate::kWrongObjectType,
        fmt::format("column notation .{} applied to type {}, which is not a composite type", name, record->type.Name()),
        "a member of a JSON value is read with -> or ->>");
  }
  std::vector<std::string> names;
  for (const Field& field : record->type.detail->fields) {
    if (field.name == name) return resolver_.Member(record, name);
    names.push_back(field.name);
  }
  site_.Fail(sqlstate::kUndefinedColumn, fmt::format("the record has no field {}", name),
             Suggest(name, names, fmt::format("it has {}", absl::StrJoin(names, ", "))));
}

ExprPtr Binder::BindSubscript(const ExprPtr& value, const PgQuery__AIndices& indices, Scope& scope) {
  if (!indices.is_slice)
    return resolver_.Subscript(value, ApplyTypeFunction(value->type, "subscript", BindExpr(*indices.uidx, scope)));
  if (!value->type.is_array) {
    site_.Fail(sqlstate::kTypeMismatch, fmt::format("cannot take a slice of type {}", value->type.Name()),
               "only arrays have slices");
  }
  const auto bound = [&](const Node* index) { return index != nullptr ? BindExpr(*index, scope) : nullptr; };
  return resolver_.Slice(value, bound(indices.lidx), bound(indices.uidx));
}

// Applies the first `steps` subscripts and field selections.
ExprPtr Binder::BindIndirection(const PgQuery__AIndirection& indirection, size_t steps, Scope& scope) {
  const Override site(site_, At(*indirection.arg));
  ExprPtr value = BindExpr(*indirection.arg, scope);
  for (const Node* step : PG_LIST(indirection, indirection).first(steps)) {
    if (step->node_case == PG_NODE(A_STAR)) site_.Refuse(".* inside an expression", "remove it");
    value = Blaming(site_, [&] {
      return step->node_case == PG_NODE(STRING) ? SelectField(value, WordOf(step))
                                                : BindSubscript(value, *step->a_indices, scope);
    });
    if (step->node_case == PG_NODE(A_INDICES) && step->a_indices->is_slice &&
        step != indirection.indirection[steps - 1]) {
      site_.Refuse("a subscript for a second dimension", "put the slice in parentheses to subscript it");
    }
  }
  return value;
}

}  // namespace viewkeeper::sql
