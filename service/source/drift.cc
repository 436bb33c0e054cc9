#include "service/source/drift.h"

#include <algorithm>

namespace viewkeeper {
namespace {

constexpr const char* kCheck = "drift";
constexpr const char* kFix = "correct the schema file (`pg_dump --schema-only` prints the source's DDL), or the source";

// Whether every value of the source's type reads the same as the declared one.
bool IsHarmless(const Type& declared, const std::string& actual) {
  if (declared.Is(TypeId::kInt8)) return actual == "integer" || actual == "smallint";
  if (declared.Is(TypeId::kInt4)) return actual == "smallint";
  const bool is_free_text = (declared.Is(TypeId::kText) || declared.Is(TypeId::kVarchar)) && declared.precision < 0;
  return is_free_text && !actual.ends_with("[]") && (actual == "text" || actual.starts_with("character varying"));
}

void CheckColumn(const Field& declared, const SourceTable& table, Findings& findings) {
  const std::string name = table.name.Dotted() + "." + declared.name;
  const SourceColumn* actual = table.FindColumn(declared.name);
  if (actual == nullptr) return findings.Fault(kCheck, "the source has no column " + name, kFix);
  if (actual->type == SourceTypeName(declared.type)) return;
  const std::string problem =
      fmt::format("{} is {} in the source, but {} in the schema file", name, actual->type, declared.type.Name());
  if (IsHarmless(declared.type, actual->type)) {
    findings.Warn(kCheck, problem, kFix);
  } else {
    findings.Fault(kCheck, problem, kFix);
  }
}

}  // namespace

void CheckDrift(std::span<const TableLayout> stored, const SourceTables& source, Findings& findings) {
  for (const TableLayout& layout : stored) {
    const SourceTable* table = FindTable(source, NameOf(layout));
    if (table == nullptr) {
      findings.Fault(kCheck, "the source has no table " + layout.QualifiedName(),
                     layout.name.ends_with("_cdc") ? "create it with the output of `viewkeeper source sql`" : kFix);
      continue;
    }
    for (const Field& column : layout.columns) CheckColumn(column, *table, findings);
    const Names key = ColumnNames(layout, layout.key);
    if (!std::ranges::is_permutation(key, table->key)) {
      findings.Fault(kCheck,
                     fmt::format("the key of {} is ({}) in the source, but ({}) in the schema file",
                                 layout.QualifiedName(), ColumnList(table->key), ColumnList(key)),
                     kFix);
    }
  }
}

Names ColumnNames(const TableLayout& table, const std::vector<uint32_t>& columns) {
  Names names;
  for (const uint32_t column : columns) names.push_back(table.columns[column].name);
  return names;
}

}  // namespace viewkeeper
