#include "views/sql/client_schema.h"

#include <algorithm>

#include "views/base/interruption.h"
#include "views/sql/binder.h"
#include "views/sql/client_statement.h"
#include "views/sql/client_text.h"
#include "views/sql/ddl.h"
#include "views/sql/limits.h"
#include "views/value/text.h"

namespace viewkeeper::sql {
namespace {

constexpr const char* kClientPath = "<query>";

// Turns "path:line:column" in the client's text into a character of it.
Error InCharacters(Error error, std::string_view text) {
  Position position{.path = kClientPath};
  if (!error.place.starts_with(kClientPath)) return error;
  size_t character = 1;
  for (; !text.empty() && position.ToString() != error.place; ++character) position = position.After(TakeFirst(text));
  error.place = PlaceAtCharacter(character);
  return error;
}

void BindClientSelect(Declarations& declarations, const Statement& statement, const Node& node,
                      const ClientRequest& request, ClientSelect& select) {
  select.started = std::chrono::steady_clock::now();
  const auto check_time = [&] {
    if (std::chrono::steady_clock::now() - select.started > std::chrono::seconds(kClientBindingSecondsMax))
      Throw(sqlstate::kLimitExceeded, "the statement takes over {} s to prepare", kClientBindingSecondsMax);
  };
  const Interruption interruption(check_time);
  const auto bind = [&] {
    Catalog catalog{.conventions = request.conventions};
    Binder(declarations, catalog).BindForClient(statement, node, request.values, select);
  };
  const auto is_unknown = [](const Type& type) { return type.Is(TypeId::kUnknown); };
  if (std::ranges::any_of(select.parameters, is_unknown)) bind();
  std::ranges::replace_if(select.parameters, is_unknown, Type::Of(TypeId::kText));
  bind();
}

}  // namespace

ClientSchema::ClientSchema(const std::vector<SchemaFile>& files, const SchemaFile& system,
                           std::vector<ClientRelation> served, const std::vector<Function>& natives,
                           const Conventions& conventions)
    : declarations_(std::make_unique<Declarations>()), relations_(std::move(served)) {
  RunOnParserStack([&] { Declare(files, system, conventions); }).OrThrow();
  for (const Function& native : natives) {
    declarations_->functions.at({"pg_catalog", native.name}).front().native = std::make_shared<const Function>(native);
  }
  Serve();
}

ClientSchema::~ClientSchema() {
  // Freeing a tree recurses as deeply as parsing it.
  std::ignore = RunOnParserStack([&] { declarations_.reset(); });
}

void ClientSchema::Declare(const std::vector<SchemaFile>& files, const SchemaFile& system,
                           const Conventions& conventions) {
  Declarations& declared = *declarations_;
  ReadDeclarations(files, conventions, declared);
  for (Relation* relation : declared.in_order) {
    if (relation->kind != Relation::Kind::kTable) continue;
    relation->refusal = MakeError(sqlstate::kUndefinedTable, "table {} is in the source, and cannot be read here",
                                  relation->name.ToString())
                            .WithHint("read a materialized view, or declare one over it");
  }
  const size_t statements = declared.statements.size();
  const size_t relations = declared.in_order.size();
  ReadDeclarations({system}, conventions, declared);
  for (const auto& statement : std::span(declared.statements).subspan(statements))
    statement->search_path = {"pg_catalog"};
  for (auto& [name, type] : declared.types) type.keeps_name = name.schema == "pg_catalog";
  const TypeNames types(declared, conventions);
  for (const Relation* relation : std::span(declared.in_order).subspan(relations)) {
    if (relation->kind != Relation::Kind::kTable) continue;
    ClientRelation& table = relations_.emplace_back(ClientRelation{relation->name.schema, relation->name.name});
    for (const ColumnDecl& column : relation->table.columns)
      table.columns.push_back({column.name, types.ResolveColumn(*column.typed, *column.typed_by)});
  }
  declared.missing_relation_hint = "the views are listed by \\dm in psql, and in pg_matviews";
}

void ClientSchema::Serve() {
  for (uint32_t index = 0; index < relations_.size(); ++index) {
    const ClientRelation& served = relations_[index];
    const auto serve = [&](const Name& name) {
      declarations_->relations[name] = {.name = name, .index = index, .served = served.columns};
    };
    // A view also answers under the schema that it was declared in.
    for (const Relation* declared : declarations_->in_order) {
      if (declared->kind == Relation::Kind::kMaterializedView && declared->name.name == served.name)
        serve(Name(declared->name));
    }
    serve({served.schema, served.name});
  }
}

Command ClientSchema::Compile(const ClientRequest& request) const {
  std::string_view rest = request.text;
  if (TakeStatement(rest).empty()) return {.select = {.parameters = request.parameters}};
  if (!TakeStatement(rest).empty())
    Throw(sqlstate::kSyntaxError, "cannot insert multiple commands into a prepared statement");
  const size_t parameters = std::max(CheckStatementSize(request.text), request.parameters.size());
  try {
    Statement statement({std::string(request.text), {.path = kClientPath}});
    statement.search_path = request.search_path;
    statement.search_path.insert(statement.search_path.begin(), "pg_catalog");
    const Node* select = nullptr;
    Command command = ReadCommand(statement, select);
    command.select.parameters = request.parameters;
    if (select == nullptr) return command;
    command.select.parameters.resize(parameters);
    BindClientSelect(*declarations_, statement, *select, request, command.select);
    return command;
  } catch (const Failure& failure) {
    Throw(InCharacters(failure.error(), request.text));
  }
}

}  // namespace viewkeeper::sql
