#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "views/value/type.h"

namespace viewkeeper {

using Oid = uint32_t;

// A type as PostgreSQL's clients know it.
struct PgType {
  Oid oid = 0;
  int16_t length = -1;  // -1 if it varies.
  int32_t modifier = -1;
};

// A built-in type of PostgreSQL.
struct PgTypeInfo {
  std::string_view name;
  Oid oid = 0;
  Oid array = 0;
  int16_t length = -1;
  char category = 'U';
  TypeId held_as = TypeId::kUnsupported;  // The first with each is the type itself; the others are the catalog's.
};

std::span<const PgTypeInfo> PgTypes();

// Enums and citext have no fixed OID in PostgreSQL, so they are presented as text, in the binary format too.
PgType PgTypeOf(const Type& type);

// Absent for a type that no value here can have. 0 and `unknown` give TypeId::kUnknown.
std::optional<Type> TypeOfOid(Oid oid);

}  // namespace viewkeeper
