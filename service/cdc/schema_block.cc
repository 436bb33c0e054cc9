#include "service/cdc/schema_block.h"

#include <algorithm>
#include <charconv>

namespace viewkeeper {
namespace {

constexpr size_t kKnownBytesMax = size_t{2} << 20;  // Beyond either, all blocks are forgotten.
constexpr size_t kKnownBlocksMax = 512;
constexpr size_t kDescriptionBytesMax = 80;

// The fields of the struct that `schema` calls `name`, or null.
const JsonNode* FieldsOf(const JsonNode& schema, std::string_view name) {
  const JsonNode* fields = schema.Find("fields");
  if (fields == nullptr) return nullptr;
  for (const JsonNode& field : *fields) {
    if (field.TextOf("field") == name) return field.Find("fields");
  }
  return nullptr;
}

bool IsWrapper(const JsonNode& root) {
  // A bare event is told by its first member.
  for (const JsonNode& member : root) {
    if (member.name() != "schema" && member.name() != "payload") return false;
  }
  return root.size() == 2 && root.Find("schema") != nullptr && root.Find("payload") != nullptr;
}

SentColumn ReadColumn(const JsonNode& field) {
  const JsonNode* items = field.TextOf("type") == "array" ? field.Find("items") : nullptr;
  const JsonNode& element = items != nullptr ? *items : field;
  const std::string_view type = element.TextOf("type");
  const std::string_view logical_name = element.TextOf("name");
  SentColumn column{
      .name = std::string(field.TextOf("field")),
      .form = WireForm::Named(type, logical_name),
      .description = std::string((logical_name.empty() ? type : logical_name).substr(0, kDescriptionBytesMax))};
  if (column.form.encoding == WireForm::Encoding::kDecimal) {
    const JsonNode* parameters = element.Find("parameters");
    const std::string_view scale = parameters != nullptr ? parameters->TextOf("scale") : "";
    const auto [end, fault] = std::from_chars(scale.begin(), scale.end(), column.form.scale);
    if (fault != std::errc() || end != scale.end()) {
      column.form = {};
      column.description += " without a scale";
    }
  }
  column.form.is_array = items != nullptr;
  if (column.form.is_array) column.description += "[]";
  return column;
}

}  // namespace

SchemaBlock::SchemaBlock(const JsonNode& schema) {
  if (const JsonNode* fields = FieldsOf(schema, "after")) {
    for (const JsonNode& field : *fields) columns_.push_back(ReadColumn(field));
  }
}

const RowReader& SchemaBlock::ReaderFor(const TableLayout& layout) {
  if (columns_.empty()) {
    Throw(sqlstate::kBadData, "table {}: the schema block does not describe \"after\"", layout.QualifiedName());
  }
  return readers_.try_emplace(&layout, layout, columns_).first->second;
}

Unwrapper::Contents Unwrapper::Unwrap(std::string_view record) {
  const auto known = std::ranges::find_if(known_, [&](const auto& one) { return record.starts_with(one->prefix); });
  if (known != known_.end()) {
    std::rotate(known_.begin(), known, known + 1);
    const JsonNode& rest = document_.ParseRest(record.substr(known_[0]->prefix.size()));
    if (rest.size() == 1 && (*rest.begin()).name() == "payload") return {*rest.begin(), &known_[0]->block};
  }

  const JsonNode& root = document_.Parse(record);
  if (!IsWrapper(root)) return {root};
  const JsonNode* payload = root.Find("payload");
  const JsonNode* schema = root.Find("schema");
  if (schema->is_null()) return {*payload};
  const std::optional<size_t> prefix_size = document_.OffsetOf(*payload);
  if (schema < payload && prefix_size) return {*payload, &Remember(record.substr(0, *prefix_size), *schema)};
  return {*payload, &unrecognisable_.emplace(*schema)};
}

SchemaBlock& Unwrapper::Remember(std::string_view prefix, const JsonNode& schema) {
  if (known_bytes_ + prefix.size() > kKnownBytesMax || known_.size() == kKnownBlocksMax) {
    known_.clear();
    known_bytes_ = 0;
  }
  known_bytes_ += prefix.size();
  known_.insert(known_.begin(), std::make_unique<Known>(Known{std::string(prefix), SchemaBlock(schema)}));
  return known_[0]->block;
}

}  // namespace viewkeeper
