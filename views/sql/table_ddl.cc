#include "views/sql/table_ddl.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "views/sql/diagnostics.h"
#include "views/sql/limits.h"
#include "views/sql/type_names.h"

#define PG_CONSTRAINT(kind) PG_ENUM(CONSTR_TYPE, CONSTR_##kind)
#define PG_ALTER(kind) PG_ENUM(ALTER_TABLE_TYPE, AT_##kind)

namespace viewkeeper::sql {
namespace {

// The bits of LIKE's INCLUDING options.
constexpr uint32_t kLikeDefaults = 1U << 3;
constexpr uint32_t kLikeGenerated = 1U << 4;
constexpr uint32_t kLikeIndexes = 1U << 6;

// table_column_column_suffix, with the longer part cut until the whole fits an identifier.
std::string MadeUpName(std::string table, const std::vector<std::string>& columns, std::string_view suffix) {
  constexpr size_t kNameBytesMax = 63;
  std::string middle = absl::StrJoin(columns, "_");
  const size_t room = kNameBytesMax - suffix.size() - (middle.empty() ? 1 : 2);
  while (table.size() + middle.size() > room) (table.size() > middle.size() ? table : middle).pop_back();
  return fmt::format("{}_{}{}{}", table, middle, middle.empty() ? "" : "_", suffix);
}

// Whether the command leaves alone everything that a view depends on.
bool IsHarmless(const PgQuery__AlterTableCmd& command) {
  constexpr PgQuery__AlterTableType kHarmless[] = {
      PG_ALTER(SetStatistics),      PG_ALTER(SetOptions),         PG_ALTER(ResetOptions),
      PG_ALTER(SetStorage),         PG_ALTER(SetCompression),     PG_ALTER(AlterConstraint),
      PG_ALTER(ValidateConstraint), PG_ALTER(ChangeOwner),        PG_ALTER(ClusterOn),
      PG_ALTER(DropCluster),        PG_ALTER(DropOids),           PG_ALTER(SetAccessMethod),
      PG_ALTER(SetTableSpace),      PG_ALTER(SetRelOptions),      PG_ALTER(ResetRelOptions),
      PG_ALTER(EnableTrig),         PG_ALTER(EnableAlwaysTrig),   PG_ALTER(EnableReplicaTrig),
      PG_ALTER(DisableTrig),        PG_ALTER(EnableTrigAll),      PG_ALTER(DisableTrigAll),
      PG_ALTER(EnableTrigUser),     PG_ALTER(DisableTrigUser),    PG_ALTER(EnableRule),
      PG_ALTER(EnableAlwaysRule),   PG_ALTER(EnableReplicaRule),  PG_ALTER(DisableRule),
      PG_ALTER(EnableRowSecurity),  PG_ALTER(DisableRowSecurity), PG_ALTER(ForceRowSecurity),
      PG_ALTER(NoForceRowSecurity), PG_ALTER(SetIdentity),        PG_ALTER(DropIdentity)};
  return std::ranges::find(kHarmless, command.subtype) != std::end(kHarmless);
}

// pg_dump --clean opens with these, before the tables exist.
bool IsCleanup(const PgQuery__AlterTableCmd& command) {
  return command.subtype == PG_ALTER(DropConstraint) ||
         (command.subtype == PG_ALTER(ColumnDefault) && command.def == nullptr);
}

// Applies one statement to one table.
class TableEditor {
 public:
  TableEditor(Relation& relation, const Site& site, Declarations& declarations)
      : relation_(relation), table_(relation.table), site_(site), declarations_(declarations) {}

  void Inherit(Relation& parent, bool partition) {
    if (partition) return Attach(parent, relation_);
    parent.table.inherited = true;
    for (const ColumnDecl& column : parent.table.columns) {
      if (FindColumn(column.name) == nullptr) Append(column);
    }
    inherited_columns_ = table_.columns.size();
  }

  void CopyFrom(const TableDecl& model, uint32_t options) {
    for (ColumnDecl column : model.columns) {
      if ((options & kLikeDefaults) == 0) column.has_default = false;
      if ((options & kLikeGenerated) == 0) column.generated = nullptr;
      Append(std::move(column));
    }
    if ((options & kLikeIndexes) != 0 && model.primary_key) {
      table_.primary_key = model.primary_key;
      table_.primary_key->name = MadeUpName(relation_.name.name, {}, "pkey");
    }
  }

