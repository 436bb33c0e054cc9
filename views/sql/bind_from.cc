#include <algorithm>

#include "views/sql/binder.h"

namespace viewkeeper::sql {
namespace {

// A view's `*` stands for the columns that its tables had when it was declared.
bool IsAddedAfter(const ColumnDecl& column, const Statement& view) {
  const Statement& added = *column.site.statement;
  return added.root().node_case == PG_NODE(ALTER_TABLE_STMT) && added.file == view.file && added.order > view.order &&
         (view.root().node_case == PG_NODE(VIEW_STMT) || view.root().node_case == PG_NODE(CREATE_TABLE_AS_STMT));
}

}  // namespace

Joined Binder::BindFrom(Nodes list, Scope& scope) {
  Joined all;
  for (const Node* node : list) {
    Joined item = BindFromItem(*node, scope, all.names);
    Append(all.sources, std::move(item.sources));
    Append(all.where, std::move(item.where));
    Blaming(node->node_case == PG_NODE(RANGE_VAR) ? At(*node) : site_,
            [&] { Extend(all.names, std::move(item.names)); });
  }
  return all;
}

// `before` is what a LATERAL item may read.
Joined Binder::BindFromItem(const Node& node, Scope& scope, const Namespace& before) {
  const auto level = effort_.Enter();
  const Override site(site_, At(node));
  effort_.Spend(before.items.size());
  switch (node.node_case) {
    case PG_NODE(RANGE_VAR):
      return BindRelation(*node.range_var, scope);
    case PG_NODE(JOIN_EXPR):
      return BindJoin(*node.join_expr, scope, before);
    case PG_NODE(RANGE_SUBSELECT): {
      const PgQuery__RangeSubselect& item = *node.range_subselect;
      const Override names(scope.names, item.lateral ? before : Namespace());
      const Override clause(scope.clause, {"FROM"});
      Joined joined = FromQuery(BindSubselect(*item.subquery, &scope, {}));
      SetAlias(joined, "", item.alias);
      return joined;
    }
    case PG_NODE(RANGE_FUNCTION): {
      const Override names(scope.names, before);
      const Override clause(scope.clause, {"functions in FROM"});
      return BindFunctionItem(*node.range_function, scope);
    }
    case PG_NODE(RANGE_TABLE_SAMPLE):
      site_.Refuse("TABLESAMPLE", "choose rows with WHERE, such as id % 100 = 0");
    default:
      site_.Refuse(fmt::format("{} in FROM", KindName(node)), "docs/views.md lists the SQL that is");
  }
}

Joined Binder::BindRelation(const PgQuery__RangeVar& reference, Scope& scope) {
  const Override site(site_, At(reference.location));
  if (auto with = *reference.schemaname == '\0' ? FindWithQuery(reference.relname, scope) : std::nullopt) {
    const std::vector<Source>& sources = with->query.sources;
    const bool recursing = with->query.outputs.size() != with->names.size();
    Joined joined = recursing ? FromSource(sources[0], with->names) : FromQuery(std::move(*with));
    SetAlias(joined, reference.relname, reference.alias);
    return joined;
  }

  Relation& relation = declarations_.GetRelation(reference, *site_.statement);
  if (relation.refusal) Throw(Error(*relation.refusal).At(site_.Place()));
  if (relation.table.inherited && reference.inh) {
    site_.Refuse(fmt::format("reading table {} with those that inherit from it", relation.name.ToString()),
                 "write ONLY, and join the tables with UNION ALL");
  }
  if (relation.table.partitioned && !reference.inh) site_.Refuse("ONLY on a partitioned table", "remove ONLY");
  Joined joined;
  if (!relation.served.empty()) {
    Source source{.relation = relation.index.value()};
    std::vector<std::string> names;
    for (const Field& column : relation.served) {
      source.columns.push_back(NewColumn(column.type));
      names.push_back(column.name);
    }
    joined = FromSource(std::move(source), names);
  } else if (relation.kind == Relation::Kind::kTable) {
    joined = BindTable(relation, scope);
  } else if (const BoundQuery& bound = BindView(relation, Site(site_)); relation.index) {
    Source source{.kind = Source::Kind::kView, .relation = *relation.index};
    for (const ExprPtr& output : bound.query.outputs)
      source.columns.push_back(NewColumn(output->type, IsNotNull(*output)));
    joined = FromSource(std::move(source), bound.names);
  } else {
    joined = FromQuery(bound);
  }
  FromName& item = joined.names.items[0];
  item.relation = relation.name.name;
  if (reference.alias == nullptr) item.schema = relation.name.schema;
  SetAlias(joined, reference.relname, reference.alias);
  return joined;
}

Joined Binder::BindTable(const Relation& relation, Scope& scope) {
  const uint32_t index = relation.index.value();
  const Table& table = catalog_.tables[index];
  Source source{.kind = Source::Kind::kTable, .relation = index};
  std::vector<std::string> names;
  for (const Column& column : table.columns) {
    source.columns.push_back(NewColumn(column.type, column.not_null));
    names.push_back(column.name);
  }
  if (relation.table.primary_key) {
    KeyedColumns& keyed = scope.keyed.emplace_back(KeyedColumns{.all = source.columns});
    for (const uint32_t column : table.key) keyed.key.push_back(source.columns[column]);
  }
  Joined joined = FromSource(std::move(source), names);
  FromName& item = joined.names.items[0];
  item.name = table.name;
  item.presence = item.columns[table.key[0]].value;
  BindGeneratedColumns(relation, item);
  for (size_t i = 0; i < item.columns.size(); ++i) {
    item.columns[i].hidden = IsAddedAfter(relation.table.columns[i], *site_.statement);
  }
  return joined;
}

// NULL::orders, which gives jsonb_populate_record its columns. Null unless `name` is a table's.
ExprPtr Binder::BindNullRow(const PgQuery__TypeName& name) {
  const Type row = types_.ResolveWithRows(name, *site_.statement);
  if (!row.Is(TypeId::kRecord) || name.n_array_bounds > 0) return nullptr;
  const Site site = At(name.location);
  const auto& columns = Find(declarations_.relations, Name::Of(PG_LIST(name, names)), *site_.statement)->table.columns;
  for (size_t i = 0; i < columns.size(); ++i) {
    const ExprPtr field = MakeNull(row.detail->fields[i].type);
    types_.RequireSupported(field->type, site);
    if (IsAddedAfter(columns[i], *site_.statement) ||
        CheckDomain(field, *columns[i].typed->type_name, *columns[i].typed_by) != field) {
      site.Refuse(fmt::format("a row type whose column {} is added later or has a constrained domain", columns[i].name),
                  "use jsonb_to_record with a column definition list");
    }
  }
  return MakeNull(row);
}

// A column whose expression cannot be bound is refused only if it is read.
void Binder::BindGeneratedColumns(const Relation& relation, FromName& item) {
  const std::vector<ColumnDecl>& declared = relation.table.columns;
  if (std::ranges::none_of(declared, &ColumnDecl::generated)) return;
  Scope scope{.clause = {"column generation expressions"}};
  for (size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].generated == nullptr) scope.names.columns.push_back(item.columns[i]);
  }
  scope.names.items.push_back({.name = item.name, .columns = scope.names.columns});
  for (size_t i = 0; i < declared.size(); ++i) {
    NamedColumn& column = item.columns[i];
    if (declared[i].generated == nullptr || column.value->type.id == TypeId::kUnsupported) continue;
    const Override site(site_, declared[i].site);
    const Override in_progress(in_progress_, in_progress_);
    const Result<ExprPtr> value = Catch(
        [&] { return Convert(BindExpr(*declared[i].generated, scope), column.value->type, CastContext::kAssignment); });
    if (value.ok()) {
      column.value = *value;
      column.generated = true;
      continue;
    }
    if (value.error().sqlstate == sqlstate::kLimitExceeded) Throw(value.error());
    const Type unreadable{.id = TypeId::kUnsupported, .detail = std::make_shared<const TypeDetail>()};
    Error cause = Error(value.error()).At(site_.Place());
    cause.message = fmt::format("generated column {} cannot be computed: {}", column.name, cause.message);
    unreadable_.emplace(unreadable.detail, std::move(cause));
    column.value = MakeNull(unreadable);
  }
}

