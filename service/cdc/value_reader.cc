#include "service/cdc/value_reader.h"

#include <algorithm>
#include <array>

#include "service/cdc/base64.h"
#include "service/cdc/time_forms.h"
#include "views/value/array.h"
#include "views/value/binary_text.h"
#include "views/value/float.h"
#include "views/value/numeric.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper {
namespace {

using Encoding = WireForm::Encoding;
using Kind = JsonNode::Kind;

constexpr std::array<int64_t, 19> kPowersOfTen = [] {
  std::array<int64_t, 19> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

int64_t ReadInteger(const JsonNode* node) {
  const std::optional<int64_t> number = node != nullptr ? node->integer() : std::nullopt;
  if (!number) ThrowMisfit();
  return *number;
}

std::string_view ReadString(const JsonNode& node) {
  if (!node.is_string()) ThrowMisfit();
  return node.text();
}

bool IsJsonNumber(const JsonNode& node) { return node.kind() == Kind::kInteger || node.kind() == Kind::kFraction; }

template <typename Float>
Float ReadFloat(const JsonNode& node) {
  if (node.kind() == Kind::kDouble) return static_cast<Float>(node.binary_double());
  const std::string_view text = node.text();
  if (!IsJsonNumber(node) && text != "NaN" && text != "Infinity" && text != "-Infinity") ThrowMisfit();
  return ParseFloat<Float>(text);
}

Value FitExactly(Value number, const Type& type, Arena& arena) {
  if (number.kind() == Value::Kind::kDecimal && static_cast<int32_t>(number.scale()) == type.scale &&
      static_cast<size_t>(type.precision) < kPowersOfTen.size() && number.unscaled() < kPowersOfTen[type.precision] &&
      number.unscaled() > -kPowersOfTen[type.precision]) {
    return number;
  }
  const Value fitted = FitNumeric(type, number, arena);
  if (!fitted.IdenticalTo(number) && CompareNumerics(fitted, number) != 0) ThrowMisfit();
  return fitted;
}

Value FromPlainInteger(int64_t number, const Type& type, Arena& arena) {
  switch (type.id) {
    case TypeId::kInt2:
      return Value::Int(Within(number, INT16_MIN, INT16_MAX));
    case TypeId::kInt4:
      return Value::Int(Within(number, INT32_MIN, INT32_MAX));
    case TypeId::kNumeric:
      return FitExactly(Value::Decimal(number, 0), type, arena);
    case TypeId::kFloat8:
      return Value::Float(static_cast<double>(number));
    default:
      return Value::Int(number);
  }
}

Value FromBits(std::string_view bytes, const Type& type, Arena& arena) {
  uint64_t number = 0;
  if (bytes.size() > sizeof number) ThrowMisfit();
  bytes.copy(reinterpret_cast<char*>(&number), bytes.size());
  return FromPlainInteger(Within(number, 0, INT64_MAX), type, arena);
}

Value FromUnscaled(std::string_view bytes, int64_t scale, const Type& type, Arena& arena) {
  constexpr size_t kBytesMax = (kNumericWholeDigitsMax + kNumericScaleMax) / 2;  // A byte holds over two digits.
  if (bytes.empty() || bytes.size() > kBytesMax) ThrowMisfit();
  const auto checked_scale = static_cast<int32_t>(Within(scale, -kNumericWholeDigitsMax, kNumericScaleMax));
  return FitExactly(NumericFromBytes(bytes, checked_scale, arena), type, arena);
}

Value FromDecimalText(std::string_view text, const Type& type, Arena& arena) {
  if (text == "POSITIVE_INFINITY") text = "Infinity";
  if (text == "NEGATIVE_INFINITY") text = "-Infinity";
  return FitExactly(ParseNumeric(text, arena), type, arena);
}

// The decimal that the source held is the shortest that gives this double, unless it had too many digits.
Value FromDouble(double number, const Type& type, Arena& arena) {
  std::string text;
  AppendFloat(number, text);
  return FromDecimalText(arena.Copy(text), type, arena);
}

bool IsHex(std::string_view text) {
  return text.size() % 2 == 0 && std::ranges::all_of(text, [](char c) { return HexDigit(c) >= 0; });
}

Value FromBytesText(std::string_view text, Encoding encoding, Arena& arena) {
  const bool is_hex = encoding != Encoding::kBase64Text && IsHex(text);
  std::optional<std::string_view> bytes;
  if (encoding != Encoding::kHexText) {
    std::string standard(text);
    std::ranges::replace(standard, '-', '+');
    std::ranges::replace(standard, '_', '/');
    bytes = DecodeBase64(standard, arena);
  }
  if (is_hex == bytes.has_value() && !text.empty()) ThrowMisfit();
  return is_hex ? MakeBytes(DecodeHex(text), arena) : Value::Bytes(bytes.value_or(""));
}

}  // namespace

bool IsToastPlaceholder(const JsonNode& node, const Type& type, const Placeholder& placeholder) {
  const auto is_text = [&](const JsonNode& it) {
    return (it.text() == placeholder.text && (it.is_string() || it.kind() == Kind::kBytes)) ||
           (type.id == TypeId::kBytea && it.text() == placeholder.base64);
  };
  if (!type.is_array) return is_text(node);
  if (!node.is_array()) return false;
  if (node.size() == 1 &&
      (is_text(*node.begin()) || (type.id == TypeId::kUuid && node.begin()->text() == placeholder.uuid))) {
    return true;
  }
  return std::ranges::equal(node, placeholder.text, [](const JsonNode& element, char byte) {
    return element.integer() == static_cast<int8_t>(byte);
  });
}

Value ValueReader::ReadArray(const JsonNode& node, WireForm form, const Type& element) {
  if (!node.is_array()) ThrowMisfit();
  elements_.clear();
  size_t bytes = 0;  // A few characters can spell a huge decimal.
  for (const JsonNode& child : node) {
    const Value value = elements_.emplace_back(child.is_null() ? Value() : ReadScalar(child, form, element));
    if (value.has_bytes()) CheckValueSize(bytes += value.bytes().size());
  }
  return MakeArray(elements_, arena_);
}

Value ValueReader::ReadScalar(const JsonNode& node, WireForm form, const Type& type) {
  if (form.is_unsigned && node.integer() && form.encoding != Encoding::kFloat64) {
    return NumericFromInt128(static_cast<uint64_t>(*node.integer()), 0, arena_);
  }
  switch (form.encoding) {
    case Encoding::kFlag:
      if (node.kind() != Kind::kBool) return Value::Int(Within(ReadInteger(&node), 0, 1));
      [[fallthrough]];
    case Encoding::kBoolean:
      if (node.kind() != Kind::kBool) ThrowMisfit();
      return Value::Bool(node.text() == "true");
    case Encoding::kInteger:
      return FromPlainInteger(ReadInteger(&node), type, arena_);
    case Encoding::kBits:
      return FromBits(ReadBytes(&node), type, arena_);
    case Encoding::kFloat32:
      return Value::Float(ReadFloat<float>(node));
    case Encoding::kFloat64:
      if (type.id == TypeId::kNumeric) return FromDouble(ReadFloat<double>(node), type, arena_);
      return Value::Float(ReadFloat<double>(node));
    case Encoding::kDecimal:
      return ReadDecimal(node, form, type);
    case Encoding::kVariableDecimal:
      return FromUnscaled(ReadBytes(node.Find("value")), ReadInteger(node.Find("scale")), type, arena_);
    case Encoding::kDecimalText:
      return FromDecimalText(ReadString(node), type, arena_);
    case Encoding::kString:
      if (ReadString(node).find('\0') != std::string_view::npos) ThrowMisfit();
      return ParseText(type, node.text(), conventions_, arena_);
    case Encoding::kBytes:
      return Value::Bytes(ReadBytes(&node));
    case Encoding::kBase64Text:
    case Encoding::kHexText:
    case Encoding::kHexOrBase64Text:
      return FromBytesText(ReadString(node), form.encoding, arena_);
    case Encoding::kUnknown:
      ThrowMisfit();
    default:
      return ReadTimeValue(node, form, type, arena_);
  }
}

Value ValueReader::ReadDecimal(const JsonNode& node, WireForm form, const Type& type) {
  // The converter's decimal.format=NUMERIC, which its worker may set for all connectors.
  if (IsJsonNumber(node) && !form.is_assumed) return FromDecimalText(node.text(), type, arena_);
  // At a positive scale, the mode "string" writes a point, which is not base64.
  if (form.is_assumed && form.scale <= 0 && std::ranges::all_of(node.text(), IsDigit)) ThrowMisfit();
  return FromUnscaled(ReadBytes(&node), form.scale, type, arena_);
}

std::string_view ValueReader::ReadBytes(const JsonNode* node) {
  if (node != nullptr && node->kind() == Kind::kBytes) return node->text();
  const auto bytes = node != nullptr && node->is_string() ? DecodeBase64(node->text(), arena_) : std::nullopt;
  if (!bytes) ThrowMisfit();
  return *bytes;
}

}  // namespace viewkeeper
