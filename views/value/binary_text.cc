#include "views/value/binary_text.h"

#include <arpa/inet.h>

#include <array>
#include <charconv>

#include "views/value/text.h"

namespace viewkeeper {

Value ParseUuid(std::string_view text, Arena& arena) {
  constexpr size_t kSize = 16;
  std::string_view rest = text.starts_with('{') && text.ends_with('}') ? text.substr(1, text.size() - 2) : text;
  char* bytes = arena.Allocate(kSize);
  for (size_t i = 0; i < kSize; ++i) {
    if (i > 0 && i % 2 == 0) Consume(rest, "-");
    if (rest.size() < 2 || HexDigit(rest[0]) < 0 || HexDigit(rest[1]) < 0) ThrowBadText("uuid", text);
    bytes[i] = static_cast<char>(HexDigit(rest[0]) * 16 + HexDigit(rest[1]));
    rest.remove_prefix(2);
  }
  if (!rest.empty()) ThrowBadText("uuid", text);
  return Value::Bytes({bytes, kSize});
}

void AppendUuid(Value uuid, std::string& out) {
  size_t start = 0;
  for (const size_t size : {4, 2, 2, 2, 6}) {
    if (start > 0) out.push_back('-');
    AppendHex(uuid.bytes().substr(start, size), out);
    start += size;
  }
}

Value ParseInet(std::string_view text, Arena& arena) {
  const std::string host(text.substr(0, text.find('/')));
  const bool version6 = host.find(':') != host.npos;
  const size_t size = version6 ? 16 : 4;
  char* bytes = arena.Allocate(1 + size);
  if (inet_pton(version6 ? AF_INET6 : AF_INET, host.c_str(), bytes + 1) != 1) ThrowBadText("inet", text);
  size_t bits = size * 8;
  if (host.size() < text.size()) {
    const auto [end, error] = std::from_chars(text.begin() + host.size() + 1, text.end(), bits);
    if (error != std::errc() || end != text.end() || bits > size * 8) ThrowBadText("inet", text);
  }
  bytes[0] = static_cast<char>(bits);
  return Value::Bytes({bytes, 1 + size});
}

void AppendInetHost(const Inet& inet, std::string& out) {
  std::array<char, INET6_ADDRSTRLEN> text;
  out += inet_ntop(inet.address.size() == 4 ? AF_INET : AF_INET6, inet.address.data(), text.data(), text.size());
}

void AppendInet(const Inet& inet, std::string& out) {
  AppendInetHost(inet, out);
  if (inet.prefix_bits != inet.address_bits()) AppendInteger(inet.prefix_bits, out.append("/"));
}

std::string DecodeHex(std::string_view text) {
  const auto digit = [&](size_t at) {
    if (at == text.size()) Throw(sqlstate::kBadParameter, "invalid hexadecimal data: odd number of digits");
    if (HexDigit(text[at]) < 0) {
      Throw(sqlstate::kBadParameter, "invalid hexadecimal digit: \"{}\"", FirstCharacters(text.substr(at), 1));
    }
    return HexDigit(text[at]);
  };
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (IsSpace(text[i])) continue;
    const int high = digit(i);
    bytes.push_back(static_cast<char>(high * 16 + digit(++i)));
  }
  return bytes;
}

std::string DecodeEscapes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const char first = text.front();
    text.remove_prefix(1);
    auto byte = static_cast<uint8_t>(first);
    if (first == '\\' && !Consume(text, "\\")) {
      const std::string_view octal = text.substr(0, 3);
      const auto [end, error] = std::from_chars(octal.begin(), octal.end(), byte, 8);
      if (error != std::errc() || end - octal.begin() != 3)
        Throw(sqlstate::kBadText, "invalid input syntax for type bytea");
      text.remove_prefix(3);
    }
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

}  // namespace viewkeeper