Joined Binder::FromQuery(BoundQuery bound) {
  // Tells a missing row from one of NULLs. Like any output, it is dropped if nothing reads it.
  bound.query.outputs.push_back(MakeBool(true));
  return FromSource(SourceOf({std::move(bound.query)}), bound.names);
}

// The source may have a last column beyond `names`. The result is to be named by SetAlias.
Joined Binder::FromSource(Source source, const std::vector<std::string>& names) const {
  FromName item;
  for (size_t i = 0; i < names.size(); ++i) item.columns.push_back({names[i], source.columns[i]});
  for (const ExprPtr& column : source.columns) {
    if (item.presence == nullptr && IsNotNull(*column) && column->type.id != TypeId::kUnsupported &&
        !column->type.Is(TypeId::kRecord)) {
      item.presence = column;
    }
  }
  return {.sources = {std::move(source)}, .names = {.items = {std::move(item)}}};
}

// Names the only item of `joined`, and makes its columns visible.
void Binder::SetAlias(Joined& joined, const std::string& name, const PgQuery__Alias* alias) {
  FromName& item = joined.names.items[0];
  item.name = alias != nullptr ? alias->aliasname : name;
  std::vector<std::string> names;
  names.reserve(item.columns.size());
  for (const NamedColumn& column : item.columns) names.push_back(column.name);
  if (alias != nullptr) Rename(names, Strings(PG_LIST(*alias, colnames)), fmt::format("table {}", item.name));
  for (size_t i = 0; i < names.size(); ++i) {
    item.columns[i].name = names[i];
    item.columns[i].table = item.name;
    if (item.columns[i].presence == nullptr) item.columns[i].presence = item.presence;
  }
  joined.names.columns = item.columns;
  if (joined.sources.size() == 1) joined.sources[0].alias = item.name;
}

}  // namespace viewkeeper::sql
