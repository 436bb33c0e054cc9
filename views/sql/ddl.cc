#include "views/sql/ddl.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <deque>
#include <set>

#include "views/sql/diagnostics.h"
#include "views/sql/table_ddl.h"
#include "views/sql/type_names.h"

#define PG_OBJECT(kind) PG_ENUM(OBJECT_TYPE, OBJECT_##kind)

namespace viewkeeper::sql {
namespace {

// The state of one file's session.
struct Script {
  std::deque<std::unique_ptr<Statement>> pending;
  std::vector<std::string> search_path = {"public"};
};

// Follows one statement.
class StatementReader {
 public:
  StatementReader(const Statement& statement, Script& script, const Conventions& conventions,
                  Declarations& declarations)
      : statement_(statement), site_{&statement}, script_(script), conventions_(conventions), declared_(declarations) {}

  // Returns whether the declarations may now point into the statement.
  bool Read() {
    const Node& root = statement_.root();
    switch (root.node_case) {
      case PG_NODE(CREATE_STMT):
        CreateTable(*root.create_stmt, statement_, declared_);
        return true;
      case PG_NODE(ALTER_TABLE_STMT):
        AlterTable(statement_, declared_);
        return true;
      case PG_NODE(INDEX_STMT):
        CreateIndex(statement_, declared_);
        return true;
      case PG_NODE(CREATE_FOREIGN_TABLE_STMT):
        if (Relation* table = CreateTable(*root.create_foreign_table_stmt->base_stmt, statement_, declared_)) {
          table->RefuseReads("is foreign, so its changes are not streamed", "stream it from the server that holds it");
        }
        return true;
      case PG_NODE(VIEW_STMT):
        CreateView(*root.view_stmt);
        return true;
      case PG_NODE(CREATE_TABLE_AS_STMT):
        CreateFromQuery(*root.create_table_as_stmt);
        return true;
      case PG_NODE(CREATE_ENUM_STMT):
        CreateEnum(*root.create_enum_stmt);
        return true;
      case PG_NODE(CREATE_DOMAIN_STMT):
        CreateDomain(*root.create_domain_stmt);
        return true;
      case PG_NODE(ALTER_DOMAIN_STMT):
        AlterDomain(*root.alter_domain_stmt);
        return true;
      case PG_NODE(CREATE_FUNCTION_STMT):
        CreateFunction(*root.create_function_stmt);
        return true;
      case PG_NODE(CREATE_CAST_STMT):
        declared_.casts.push_back(site_);
        return true;
      case PG_NODE(DEFINE_STMT):
        if (root.define_stmt->kind == PG_OBJECT(OPERATOR)) declared_.operators.push_back(site_);
        if (root.define_stmt->kind == PG_OBJECT(COLLATION)) {
          declared_.collations.emplace(Name::Of(PG_LIST(*root.define_stmt, defnames)).DeclaredBy(statement_), site_);
        }
        return true;
      default:
        ReadChange(root);
        return false;
    }
  }

 private:
  // Statements that declare nothing. Those not named here bear on no view.
  void ReadChange(const Node& root) {
    switch (root.node_case) {
      case PG_NODE(ALTER_ENUM_STMT):
        return AlterEnum(*root.alter_enum_stmt);
      case PG_NODE(ALTER_FUNCTION_STMT):
        return RefuseCalls(PG_LIST(*root.alter_function_stmt->func, objname));
      case PG_NODE(VARIABLE_SET_STMT):
        return Set(*root.variable_set_stmt);
      case PG_NODE(SELECT_STMT):
        return Select(*root.select_stmt);
      case PG_NODE(DROP_STMT):
        for (const Node* object : PG_LIST(*root.drop_stmt, objects)) {
          CheckUntouched("DROP", root.drop_stmt->remove_type, nullptr, object);
        }
        return;
      case PG_NODE(RENAME_STMT): {
        const PgQuery__RenameStmt& rename = *root.rename_stmt;
        if (rename.rename_type == PG_OBJECT(SCHEMA)) RefuseChange(site_, "renaming a schema");
        return CheckUntouched("RENAME", rename.rename_type, rename.relation, rename.object);
      }
      case PG_NODE(ALTER_OBJECT_SCHEMA_STMT): {
        const PgQuery__AlterObjectSchemaStmt& move = *root.alter_object_schema_stmt;
        return CheckUntouched("SET SCHEMA", move.object_type, move.relation, move.object);
      }
      case PG_NODE(CREATE_SCHEMA_STMT):
        if (root.create_schema_stmt->n_schema_elts > 0) RefuseChange(site_, "CREATE SCHEMA with statements inside it");
        return;
      case PG_NODE(RULE_STMT):
        if (root.rule_stmt->event == PG_ENUM(CMD_TYPE, CMD_SELECT)) RefuseChange(site_, "a rule ON SELECT");
        return;
      case PG_NODE(TRANSACTION_STMT):
        if (root.transaction_stmt->kind == PG_ENUM(TRANSACTION_STMT_KIND, TRANS_STMT_ROLLBACK) ||
            root.transaction_stmt->kind == PG_ENUM(TRANSACTION_STMT_KIND, TRANS_STMT_ROLLBACK_TO)) {
          RefuseChange(site_, "ROLLBACK");
        }
        return;
      case PG_NODE(DO_STMT):
        declared_.notes.push_back(site_.Place() + ": a DO block is not run, so whatever it declares is left out");
        return;
      default:
        return;
    }
  }

