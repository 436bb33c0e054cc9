#include "service/cdc/schema_block.h"

namespace viewkeeper {
namespace {

SentColumn ReadColumn(const JsonNode& field) {
  const JsonNode* items = field.TextOf("type") == "array" ? field.Find("items") : nullptr;
  const JsonNode& element = items != nullptr ? *items : field;
  const JsonNode* parameters = element.Find("parameters");
  return SentColumn::Of(field.TextOf("field"), element.TextOf("type"), element.TextOf("name"),
                        parameters != nullptr ? parameters->TextOf("scale") : "", items != nullptr);
}

}  // namespace

SchemaBlock SchemaBlock::FromJson(const JsonNode& schema) {
  std::vector<SentColumn> columns;
  if (const JsonNode* fields = schema.Find("fields")) {
    for (const JsonNode& field : *fields) {
      if (field.TextOf("field") == "after" && field.Find("fields") != nullptr) return FromJson(field);
      columns.push_back(ReadColumn(field));
    }
  }
  return SchemaBlock(std::move(columns));
}

RowReader& SchemaBlock::AddReader(const TableLayout& layout, WireDialect dialect) {
  if (must_describe_row_ && columns_.empty()) {
    Throw(sqlstate::kBadData, "table {}: the record's schema does not describe its row", layout.QualifiedName());
  }
  return readers_.emplace_back(layout, columns_, dialect);
}

}  // namespace viewkeeper
