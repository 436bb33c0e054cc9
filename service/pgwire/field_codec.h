#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "service/session/pg_types.h"
#include "views/value/conventions.h"
#include "views/value/value.h"

// Parameters and result columns in either format. `type` is how a value is held, and `oid` what the client takes it
// for.
namespace viewkeeper::pgwire {

enum class Format : uint8_t { kText, kBinary };

// The result may point into `bytes`. Throws a Failure.
Value ParseField(const Type& type, Oid oid, Format format, std::string_view bytes, const Conventions& conventions,
                 Arena& arena);

// With its length, which stands alone for NULL.
void AppendField(const Type& type, Oid oid, Format format, Value value, const Conventions& conventions,
                 std::string& out);

}  // namespace viewkeeper::pgwire
