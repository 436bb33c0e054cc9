#pragma once

#include <cstdint>
#include <optional>

#include "views/value/type.h"

namespace viewkeeper {

using Oid = uint32_t;

// A type as PostgreSQL's clients know it.
struct PgType {
  Oid oid = 0;
  int16_t length = -1;  // -1 if it varies.
  int32_t modifier = -1;
};

// Enums and citext have no fixed OID in PostgreSQL, so they are presented as text, in the binary format too.
PgType PgTypeOf(const Type& type);

// Absent for a type that no value here can have. 0 and `unknown` give TypeId::kUnknown.
std::optional<Type> TypeOfOid(Oid oid);

}  // namespace viewkeeper
