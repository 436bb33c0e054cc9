#pragma once

#include <cstdint>
#include <string_view>

#include "views/base/arena.h"
#include "views/value/conventions.h"
#include "views/value/type.h"
#include "views/value/value.h"

namespace viewkeeper {

// How Debezium represents a column's values, whatever format then carries them.
struct WireForm {
  enum class Encoding : uint8_t {
    kUnknown,
    kBoolean,
    kInteger,
    kFloat32,
    kFloat64,
    kDecimal,          // Bytes: a two's-complement integer with `scale` digits after the point.
    kVariableDecimal,  // The same, with its scale beside it.
    kString,
    kBytes,
    kDate,            // Days from 1970.
    kTime,            // From midnight, with `scale` digits of a second.
    kTimestamp,       // From 1970, likewise.
    kZonedTimestamp,  // ISO 8601 in UTC.
    kDuration,        // Microseconds.
  };

  Encoding encoding = Encoding::kUnknown;
  int32_t scale = 0;
  bool is_array = false;

  // Under the connector's default settings.
  static WireForm DefaultFor(const Type& type);
  // From a Kafka Connect schema's type and logical name. A decimal's scale is left to the caller.
  static WireForm Named(std::string_view connect_type, std::string_view logical_name);

  // Whether the source column can be of `type`, or can since have been widened to it.
  bool CanBeReadAs(const Type& type) const;
  std::string_view Describe() const;
};

// The connector's setting that changes how `type` is sent, or "" if there is none.
std::string_view ModeSettingOf(const Type& type);

// These give a value of exactly `type`, which is no array, or throw a Failure. They never round.
// The result may point into the argument.
Value FromWireInteger(int64_t number, WireForm form, const Type& type, Arena& arena);
Value FromWireDecimal(std::string_view bytes, int64_t scale, const Type& type, Arena& arena);
Value FromWireString(std::string_view text, WireForm form, const Type& type, const Conventions& conventions,
                     Arena& arena);

[[noreturn]] void ThrowMisfit();

}  // namespace viewkeeper