  void CreateView(const PgQuery__ViewStmt& create) {
    const auto old = declared_.relations.find(Name::Of(*create.view).DeclaredBy(statement_));
    const bool replaces =
        create.replace && old != declared_.relations.end() && old->second.kind == Relation::Kind::kView;
    Relation* view =
        replaces ? &old->second : declared_.AddRelation(Relation::Kind::kView, *create.view, statement_, false);
    view->site = {&statement_, create.view->location};
    view->view = {.query = create.query, .column_names = Strings(PG_LIST(create, aliases))};
  }

  void CreateFromQuery(const PgQuery__CreateTableAsStmt& create) {
    const bool view = create.objtype == PG_OBJECT(MATVIEW);
    Relation* relation = declared_.AddRelation(view ? Relation::Kind::kMaterializedView : Relation::Kind::kTable,
                                               *create.into->rel, statement_, create.if_not_exists);
    if (relation == nullptr) return;
    if (!view) return relation->RefuseReads("is declared with AS, which is not supported", "write its columns out");
    relation->view = {.query = create.query, .column_names = Strings(PG_LIST(*create.into, col_names))};
  }

  TypeDecl& AddType(Nodes parts) {
    const Name name = Name::Of(parts).DeclaredBy(statement_);
    const auto [entry, added] = declared_.types.try_emplace(name, TypeDecl{.site = site_});
    if (!added) {
      site_.Fail(kDuplicateObject, fmt::format("type {} already exists", name.ToString()),
                 fmt::format("it is declared at {}", entry->second.site.Place()));
    }
    return entry->second;
  }

  TypeDecl& GetType(Nodes parts, bool enumeration) {
    TypeDecl* type = Find(declared_.types, Name::Of(parts), statement_);
    if (type != nullptr && (type->enumeration != nullptr) == enumeration) return *type;
    site_.Fail(sqlstate::kUndefinedObject,
               fmt::format("{} {} does not exist", enumeration ? "enum" : "domain", Name::Of(parts).ToString()),
               "declare it before altering it");
  }

  [[noreturn]] void RepeatedLabel(std::string_view label) const {
    site_.Fail(kDuplicateObject, fmt::format("enum label '{}' already exists", label), "list each label once");
  }

  void CreateEnum(const PgQuery__CreateEnumStmt& create) {
    auto type = std::make_shared<TypeDetail>();
    type->name = Name::Of(PG_LIST(create, type_name)).DeclaredBy(statement_).ToString();
    type->labels = Strings(PG_LIST(create, vals));
    std::set<std::string_view> seen;
    for (const std::string& label : type->labels) {
      if (!seen.insert(label).second) RepeatedLabel(label);
    }
    AddType(PG_LIST(create, type_name)).enumeration = std::move(type);
  }

  void AlterEnum(const PgQuery__AlterEnumStmt& alter) {
    std::vector<std::string>& labels = GetType(PG_LIST(alter, type_name), true).enumeration->labels;
    if (*alter.old_val != '\0') RefuseChange(site_, "RENAME VALUE");
    if (std::ranges::count(labels, alter.new_val) > 0) {
      if (alter.skip_if_new_val_exists) return;
      RepeatedLabel(alter.new_val);
    }
    auto position = labels.end();
    if (*alter.new_val_neighbor != '\0') {
      position = std::ranges::find(labels, alter.new_val_neighbor);
      if (position == labels.end()) {
        site_.Fail(sqlstate::kBadParameter, fmt::format("'{}' is not an existing enum label", alter.new_val_neighbor),
                   Suggest(alter.new_val_neighbor, labels, "name a label that the type already has"));
      }
      if (alter.new_val_is_after) ++position;
    }
    labels.emplace(position, alter.new_val);
  }

