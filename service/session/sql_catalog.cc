#include "service/session/sql_catalog.h"

#include "service/session/execution.h"
#include "views/engine/schema.h"
#include "views/value/row_codec.h"

namespace viewkeeper {

SqlCatalog::SqlCatalog(const Schema& declared, const ViewReader& reader, std::vector<VirtualTable> virtual_tables)
    : version(reader.schema_version()),
      relations{{reader.views().begin(), reader.views().end()}, reader.views().size()},
      tables(std::move(virtual_tables)) {
  std::erase_if(tables, [&](const VirtualTable& table) { return reader.FindView(table.name).ok(); });
  for (const VirtualTable& table : tables) relations.relations.push_back({table.name, table.columns});

  std::map<std::string, std::string> definitions;
  for (const View& view : declared.catalog().views) definitions[view.name] = view.select_sql;
  facts = DescribeRelations(relations, definitions);

  std::vector<sql::ClientRelation> served;
  served.reserve(relations.relations.size());
  for (const ViewInfo& relation : relations.relations) served.push_back({"public", relation.name, relation.columns});
  const sql::ClientSchema& all =
      schema.emplace(declared.text().files, SchemaFile{"pg_catalog", std::string(CatalogSql())}, std::move(served),
                     SessionFunctions(), reader.conventions());
  for (const sql::ClientRelation& table : all.relations().subspan(relations.relations.size()))
    relations.relations.push_back({table.name, table.columns});
}

// Of the system's tables, those that hold no facts are empty: there are no triggers here, no rules, no policies.
void SqlCatalog::ReadTable(uint32_t relation, const SessionSettings& settings, ViewReader::RowVisitor visit) const {
  if (relation - relations.view_count < tables.size()) return tables[relation - relations.view_count].rows(visit);
  const sql::ClientRelation& table = schema.value().relations()[relation];
  if (table.schema != kFactsSchema) return;
  if (table.name == "settings") {
    settings.VisitAll([&](std::string_view name, std::string_view value) {
      visit(std::array{Value::Bytes(name), Value::Bytes(value)});
    });
  } else if (const auto rows = facts.find(table.name); rows != facts.end()) {
    std::vector<Value> values;
    for (const std::string& row : rows->second) {
      DecodeRow(row, values);
      visit(values);
    }
  }
}

}  // namespace viewkeeper
