#include <absl/strings/escaping.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "views/expr/function_table.h"
#include "views/value/binary_text.h"

namespace viewkeeper {
namespace {

template <const EVP_MD* (*Algorithm)()>
std::string Digest(Text bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest;
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, Algorithm(), nullptr) != 1) {
    Throw(sqlstate::kNotSupported, "OpenSSL's configuration does not allow {}", EVP_MD_name(Algorithm()));
  }
  return {digest.begin(), digest.begin() + size};
}

std::string Hex(Text bytes) {
  std::string text;
  AppendHex(bytes, text);
  return text;
}

[[noreturn]] void UnknownEncoding(Text name) { Throw(sqlstate::kBadParameter, "unrecognized encoding: \"{}\"", name); }

std::string Encode(Text bytes, Text encoding) {
  const std::string name = AsciiLower(encoding);
  if (name == "hex") return Hex(bytes);
  std::string text;
  if (name == "base64") {
    constexpr size_t kBytesPerLine = 57;
    for (size_t at = 0; at < bytes.size(); at += kBytesPerLine) {
      const std::string line(bytes.substr(at, kBytesPerLine));
      text.append(absl::Base64Escape(line)).append(line.size() == kBytesPerLine ? "\n" : "");
    }
    return text;
  }
  if (name != "escape") UnknownEncoding(encoding);
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    text += byte == 0 || byte >= 0x80 ? fmt::format("\\{:03o}", byte) : std::string(c == '\\' ? 2 : 1, c);
  }
  return text;
}

std::string Decode(Text text, Text encoding) {
  const std::string name = AsciiLower(encoding);
  if (name == "hex") return DecodeHex(text);
  if (name == "escape") return DecodeEscapes(text);
  if (name != "base64") UnknownEncoding(encoding);
  std::string packed(text);
  std::erase_if(packed, IsSpace);
  std::string bytes;
  if (packed.size() % 4 != 0 || packed.ends_with('.') || !absl::Base64Unescape(packed, &bytes)) {
    Throw(sqlstate::kBadParameter, "invalid base64 sequence");
  }
  return bytes;
}

void RequireUtf8(Text encoding) {
  const std::string name = AsciiLower(encoding);
  if (name != "utf8" && name != "utf-8")
    Throw(sqlstate::kNotSupported, "encoding \"{}\" is not supported: only UTF8 is", encoding);
}

void CheckUtf8(std::span<const ExprPtr> args) { RequireUtf8(ConstantText(args[1]).value_or("utf8")); }

Text Recode(Text bytes, Text encoding) {
  RequireUtf8(encoding);
  CheckEncoding(bytes);
  return bytes;
}

bool ShareNetwork(Value left_value, Value right_value) {
  const Inet left(left_value);
  const Inet right(right_value);
  if (left.address.size() != right.address.size()) return false;
  for (int bit = 0; bit < std::min(left.prefix_bits, right.prefix_bits); ++bit) {
    if (left.Bit(bit) != right.Bit(bit)) return false;
  }
  return true;
}

template <typename Test>
bool Nests(Value left, Value right) {
  return Test()(Inet(left).prefix_bits, Inet(right).prefix_bits) && ShareNetwork(left, right);
}

std::string Host(Value inet) {
  std::string text;
  AppendInetHost(Inet(inet), text);
  return text;
}

}  // namespace

void AddBinaryFunctions(FunctionTable& table) {
  table.AddFor({"text", "bytea"}, {{"md5($) text", [](Text bytes) { return Hex(Digest<EVP_md5>(bytes)); }}});
  table.Add({
      {"sha224(bytea) bytea", KernelOf<Digest<EVP_sha224>>},
      {"sha256(bytea) bytea", KernelOf<Digest<EVP_sha256>>},
      {"sha384(bytea) bytea", KernelOf<Digest<EVP_sha384>>},
      {"sha512(bytea) bytea", KernelOf<Digest<EVP_sha512>>},
      {"length(bytea) int4", [](Text bytes) { return std::ssize(bytes); }},
      {"encode(bytea, text) text", KernelOf<Encode>},
      {"decode(text, text) bytea", KernelOf<Decode>},
      Definition("convert_to(text, text) bytea", KernelOf<Recode>).CheckedBy(CheckUtf8),
      Definition("convert_from(bytea, text) text", KernelOf<Recode>).CheckedBy(CheckUtf8),
      {"convert_to(text, citext) bytea"},
      {"convert_from(bytea, citext) text"},
      {"host(inet) text", KernelOf<Host>},
      {"masklen(inet) int4", [](Value inet) { return Inet(inet).prefix_bits; }},
      {"family(inet) int4", [](Value inet) { return Inet(inet).address.size() == 4 ? 4 : 6; }},
      {"<<(inet, inet) bool", KernelOf<Nests<std::greater<>>>},
      {"<<=(inet, inet) bool", KernelOf<Nests<std::greater_equal<>>>},
      {">>(inet, inet) bool", KernelOf<Nests<std::less<>>>},
      {">>=(inet, inet) bool", KernelOf<Nests<std::less_equal<>>>},
      {"&&(inet, inet) bool", KernelOf<ShareNetwork>},
  });
}

}  // namespace viewkeeper
