#include "service/cdc/value_reader.h"

#include "service/cdc/base64.h"
#include "views/value/array.h"
#include "views/value/float.h"

namespace viewkeeper {
namespace {

using Encoding = WireForm::Encoding;
using Kind = JsonNode::Kind;

constexpr std::string_view kPlaceholder = "__debezium_unavailable_value";
constexpr std::string_view kPlaceholderInBase64 = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
constexpr std::string_view kPlaceholderAsUuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";

bool SpellsPlaceholder(const JsonNode& array) {
  size_t matched = 0;
  for (const JsonNode& element : array) {
    if (matched == kPlaceholder.size() || element.integer() != kPlaceholder[matched]) return false;
    ++matched;
  }
  return matched == kPlaceholder.size();
}

bool IsPlaceholderText(const JsonNode& node, TypeId id) {
  return node.text() == kPlaceholder || (id == TypeId::kBytea && node.text() == kPlaceholderInBase64);
}

int64_t ReadInteger(const JsonNode* node) {
  const std::optional<int64_t> number = node != nullptr ? node->integer() : std::nullopt;
  if (!number) ThrowMisfit();
  return *number;
}

std::string_view FloatText(const JsonNode& node) {
  const std::string_view text = node.text();
  const bool is_number = node.kind() == Kind::kInteger || node.kind() == Kind::kFraction;
  if (!is_number && text != "NaN" && text != "Infinity" && text != "-Infinity") ThrowMisfit();
  return text;
}

}  // namespace

bool IsToastPlaceholder(const JsonNode& node, const Type& type) {
  if (!type.is_array) return IsPlaceholderText(node, type.id);
  if (!node.is_array()) return false;
  if (node.size() != 1) return SpellsPlaceholder(node);
  const JsonNode& element = *node.begin();
  return IsPlaceholderText(element, type.id) || (type.id == TypeId::kUuid && element.text() == kPlaceholderAsUuid);
}

Value ValueReader::Read(const JsonNode& node, WireForm form, const Type& element) {
  if (!form.is_array || node.is_null()) return ReadScalar(node, form, element);
  if (!node.is_array()) ThrowMisfit();
  elements_.clear();
  for (const JsonNode& child : node) elements_.push_back(ReadScalar(child, form, element));
  return MakeArray(elements_, arena_);
}

Value ValueReader::ReadScalar(const JsonNode& node, WireForm form, const Type& type) {
  if (node.is_null()) return {};
  switch (form.encoding) {
    case Encoding::kBoolean:
      if (node.kind() != Kind::kBool) ThrowMisfit();
      return Value::Bool(node.text() == "true");
    case Encoding::kFloat32:
      return Value::Float(ParseFloat<float>(FloatText(node)));
    case Encoding::kFloat64:
      return Value::Float(ParseFloat<double>(FloatText(node)));
    case Encoding::kBytes:
      return Value::Bytes(ReadBytes(&node));
    case Encoding::kDecimal:
      return FromWireDecimal(ReadBytes(&node), form.scale, type, arena_);
    case Encoding::kVariableDecimal:
      return FromWireDecimal(ReadBytes(node.Find("value")), ReadInteger(node.Find("scale")), type, arena_);
    case Encoding::kString:
    case Encoding::kZonedTimestamp:
      if (!node.is_string()) ThrowMisfit();
      return FromWireString(node.text(), form, type, conventions_, arena_);
    default:
      return FromWireInteger(ReadInteger(&node), form, type, arena_);
  }
}

std::string_view ValueReader::ReadBytes(const JsonNode* node) {
  const auto bytes = node != nullptr && node->is_string() ? DecodeBase64(node->text(), arena_) : std::nullopt;
  if (!bytes) ThrowMisfit();
  return *bytes;
}

}  // namespace viewkeeper
