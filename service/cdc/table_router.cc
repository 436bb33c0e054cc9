#include "service/cdc/table_router.h"

#include <xxhash.h>

#include <algorithm>

#include "views/base/error.h"
#include "views/value/text.h"

namespace viewkeeper {
namespace {

// Stored with each row, so it must never change.
uint32_t TablePartOf(std::string_view partition) { return std::max(XXH32(partition.data(), partition.size(), 0), 1U); }

}  // namespace

TableRouter::TableRouter(std::span<const TableLayout> tables) {
  for (uint32_t table = 0; table < tables.size(); ++table) {
    const TableLayout& layout = tables[table];
    routes_[{layout.schema, layout.name}].takers.push_back({table});
    schemas_.insert(layout.schema);
    for (const std::string_view partition : layout.partitions) {
      const size_t dot = partition.find('.');
      routes_[{partition.substr(0, dot), partition.substr(dot + 1)}].takers.push_back({table, TablePartOf(partition)});
    }
  }
}

TableRouter::Route* TableRouter::FindInDatabase(std::string_view database, std::string_view table) {
  auto schema = schemas_.find(database);
  if (schema == schemas_.end() && std::ranges::any_of(database, [](char c) { return c >= 'A' && c <= 'Z'; })) {
    schema = schemas_.find(AsciiLower(database));
  }
  const bool is_any = database.empty() && schemas_.size() == 1;
  const std::string_view name = schema != schemas_.end() ? *schema : is_any ? *schemas_.begin() : "public";
  Route* route = Find(name, table);
  return route != nullptr ? route : Find(name, AsciiLower(table));
}

void TableRouter::Claim(Route& route, std::string_view database, std::string_view table) {
  if (route.database == database || database.empty()) return;
  if (!route.database.empty()) {
    Throw(MakeError(sqlstate::kNotSupported, "the databases {} and {} both have a table {}", route.database, database,
                    table)
              .WithHint("declare each table in a schema that is named as its database, or leave one out of --topics"));
  }
  route.database = database;
}

}  // namespace viewkeeper