  void AddColumn(const PgQuery__ColumnDef& definition) {
    const ColumnDecl* known = FindColumn(definition.colname);
    const bool merges = known != nullptr && known < table_.columns.data() + inherited_columns_;
    if (definition.type_name == nullptr) Refuse("a column without a type");
    if (!merges) {
      const bool serial = IsSerial(*definition.type_name);
      Append({.name = definition.colname,
              .site = At(definition.location),
              .typed_by = site_.statement,
              .typed = &definition,
              .not_null = serial,
              .has_default = serial});
    }
    ColumnDecl& column = GetColumn(definition.colname);
    bool after_primary_key = false;
    for (const Node* node : PG_LIST(definition, constraints)) {
      const PgQuery__Constraint& constraint = *node->constraint;
      const PgQuery__ConstrType kind = constraint.contype;
      column.not_null |= kind == PG_CONSTRAINT(NOTNULL) || kind == PG_CONSTRAINT(IDENTITY);
      column.has_default |= kind == PG_CONSTRAINT(DEFAULT) || kind == PG_CONSTRAINT(IDENTITY);
      if (kind == PG_CONSTRAINT(GENERATED)) {
        column.generated = constraint.raw_expr;
        column.site = At(definition.location);
      }
      // On a column, DEFERRABLE is a node of its own after its constraint.
      if (kind == PG_CONSTRAINT(ATTR_DEFERRABLE) || kind == PG_CONSTRAINT(ATTR_DEFERRED)) {
        if (after_primary_key && table_.primary_key) table_.primary_key->deferrable = true;
      } else if (kind != PG_CONSTRAINT(ATTR_IMMEDIATE)) {
        after_primary_key = kind == PG_CONSTRAINT(PRIMARY);
      }
      AddConstraint(constraint, {column.name});
    }
  }

  // `columns` holds the column that the constraint is written on, if any.
  void AddConstraint(const PgQuery__Constraint& constraint, std::vector<std::string> columns = {}) {
    const Site site = At(constraint.location);
    const bool foreign = constraint.contype == PG_CONSTRAINT(FOREIGN);
    if (columns.empty()) columns = Strings(foreign ? PG_LIST(constraint, fk_attrs) : PG_LIST(constraint, keys));
    const auto name = [&](const std::vector<std::string>& named, std::string_view suffix) -> std::string {
      if (*constraint.conname != '\0') return constraint.conname;
      return *constraint.indexname != '\0' ? constraint.indexname : MadeUpName(relation_.name.name, named, suffix);
    };
    if (foreign) {
      table_.foreign_keys.push_back({name(columns, "fkey"), site, columns, &constraint});
    } else if (constraint.contype == PG_CONSTRAINT(UNIQUE)) {
      table_.unique_keys.push_back({name(columns, "key"), site, columns, constraint.indexname});
    } else if (constraint.contype == PG_CONSTRAINT(PRIMARY)) {
      if (table_.primary_key) {
        site.Fail(kBadTableDefinition,
                  fmt::format("multiple primary keys for table {} are not allowed", relation_.name.ToString()),
                  fmt::format("the first is at {}", table_.primary_key->site.Place()));
      }
      table_.primary_key = {name({}, "pkey"), site, columns, constraint.indexname, constraint.deferrable != 0};
    }
  }

  void Alter(const PgQuery__AlterTableCmd& command) {
    switch (command.subtype) {
      case PG_ALTER(AddColumn):
        if (table_.inherited) Refuse("adding a column to a table that others inherit from");
        if (!command.missing_ok || FindColumn(command.def->column_def->colname) == nullptr) {
          AddColumn(*command.def->column_def);
        }
        return;
      case PG_ALTER(AddConstraint):
        return AddConstraint(*command.def->constraint);
      case PG_ALTER(DropConstraint):
        return DropConstraint(command.name);
      case PG_ALTER(ReplicaIdentity):
        return SetIdentity(*command.def->replica_identity_stmt);
      case PG_ALTER(AttachPartition):
        return Attach(relation_, Get(*command.def->partition_cmd->name));
      case PG_ALTER(AddInherit):
        Get(*command.def->range_var).table.inherited = true;
        return;
      case PG_ALTER(SetNotNull):
      case PG_ALTER(DropNotNull):
      case PG_ALTER(ColumnDefault):
      case PG_ALTER(AddIdentity):
      case PG_ALTER(AlterColumnType):
        if (!table_.partition_of) AlterColumn(command, GetColumn(command.name));
        return;
      case PG_ALTER(DropColumn):
        Refuse("DROP COLUMN");
      default:
        if (!IsHarmless(command)) Refuse("this form of ALTER TABLE");
    }
  }

