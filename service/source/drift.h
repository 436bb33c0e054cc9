#pragma once

#include <span>

#include "service/source/finding.h"
#include "service/source/source_tables.h"
#include "views/plan/table_layout.h"

namespace viewkeeper {

// Finds where the source no longer has the stored tables, columns, types and keys that the schema files declare.
void CheckDrift(std::span<const TableLayout> stored, const SourceTables& source, Findings& findings);

inline TableName NameOf(const TableLayout& table) { return {table.schema, table.name}; }
Names ColumnNames(const TableLayout& table, const std::vector<uint32_t>& columns);

}  // namespace viewkeeper
