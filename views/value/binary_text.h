#pragma once

#include <string>
#include <string_view>

#include "views/base/arena.h"
#include "views/value/value.h"

namespace viewkeeper {

// The text forms of the types that are held as raw bytes.
//
//   uuid = 16 bytes
//   inet = prefix length (1 byte) | address (4 or 16 bytes)

Value ParseUuid(std::string_view text, Arena& arena);
void AppendUuid(Value uuid, std::string& out);

struct Inet {
  explicit Inet(Value inet) : prefix_bits(static_cast<uint8_t>(inet.bytes()[0])), address(inet.bytes().substr(1)) {}
  int address_bits() const { return static_cast<int>(address.size()) * 8; }
  bool Bit(int index) const { return (address[index / 8] & (0x80 >> (index % 8))) != 0; }

  int prefix_bits;
  std::string_view address;
};

Value ParseInet(std::string_view text, Arena& arena);
void AppendInetHost(const Inet& inet, std::string& out);
void AppendInet(const Inet& inet, std::string& out);

// Pairs of hex digits, with white space between them.
std::string DecodeHex(std::string_view text);
// Backslashes are doubled, or lead three octal digits.
std::string DecodeEscapes(std::string_view text);

}  // namespace viewkeeper