 private:
  Site At(int location) const { return {site_.statement, location}; }
  Relation& Get(const PgQuery__RangeVar& name) { return declarations_.GetRelation(name, *site_.statement); }
  [[noreturn]] void Refuse(std::string_view what) const { RefuseChange(site_, what); }

  ColumnDecl* FindColumn(std::string_view name) {
    const auto found = std::ranges::find(table_.columns, name, &ColumnDecl::name);
    return found == table_.columns.end() ? nullptr : &*found;
  }

  ColumnDecl& GetColumn(std::string_view name) { return table_.columns[ColumnIndex(relation_, name, site_)]; }

  void Append(ColumnDecl column) {
    if (FindColumn(column.name) != nullptr) {
      column.site.Fail(sqlstate::kDuplicateColumn, fmt::format("column {} is specified more than once", column.name),
                       "remove or rename one of them");
    }
    if (table_.columns.size() == kColumnsMax) {
      column.site.Fail(sqlstate::kLimitExceeded, fmt::format("tables can have at most {} columns", kColumnsMax),
                       "declare only the columns that views read");
    }
    table_.columns.push_back(std::move(column));
  }

  void AlterColumn(const PgQuery__AlterTableCmd& command, ColumnDecl& column) const {
    if (command.subtype == PG_ALTER(AlterColumnType)) {
      if (table_.inherited) Refuse("changing a column of a table that others inherit from");
      column.typed_by = site_.statement;
      column.typed = command.def->column_def;
    } else if (command.subtype == PG_ALTER(SetNotNull) || command.subtype == PG_ALTER(DropNotNull)) {
      column.not_null = command.subtype == PG_ALTER(SetNotNull);
    } else {
      column.has_default = command.def != nullptr;
    }
  }

  void Attach(const Relation& parent, Relation& partition) {
    if (!parent.table.partitioned) {
      site_.Fail(sqlstate::kWrongObjectType, fmt::format("table {} is not partitioned", parent.name.ToString()),
                 "declare it with PARTITION BY");
    }
    if (RootOf(parent, declarations_).name == partition.name || partition.table.partition_of) {
      site_.Fail(sqlstate::kWrongObjectType,
                 fmt::format("{} is already part of a partitioned table", partition.name.ToString()),
                 "attach each partition once");
    }
    partition.table.partition_of = parent.name;
  }

  void DropConstraint(std::string_view name) {
    if (table_.primary_key && table_.primary_key->name == name) table_.primary_key.reset();
    std::erase_if(table_.unique_keys, [&](const KeyDecl& key) { return key.name == name; });
    std::erase_if(table_.foreign_keys, [&](const ForeignKeyDecl& key) { return key.name == name; });
  }

  void SetIdentity(const PgQuery__ReplicaIdentityStmt& identity) {
    const char kind = *identity.identity_type;
    table_.identity = kind == 'f'   ? ReplicaIdentity::kFull
                      : kind == 'i' ? ReplicaIdentity::kIndex
                      : kind == 'n' ? ReplicaIdentity::kNothing
                                    : ReplicaIdentity::kDefault;
    table_.identity_index = {.site = site_, .index = identity.name};
  }

