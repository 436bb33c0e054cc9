#include "service/cdc/base64.h"

#include <absl/strings/escaping.h>

#include <array>
#include <cstdint>

namespace viewkeeper {
namespace {

constexpr uint8_t kInvalid = 64;

constexpr std::array<uint8_t, 256> kSextets = [] {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<uint8_t, 256> sextets{};
  sextets.fill(kInvalid);
  for (size_t i = 0; i < kAlphabet.size(); ++i) sextets[static_cast<uint8_t>(kAlphabet[i])] = static_cast<uint8_t>(i);
  return sextets;
}();

}  // namespace

std::optional<std::string_view> DecodeBase64(std::string_view text, Arena& arena) {
  if (text.size() % 4 != 0) return std::nullopt;
  text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0);
  char* const bytes = arena.Allocate(text.size());
  size_t size = 0;
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const char c : text) {
    const uint8_t sextet = kSextets[static_cast<uint8_t>(c)];
    if (sextet == kInvalid) return std::nullopt;
    pending = pending << 6 | sextet;
    pending_bits += 6;
    if (pending_bits >= 8) {
      pending_bits -= 8;
      bytes[size++] = static_cast<char>(pending >> pending_bits);
    }
  }
  return std::string_view(bytes, size);
}

std::string EncodeBase64(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

}  // namespace viewkeeper
