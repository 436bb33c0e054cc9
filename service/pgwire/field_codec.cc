#include "service/pgwire/field_codec.h"

#include <algorithm>

#include "service/pgwire/message.h"
#include "views/value/array.h"
#include "views/value/binary_form.h"
#include "views/value/text.h"
#include "views/value/text_form.h"

namespace viewkeeper::pgwire {
namespace {

// array  = dimensions (4) | has a NULL (4) | element OID (4) | (size (4) | first index (4)) for each dimension | fields
// record = count (4) | (OID (4) | field) for each

constexpr Oid kCharOid = 18;
constexpr Oid kObjectIdOid = 26;  // Unsigned, so it takes a bigint to hold its 4 bytes.

Value ParseBinaryScalar(const Type& type, Oid oid, std::string_view bytes, Arena& arena) {
  if (oid == kObjectIdOid) {
    return Value::Int(static_cast<uint32_t>(ParseBinary(Type::Of(TypeId::kInt4), bytes, arena).as_int()));
  }
  return ParseBinary(type, oid == kCharOid ? bytes.substr(0, bytes.find('\0')) : bytes, arena);
}

Value ParseBinaryArray(const Type& type, std::string_view bytes, Arena& arena) {
  const Type element = type.Element();
  const Oid element_oid = PgTypeOf(element).oid;
  MessageReader reader(bytes);
  const int32_t dimensions = reader.Int32();
  reader.Int32();
  if (const auto sent = static_cast<Oid>(reader.Int32()); sent != element_oid) {
    Throw(sqlstate::kTypeMismatch, "binary data has array element type {} instead of expected {}", sent, element_oid);
  }
  const int32_t count = dimensions == 0 ? 0 : reader.Int32();
  const int32_t first_index = dimensions == 0 ? 1 : reader.Int32();
  if (dimensions < 0 || count < 0) Throw(kBadBinary, "an array has a negative size");
  if (dimensions > 1 || (count > 0 && first_index != 1)) {
    Throw(sqlstate::kNotSupported, "arrays with several dimensions or with bounds are not supported");
  }
  std::string elements;
  for (int32_t i = 0; i < count; ++i) {
    const std::optional<std::string_view> field = reader.Field();
    AppendValue(field ? ParseBinaryScalar(element, element_oid, *field, arena) : Value(), elements);
    CheckValueSize(elements.size());
  }
  reader.End();
  return MakeBytes(elements, arena);
}

void AppendBinaryArray(const Type& type, Value array, const Conventions& conventions, std::string& out) {
  const Type element = type.Element();
  const Oid element_oid = PgTypeOf(element).oid;
  const std::vector<Value> elements = ReadArray(array);
  AppendBigEndian<4>(elements.empty() ? 0 : 1, out);
  AppendBigEndian<4>(std::ranges::any_of(elements, &Value::is_null) ? 1 : 0, out);
  AppendBigEndian<4>(element_oid, out);
  if (elements.empty()) return;
  AppendBigEndian<4>(elements.size(), out);
  AppendBigEndian<4>(1, out);
  for (const Value value : elements) AppendField(element, element_oid, Format::kBinary, value, conventions, out);
}

void AppendBinaryRecord(const Type& type, Value record, const Conventions& conventions, std::string& out) {
  const std::vector<Value> values = ReadArray(record);
  AppendBigEndian<4>(values.size(), out);
  for (size_t i = 0; i < values.size(); ++i) {
    const Type& member = type.detail->fields[i].type;
    const Oid oid = PgTypeOf(member).oid;
    AppendBigEndian<4>(oid, out);
    AppendField(member, oid, Format::kBinary, values[i], conventions, out);
  }
}

}  // namespace

Value ParseField(const Type& type, Oid oid, Format format, std::string_view bytes, const Conventions& conventions,
                 Arena& arena) {
  if (format == Format::kBinary) {
    return type.is_array ? ParseBinaryArray(type, bytes, arena) : ParseBinaryScalar(type, oid, bytes, arena);
  }
  CheckEncoding(bytes);
  return ParseText(type, bytes, conventions, arena);
}

void AppendField(const Type& type, Oid oid, Format format, Value value, const Conventions& conventions,
                 std::string& out) {
  if (value.is_null()) return AppendBigEndian<kLengthBytes>(UINT32_MAX, out);
  AppendWithLength(false, out, [&] {
    if (format == Format::kText) return AppendText(type, value, conventions, out);
    if (type.is_array) return AppendBinaryArray(type, value, conventions, out);
    if (type.id == TypeId::kRecord) return AppendBinaryRecord(type, value, conventions, out);
    if (oid == kObjectIdOid) return AppendBigEndian<4>(value.as_int(), out);
    if (oid == kCharOid && value.bytes().empty()) return out.push_back('\0');
    AppendBinary(type, value, out);
  });
}

}  // namespace viewkeeper::pgwire