  Relation& relation_;
  TableDecl& table_;
  Site site_;
  Declarations& declarations_;
  size_t inherited_columns_ = 0;
};

}  // namespace

Relation* CreateTable(const PgQuery__CreateStmt& create, const Statement& statement, Declarations& declarations) {
  const Site site{&statement, create.relation->location};
  Relation draft{.name = Name::Of(*create.relation).DeclaredBy(statement)};
  TableEditor editor(draft, site, declarations);
  for (const Node* parent : PG_LIST(create, inh_relations)) {
    editor.Inherit(declarations.GetRelation(*parent->range_var, statement), create.partbound != nullptr);
  }
  // A partition has its parent's columns and keys.
  const bool has_columns = create.partbound == nullptr && create.of_typename == nullptr;
  for (const Node* element : has_columns ? PG_LIST(create, table_elts) : Nodes()) {
    if (element->node_case == PG_NODE(COLUMN_DEF)) {
      editor.AddColumn(*element->column_def);
    } else if (element->node_case == PG_NODE(CONSTRAINT)) {
      editor.AddConstraint(*element->constraint);
    } else {
      const PgQuery__TableLikeClause& like = *element->table_like_clause;
      const Relation& model = RootOf(declarations.GetRelation(*like.relation, statement), declarations);
      if (model.kind != Relation::Kind::kTable) site.Refuse("LIKE with a view", "write the columns out");
      editor.CopyFrom(model.table, like.options);
    }
  }
  Relation* relation =
      declarations.AddRelation(Relation::Kind::kTable, *create.relation, statement, create.if_not_exists);
  if (relation == nullptr) return nullptr;
  relation->table = std::move(draft.table);
  relation->table.partitioned = create.partspec != nullptr;
  if (create.of_typename != nullptr) {
    relation->RefuseReads("is declared with OF, which is not supported", "write its columns out");
  } else if (*create.relation->relpersistence != 'p') {
    relation->RefuseReads("is unlogged or temporary, so its changes are not streamed", "make it an ordinary table");
  }
  return relation;
}

void AlterTable(const Statement& statement, Declarations& declarations) {
  const PgQuery__AlterTableStmt& alter = *statement.root().alter_table_stmt;
  if (alter.objtype != PG_ENUM(OBJECT_TYPE, OBJECT_TABLE)) return;
  const Nodes commands = PG_LIST(alter, cmds);
  const bool exists = Find(declarations.relations, Name::Of(*alter.relation), statement) != nullptr;
  if (std::ranges::all_of(commands, [&](const Node* node) {
        return IsHarmless(*node->alter_table_cmd) || (!exists && IsCleanup(*node->alter_table_cmd));
      })) {
    return;
  }
  Relation& relation = declarations.GetRelation(*alter.relation, statement);
  // A view's columns may be given defaults, for writing through it.
  if (relation.kind != Relation::Kind::kTable || relation.refusal) return;
  TableEditor editor(relation, {&statement, alter.relation->location}, declarations);
  for (const Node* command : commands) editor.Alter(*command->alter_table_cmd);
}

void CreateIndex(const Statement& statement, Declarations& declarations) {
  const PgQuery__IndexStmt& index = *statement.root().index_stmt;
  Relation& relation = declarations.GetRelation(*index.relation, statement);
  const Site site{&statement, index.relation->location};
  if (relation.kind == Relation::Kind::kView) {
    site.Fail(sqlstate::kWrongObjectType, fmt::format("cannot create an index on view {}", relation.name.ToString()),
              "declare it with CREATE MATERIALIZED VIEW");
  }
  if (relation.kind == Relation::Kind::kMaterializedView) return relation.view.indexes.push_back(site);
  if (!index.unique || index.where_clause != nullptr) return;
  KeyDecl key{.name = IndexName(index), .site = site};
  for (const Node* part : PG_LIST(index, index_params)) {
    if (part->index_elem->expr != nullptr) return;
    key.columns.emplace_back(part->index_elem->name);
  }
  relation.table.unique_keys.push_back(std::move(key));
}

std::string IndexName(const PgQuery__IndexStmt& index) {
  if (*index.idxname != '\0') return index.idxname;
  std::vector<std::string> columns;
  for (const Nodes parts : {PG_LIST(index, index_params), PG_LIST(index, index_including_params)}) {
    for (const Node* part : parts) {
      const PgQuery__IndexElem& element = *part->index_elem;
      const std::string name = element.expr != nullptr ? DefaultColumnName(*element.expr) : element.name;
      columns.push_back(name == "?column?" ? "expr" : name);
    }
  }
  return MadeUpName(index.relation->relname, columns, "idx");
}

void RefuseChange(const Site& site, std::string_view what) {
  site.Fail(sqlstate::kNotSupported, fmt::format("{} is not supported in a schema file", what),
            "declare each object as it is now; pg_dump --schema-only prints that");
}

}  // namespace viewkeeper::sql
