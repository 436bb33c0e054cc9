#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "service/cdc/wire_modes.h"
#include "views/value/type.h"

namespace viewkeeper {

// How Debezium represents a column's values, whatever format then carries them.
struct WireForm {
  enum class Encoding : uint8_t {
    kUnknown,
    kBoolean,
    kFlag,  // MySQL's BOOLEAN: true or false, or 1 or 0.
    kInteger,
    kBits,  // Bytes, the lowest first.
    kFloat32,
    kFloat64,
    kDecimal,          // Bytes: a two's-complement integer with `scale` digits after the point.
    kVariableDecimal,  // The same, with its scale beside it.
    kDecimalText,
    kString,
    kBytes,
    kBase64Text,  // In either alphabet.
    kHexText,
    kHexOrBase64Text,
    kDate,            // Days from 1970.
    kTime,            // From midnight, with `scale` digits of a second.
    kTimestamp,       // From 1970, likewise.
    kZonedTimestamp,  // Never a number.
    kDuration,        // Microseconds.
  };

  // Of a date, a time or a duration.
  enum class Spelling : uint8_t { kNumber, kIso, kStructure };

  Encoding encoding = Encoding::kUnknown;
  int32_t scale = 0;
  Spelling spelling = Spelling::kNumber;
  bool is_array = false;
  bool is_assumed = false;   // A value that another mode or source type would send alike is refused.
  bool is_unsigned = false;  // MySQL's BIGINT UNSIGNED, whose upper half is sent as negative numbers.

  // Where no schema describes the column.
  static WireForm For(const Type& type, WireDialect dialect);
  // From a Kafka Connect schema's type and logical name. A decimal's scale is left to the caller.
  static WireForm Named(std::string_view connect_type, std::string_view logical_name);

  // What a Named() form means in a column of `type`. Absent unless the source column can be of that type, or can since
  // have been widened to it.
  std::optional<WireForm> ReadAs(const Type& type, WireDialect dialect) const;
  std::string_view Describe() const;
};

inline constexpr int32_t kMillis = 3;
inline constexpr int32_t kMicros = 6;
inline constexpr int32_t kNanos = 9;

// The connector's setting that changes how `type` is sent, or "" if there is none.
std::string_view ModeSettingOf(const Type& type);

[[noreturn]] void ThrowMisfit();

inline int64_t Within(__int128 number, int64_t min, int64_t max) {
  if (number < min || number > max) ThrowMisfit();
  return static_cast<int64_t>(number);
}

}  // namespace viewkeeper
