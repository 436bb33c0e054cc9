#pragma once

#include <cstddef>
#include <string_view>

#include "views/base/error.h"

namespace viewkeeper {

namespace sqlstate {
inline constexpr std::string_view kTextTooLong = "22001";
inline constexpr std::string_view kOutOfRange = "22003";
inline constexpr std::string_view kBadDatetime = "22007";
inline constexpr std::string_view kDatetimeOverflow = "22008";
inline constexpr std::string_view kBadText = "22P02";
}  // namespace sqlstate

// The most that one computed value may take, so that a stray repeat() cannot exhaust memory.
inline constexpr size_t kValueBytesMax = size_t{64} << 20;

inline void CheckValueSize(size_t bytes) {
  if (bytes > kValueBytesMax) [[unlikely]]
    Throw(sqlstate::kLimitExceeded, "a value would exceed the limit of {} bytes", kValueBytesMax);
}

[[noreturn]] inline void ThrowBadText(std::string_view type, std::string_view text) {
  Throw(sqlstate::kBadText, "invalid input syntax for type {}: \"{}\"", type, text);
}

[[noreturn]] inline void ThrowDivisionByZero() { Throw("22012", "division by zero"); }

}  // namespace viewkeeper
