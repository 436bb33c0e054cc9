#pragma once

#include <map>
#include <string>
#include <vector>

#include "service/session/pg_types.h"
#include "views/select/select_plan.h"

namespace viewkeeper {

// The files under catalog/, which declare pg_catalog and information_schema over a few tables of facts.
std::string_view CatalogSql();

inline constexpr std::string_view kFactsSchema = "viewkeeper_catalog";

// By the name of each table of facts, its encoded rows.
using CatalogFacts = std::map<std::string, std::vector<std::string>, std::less<>>;

// Describes the catalog's relations, which are all in the schema `public`. `definitions` has each view's SELECT.
CatalogFacts DescribeRelations(const SelectCatalog& catalog, const std::map<std::string, std::string>& definitions);

Oid RelationOid(uint32_t relation);

}  // namespace viewkeeper