  void Constrain(TypeDecl& domain, const PgQuery__Constraint& constraint) const {
    domain.not_null |= constraint.contype == PG_ENUM(CONSTR_TYPE, CONSTR_NOTNULL);
    if (constraint.contype == PG_ENUM(CONSTR_TYPE, CONSTR_CHECK)) domain.checks.push_back({&statement_, &constraint});
  }

  void CreateDomain(const PgQuery__CreateDomainStmt& create) {
    TypeDecl& domain = AddType(PG_LIST(create, domainname));
    domain.domain = &create;
    for (const Node* constraint : PG_LIST(create, constraints)) Constrain(domain, *constraint->constraint);
  }

  void AlterDomain(const PgQuery__AlterDomainStmt& alter) {
    TypeDecl& domain = GetType(PG_LIST(alter, type_name), false);
    const char action = *alter.subtype;
    if (action == 'C') Constrain(domain, *alter.def->constraint);
    if (action == 'O' || action == 'N') domain.not_null = action == 'O';
    if (action == 'X') {
      domain.refusal = site_.Blame(sqlstate::kNotSupported, "a view casts to a domain that loses a constraint here",
                                   "declare the domain as it is now");
    }
  }

  // The input types, which tell overloads apart.
  std::vector<std::string> Signature(const FunctionDecl& function) const {
    const TypeNames names(declared_, conventions_);
    std::vector<std::string> types;
    for (const PgQuery__FunctionParameter* parameter : function.Parameters(true)) {
      const Result<Type> type = Catch([&] { return names.Resolve(*parameter->arg_type, *function.site.statement); });
      types.push_back(type.ok() ? type->WithoutModifiers().Name() : "");
    }
    return types;
  }

  void CreateFunction(const PgQuery__CreateFunctionStmt& create) {
    if (create.is_procedure) return;
    const FunctionDecl function{.site = site_, .definition = &create};
    auto& overloads = declared_.functions[Name::Of(PG_LIST(create, funcname)).DeclaredBy(statement_)];
    if (create.replace) {
      std::erase_if(overloads, [&](const FunctionDecl& old) { return Signature(old) == Signature(function); });
    }
    overloads.push_back(function);
  }

  void RefuseCalls(Nodes name) {
    auto* overloads = Find(declared_.functions, Name::Of(name), statement_);
    if (overloads == nullptr) return;
    for (FunctionDecl& function : *overloads) {
      function.refusal = site_.Blame(sqlstate::kNotSupported, "a view calls a function that is changed here",
                                     "declare the function once, as it is now");
    }
  }

  // A file may drop what it is about to declare, and change whatever no view can use.
  void CheckUntouched(std::string_view action, PgQuery__ObjectType kind, const PgQuery__RangeVar* relation,
                      const Node* object) {
    const auto name = [&] {
      if (relation != nullptr) return Name::Of(*relation);
      return Name::Of(object->node_case == PG_NODE(TYPE_NAME) ? PG_LIST(*object->type_name, names) : Items(object));
    };
    bool touches = false;
    switch (kind) {
      case PG_OBJECT(TABLE):
      case PG_OBJECT(VIEW):
      case PG_OBJECT(MATVIEW):
      case PG_OBJECT(COLUMN):
      case PG_OBJECT(TABCONSTRAINT):
        touches = Find(declared_.relations, name(), statement_) != nullptr;
        break;
      case PG_OBJECT(TYPE):
      case PG_OBJECT(DOMAIN):
        touches = Find(declared_.types, name(), statement_) != nullptr;
        break;
      case PG_OBJECT(COLLATION):
        touches = Find(declared_.collations, name(), statement_) != nullptr;
        break;
      case PG_OBJECT(INDEX):
        touches =
            std::ranges::any_of(declared_.in_order, [&](const Relation* on) { return HasIndex(*on, name().name); });
        break;
      case PG_OBJECT(SCHEMA):
        touches = std::ranges::any_of(declared_.in_order, [&](const Relation* in) {
          return in->name.schema == WordOf(object) && in->site.statement->file == statement_.file;
        });
        break;
      case PG_OBJECT(FUNCTION):
      case PG_OBJECT(ROUTINE):
        return RefuseCalls(PG_LIST(*object->object_with_args, objname));
      default:
        break;
    }
    if (touches) RefuseChange(site_, fmt::format("{} of something that is already declared", action));
  }

