#include "views/sql/schema_loader.h"

#include <algorithm>

#include "views/sql/binder.h"
#include "views/sql/ddl.h"
#include "views/sql/tables.h"

namespace viewkeeper {
namespace sql {
namespace {

// The rule is parsed as the end of a SELECT.
void AddRetention(const std::string& rule, Binder& binder, Catalog& catalog) {
  constexpr const char* kPlace = "--retain";
  const auto malformed = [&] {
    Throw(MakeError(sqlstate::kSyntaxError, "\"{}\" is not of the form TABLE=PREDICATE", rule)
              .WithHint("write it like \"orders=created_at > now() - interval '90 days'\"")
              .At(kPlace));
  };
  const size_t equals = rule.find('=');
  if (equals == std::string::npos) malformed();
  const std::string predicate = rule.substr(equals + 1);
  const std::string text = fmt::format("SELECT FROM\n{}\nWHERE\n{}", rule.substr(0, equals), predicate);
  std::vector<StatementText> texts = SplitScript(text, {.path = kPlace});
  if (texts.size() != 1) malformed();
  const Result<Retention> bound = Catch([&] {
    const Statement statement(std::move(texts[0]));
    const PgQuery__SelectStmt& select = *statement.root().select_stmt;
    if (select.n_from_clause != 1 || select.from_clause[0]->node_case != PG_NODE(RANGE_VAR) ||
        select.from_clause[0]->range_var->alias != nullptr || select.where_clause == nullptr ||
        select.n_group_clause > 0 || select.having_clause != nullptr || select.n_window_clause > 0 ||
        select.n_sort_clause > 0 || select.limit_count != nullptr || select.limit_offset != nullptr ||
        select.n_locking_clause > 0) {
      malformed();
    }
    Retention retention = binder.BindRetention(statement);
    retention.predicate_sql =
        statement.text().substr(statement.text().find("\nWHERE\n") + std::string_view("\nWHERE\n").size());
    return retention;
  });
  if (!bound.ok()) {
    Error error = bound.error();
    if (error.place.empty() || error.place.starts_with(kPlace)) error.place = fmt::format("{} \"{}\"", kPlace, rule);
    Throw(std::move(error));
  }
  if (std::ranges::count(catalog.retention, bound->table, &Retention::table) > 0) {
    Throw(MakeError(kDuplicateObject, "table {} has more than one retention rule", catalog.tables[bound->table].name)
              .WithHint("join the predicates with AND or OR")
              .At(kPlace));
  }
  catalog.retention.push_back(*bound);
}

void Load(const std::vector<SchemaFile>& files, const std::vector<std::string>& retain, Catalog& catalog) {
  Declarations declarations;
  ReadDeclarations(files, catalog.conventions, declarations);
  catalog.notes = declarations.notes;
  ResolveTables(declarations, catalog);
  Binder binder(declarations, catalog);
  for (Relation* relation : declarations.in_order) {
    if (relation->kind == Relation::Kind::kMaterializedView) binder.AddView(*relation);
  }
  for (const std::string& rule : retain) AddRetention(rule, binder, catalog);
}

}  // namespace
}  // namespace sql

Result<Catalog> LoadSchema(const std::vector<SchemaFile>& files, const Conventions& conventions,
                           const std::vector<std::string>& retain) {
  Catalog catalog{.conventions = conventions};
  const Status status = sql::RunOnParserStack([&] { sql::Load(files, retain, catalog); });
  if (status.ok()) return catalog;
  Error error = status.error();
  // The errors that evaluation raises too come with no hint.
  if (error.hint.empty()) error.hint = "correct the value or expression at this place";
  return error;
}

}  // namespace viewkeeper
