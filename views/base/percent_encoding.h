#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace viewkeeper {

// Writes each byte as %XX, except for ASCII letters, digits and those in `kept`.
inline std::string PercentEncoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    encoded += is_plain || kept.find(c) != std::string_view::npos ? std::string(1, c)
                                                                  : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return encoded;
}

}  // namespace viewkeeper