  static bool HasIndex(const Relation& relation, std::string_view name) {
    return std::ranges::any_of(relation.table.unique_keys, [&](const KeyDecl& key) { return key.name == name; }) ||
           std::ranges::any_of(relation.view.indexes, [&](const Site& index) {
             return IndexName(*index.statement->root().index_stmt) == name;
           });
  }

  void Set(const PgQuery__VariableSetStmt& set) {
    const std::string name = absl::AsciiStrToLower(set.name);
    if (name == "search_path" || set.kind == PG_ENUM(VARIABLE_SET_KIND, VAR_RESET_ALL)) {
      script_.search_path = SearchPath(Strings(PG_LIST(set, args)));
    }
    if (set.n_args == 0) return;
    const std::string value = absl::AsciiStrToLower(WordOf(set.args[0]));
    if (name == "timezone" && !absl::EqualsIgnoreCase(value, conventions_.time_zone_name())) {
      site_.Refuse("a time zone other than that of --time-zone", "remove the statement, and set --time-zone");
    }
    if (name == "standard_conforming_strings" && value != "on" && value != "true") {
      site_.Refuse("turning standard_conforming_strings off", "write strings with escapes as E'...'");
    }
  }

  // pg_dump sets the search path with SELECT set_config().
  void Select(const PgQuery__SelectStmt& select) {
    if (select.into_clause != nullptr) RefuseChange(site_, "SELECT INTO");
    for (const Node* target : PG_LIST(select, target_list)) {
      const Node& value = *target->res_target->val;
      if (value.node_case != PG_NODE(FUNC_CALL) || DefaultColumnName(value) != "set_config") continue;
      const std::vector<std::string> args = Strings(PG_LIST(*value.func_call, args));
      if (args.size() < 2 || args[0] != "search_path") continue;
      script_.search_path = SearchPath(absl::StrSplit(args[1], absl::ByAnyChar(", \"")));
    }
  }

  const Statement& statement_;
  const Site site_;
  Script& script_;
  const Conventions& conventions_;
  Declarations& declared_;
};

// Reads as far as the script can go for now, and returns what it waits for, if anything.
std::optional<Error> Advance(Script& script, const Conventions& conventions, Declarations& declarations) {
  for (; !script.pending.empty(); script.pending.pop_front()) {
    Statement& statement = *script.pending.front();
    statement.search_path = script.search_path;
    const Result<bool> kept =
        Catch([&] { return StatementReader(statement, script, conventions, declarations).Read(); });
    if (!kept.ok()) {
      const std::string& code = kept.error().sqlstate;
      if (code == sqlstate::kUndefinedTable || code == sqlstate::kUndefinedObject) return kept.error();
      Throw(kept.error());
    }
    if (*kept) declarations.statements.push_back(std::move(script.pending.front()));
  }
  return std::nullopt;
}

bool AltersIfExists(const Statement& statement) {
  return statement.root().node_case == PG_NODE(ALTER_TABLE_STMT) && statement.root().alter_table_stmt->missing_ok;
}

}  // namespace

void ReadDeclarations(const std::vector<SchemaFile>& files, const Conventions& conventions,
                      Declarations& declarations) {
  std::deque<Script> scripts(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    for (StatementText& text : SplitScript(files[i].text, {.path = files[i].path})) {
      Statement& statement = *scripts[i].pending.emplace_back(std::make_unique<Statement>(std::move(text)));
      statement.file = i;
      statement.order = scripts[i].pending.size();
    }
  }
  while (true) {
    std::optional<Error> waiting;
    bool moved = false;
    for (Script& script : scripts) {
      const size_t before = script.pending.size();
      std::optional<Error> missing = Advance(script, conventions, declarations);
      if (!waiting) waiting = std::move(missing);
      moved |= script.pending.size() < before;
    }
    if (!waiting) return;
    if (moved) continue;
    const auto optional = std::ranges::find_if(scripts, [](const Script& script) {
      return !script.pending.empty() && AltersIfExists(*script.pending.front());
    });
    if (optional == scripts.end()) Throw(std::move(*waiting));
    optional->pending.pop_front();
  }
}

}  // namespace viewkeeper::sql
