#include "views/sql/declarations.h"

#include "views/sql/diagnostics.h"

namespace viewkeeper::sql {

Name Name::Of(Nodes parts) { return {parts.size() > 1 ? WordOf(parts[parts.size() - 2]) : "", WordOf(parts.back())}; }

Name Name::DeclaredBy(const Statement& statement) const { return Candidates(statement).front(); }

std::vector<Name> Name::Candidates(const Statement& statement) const {
  if (!schema.empty()) return {*this};
  std::vector<Name> candidates;
  candidates.reserve(statement.search_path.size());
  for (const std::string& entry : statement.search_path) candidates.push_back({entry, name});
  return candidates;
}

std::vector<std::string> SearchPath(std::vector<std::string> setting) {
  std::erase_if(setting, [](const std::string& schema) {
    return schema.empty() || schema == "$user" || schema.starts_with("pg_");
  });
  if (setting.empty()) setting.emplace_back("public");
  return setting;
}

std::vector<const PgQuery__FunctionParameter*> FunctionDecl::Parameters(bool inputs) const {
  std::vector<const PgQuery__FunctionParameter*> parameters;
  for (const Node* node : PG_LIST(*definition, parameters)) {
    const PgQuery__FunctionParameterMode mode = node->function_parameter->mode;
    const bool output = mode == PG_ENUM(FUNCTION_PARAMETER_MODE, FUNC_PARAM_OUT) ||
                        mode == PG_ENUM(FUNCTION_PARAMETER_MODE, FUNC_PARAM_TABLE);
    if (output != inputs || mode == PG_ENUM(FUNCTION_PARAMETER_MODE, FUNC_PARAM_INOUT)) {
      parameters.push_back(node->function_parameter);
    }
  }
  return parameters;
}

void Relation::RefuseReads(std::string_view because, std::string hint) {
  refusal = MakeError(sqlstate::kNotSupported, "table {} {}", name.ToString(), because).WithHint(std::move(hint));
}

uint32_t ColumnIndex(const Relation& table, std::string_view column, const Site& site) {
  const std::vector<ColumnDecl>& columns = table.table.columns;
  for (uint32_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name == column) return i;
  }
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnDecl& known : columns) names.push_back(QuoteIfNeeded(known.name));
  site.Fail(sqlstate::kUndefinedColumn,
            fmt::format("column {} of table {} does not exist", column, table.name.ToString()),
            Suggest(column, names, fmt::format("the table is declared at {}", table.site.Place())));
}

Relation& Declarations::GetRelation(const PgQuery__RangeVar& reference, const Statement& statement) {
  const Name name = Name::Of(reference);
  if (Relation* found = Find(relations, name, statement)) return *found;
  std::vector<std::string> names;
  names.reserve(relations.size());
  for (const auto& [known, relation] : relations) {
    names.push_back(Name{known.schema, QuoteIfNeeded(known.name)}.ToString());
  }
  Site{&statement, reference.location}.Fail(sqlstate::kUndefinedTable,
                                            fmt::format("relation {} does not exist", name.ToString()),
                                            Suggest(name.name, names, missing_relation_hint));
}

Relation* Declarations::AddRelation(Relation::Kind kind, const PgQuery__RangeVar& name, const Statement& statement,
                                    bool if_not_exists) {
  const Name full = Name::Of(name).DeclaredBy(statement);
  const Site site{&statement, name.location};
  const auto [entry, added] = relations.try_emplace(full, Relation{.kind = kind, .name = full, .site = site});
  if (added) return in_order.emplace_back(&entry->second);
  if (if_not_exists) return nullptr;
  site.Fail(kDuplicateTable, fmt::format("relation {} already exists", full.ToString()),
            fmt::format("it is declared at {}", entry->second.site.Place()));
}

const Relation& RootOf(const Relation& relation, const Declarations& declarations) {
  constexpr int kLevelsMax = 32;
  const Relation* root = &relation;
  for (int level = 1; root->table.partition_of; ++level) {
    if (level > kLevelsMax) {
      relation.site.Fail(sqlstate::kLimitExceeded, fmt::format("partitions nest deeper than {} levels", kLevelsMax),
                         "attach them nearer to the partitioned table");
    }
    root = &declarations.relations.at(*root->table.partition_of);
  }
  return *root;
}

}  // namespace viewkeeper::sql
