#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "views/base/bytes.h"

namespace viewkeeper {

// Stored in catalogs: append only.
enum class TypeId : uint8_t {
  kUnknown,  // A quoted literal or NULL whose type is not settled yet. Held as text.
  kBool,
  kInt2,
  kInt4,
  kInt8,
  kFloat4,
  kFloat8,
  kNumeric,
  kText,
  kVarchar,
  kBpchar,
  kCitext,
  kBytea,
  kUuid,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kInterval,
  kJson,
  kJsonb,
  kInet,
  kEnum,
  kRecord,
  kUnsupported,  // A table may declare it, but no view may read it.
};

struct TypeDetail;

// A domain is its base type.
struct Type {
  TypeId id = TypeId::kUnknown;
  bool is_array = false;   // One dimension, of elements that the other members describe.
  int32_t precision = -1;  // numeric's digits, a text type's length, a time type's fraction digits; -1 if free.
  int32_t scale = 0;       // numeric's, where it has a precision.
  std::shared_ptr<const TypeDetail> detail;

  static Type Of(TypeId id) { return Type{.id = id}; }
  bool Is(TypeId other) const { return id == other && !is_array; }
  bool IsInteger() const { return Is(TypeId::kInt2) || Is(TypeId::kInt4) || Is(TypeId::kInt8); }
  Type Element() const;
  Type ArrayOf() const;
  Type WithoutModifiers() const;

  // As PostgreSQL's format_type() spells it: "numeric(12,2)", "timestamp with time zone[]".
  std::string Name() const;

  friend bool operator==(const Type& left, const Type& right);
};

struct Field {
  std::string name;
  Type type;
};

struct TypeDetail {
  std::string name;                 // Of an enum, a record's table or an unsupported type.
  std::vector<std::string> labels;  // An enum's, in order.
  std::vector<Field> fields;        // A record's.
  std::string collation;            // A text type's ICU locale; empty for code point order.
};

// The built-in type that PostgreSQL's catalog calls `name` ("int4", "timestamptz"), or kUnsupported.
TypeId BuiltinType(std::string_view name);

// For stored catalogs. ReadType throws a corruption Failure.
void AppendType(const Type& type, std::string& out);
Type ReadType(ByteReader& reader);

}  // namespace viewkeeper
