#include "views/value/type.h"

#include <algorithm>
#include <array>

#include "views/base/error.h"

namespace viewkeeper {
namespace {

struct TypeNames {
  std::string_view catalog;
  std::string_view sql;
  std::string_view suffix;  // Follows the modifiers.
};

// Indexed by TypeId.
constexpr auto kNames = std::to_array<TypeNames>({
    {"", "unknown"},
    {"bool", "boolean"},
    {"int2", "smallint"},
    {"int4", "integer"},
    {"int8", "bigint"},
    {"float4", "real"},
    {"float8", "double precision"},
    {"numeric", "numeric"},
    {"text", "text"},
    {"varchar", "character varying"},
    {"bpchar", "character"},
    {"citext", "citext"},
    {"bytea", "bytea"},
    {"uuid", "uuid"},
    {"date", "date"},
    {"time", "time", " without time zone"},
    {"timestamp", "timestamp", " without time zone"},
    {"timestamptz", "timestamp", " with time zone"},
    {"interval", "interval"},
    {"json", "json"},
    {"jsonb", "jsonb"},
    {"inet", "inet"},
    {"", "enum"},
    {"", "record"},
    {"", "unsupported"},
});
static_assert(kNames.size() == static_cast<size_t>(TypeId::kUnsupported) + 1);

bool SameDetail(const TypeDetail& left, const TypeDetail& right) {
  return left.name == right.name && left.labels == right.labels && left.collation == right.collation &&
         std::ranges::equal(left.fields, right.fields,
                            [](const Field& a, const Field& b) { return a.name == b.name && a.type == b.type; });
}

}  // namespace

Type Type::Element() const {
  Type element = *this;
  element.is_array = false;
  return element;
}

Type Type::ArrayOf() const {
  Type array = *this;
  array.is_array = true;
  return array;
}

Type Type::WithoutModifiers() const { return Type{.id = id, .is_array = is_array, .detail = detail}; }

std::string Type::Name() const {
  const TypeNames& names = kNames[static_cast<size_t>(id)];
  std::string name(detail && !detail->name.empty() ? detail->name : names.sql);
  if (precision >= 0) {
    name += id == TypeId::kNumeric ? fmt::format("({},{})", precision, scale) : fmt::format("({})", precision);
  }
  name += names.suffix;
  if (is_array) name += "[]";
  return name;
}

bool operator==(const Type& left, const Type& right) {
  if (left.id != right.id || left.is_array != right.is_array) return false;
  if (left.precision != right.precision || left.scale != right.scale) return false;
  if (left.detail == right.detail) return true;
  static const TypeDetail kNone;
  return SameDetail(left.detail ? *left.detail : kNone, right.detail ? *right.detail : kNone);
}

TypeId BuiltinType(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name, &TypeNames::catalog);
  return name.empty() || found == kNames.end() ? TypeId::kUnsupported : static_cast<TypeId>(found - kNames.begin());
}

// type   = id | is array | zigzag precision | zigzag scale | has detail | detail
// detail = sized name | sized collation | count | sized labels | count | (sized name | type) for each field

void AppendType(const Type& type, std::string& out) {
  out.push_back(static_cast<char>(type.id));
  out.push_back(static_cast<char>(type.is_array));
  AppendSigned(type.precision, out);
  AppendSigned(type.scale, out);
  out.push_back(static_cast<char>(type.detail != nullptr));
  if (!type.detail) return;
  AppendSized(type.detail->name, out);
  AppendSized(type.detail->collation, out);
  AppendVarint(type.detail->labels.size(), out);
  for (const std::string& label : type.detail->labels) AppendSized(label, out);
  AppendVarint(type.detail->fields.size(), out);
  for (const Field& field : type.detail->fields) {
    AppendSized(field.name, out);
    AppendType(field.type, out);
  }
}

Type ReadType(ByteReader& reader) {
  const uint8_t id = reader.Byte();
  if (id >= kNames.size()) Throw(sqlstate::kCorruption, "a stored type has the unknown id {}", id);
  Type type = Type::Of(static_cast<TypeId>(id));
  type.is_array = reader.Byte() != 0;
  type.precision = static_cast<int32_t>(reader.Signed());
  type.scale = static_cast<int32_t>(reader.Signed());
  if (reader.Byte() == 0) return type;
  TypeDetail detail;
  detail.name = reader.Sized();
  detail.collation = reader.Sized();
  for (uint64_t left = reader.Varint(); left > 0; --left) detail.labels.emplace_back(reader.Sized());
  for (uint64_t left = reader.Varint(); left > 0; --left) {
    detail.fields.push_back({std::string(reader.Sized()), ReadType(reader)});
  }
  type.detail = std::make_shared<const TypeDetail>(std::move(detail));
  return type;
}

}  // namespace viewkeeper
