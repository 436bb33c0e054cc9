#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace viewkeeper {

// What Debezium sends in place of an unchanged TOAST value, in the forms that suit different types.
struct Placeholder {
  Placeholder() : Placeholder("__debezium_unavailable_value") {}
  explicit Placeholder(std::string_view bytes);

  std::string text;
  std::string base64;
  std::string uuid;
};

// The connector's settings that choose how values are sent. Each enum starts with Debezium's default.
struct WireModes {
  enum class Decimal : uint8_t { kPrecise, kDouble, kString };
  enum class Time : uint8_t { kAdaptive, kAdaptiveMicroTime, kMillis, kMicros, kNanos, kIso, kStructured };
  enum class Binary : uint8_t { kBytes, kBase64, kBase64Url, kHex };

  bool are_stated = false;  // By --connector, and not merely assumed.
  Decimal decimal = Decimal::kPrecise;
  Time time = Time::kAdaptive;
  Binary binary = Binary::kBytes;
  bool has_iso_intervals = false;
  Placeholder placeholder;
};

// All that decides a value's form, other than its type and a schema.
struct WireDialect {
  const WireModes* modes = nullptr;
  bool is_mysql = false;  // Or MariaDB.

  friend bool operator==(WireDialect, WireDialect) = default;
};

}  // namespace viewkeeper
