#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "views/base/big_endian.h"
#include "views/base/error.h"

// The framing of PostgreSQL's protocol 3.0. Integers are big-endian, and a string ends with a NUL.
//
//   message = type (1 byte) | length of all but the type (4) | body
//
// A client's first message has no type.
namespace viewkeeper::pgwire {

inline constexpr size_t kLengthBytes = 4;
inline constexpr size_t kHeadBytes = 1 + kLengthBytes;

// The size of the body, from the length that `bytes` start with. Throws if there can be no such message.
size_t BodySize(std::string_view bytes);

// Throws a Failure on running off the end.
class MessageReader {
 public:
  explicit MessageReader(std::string_view body) : rest_(body) {}

  std::string_view Take(size_t size) {
    if (size > rest_.size()) [[unlikely]]
      Malformed();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  char Byte() { return Take(1)[0]; }
  uint16_t Count() { return static_cast<uint16_t>(ReadBigEndian(Take(2))); }
  int32_t Int32() { return static_cast<int32_t>(ReadBigEndian(Take(4))); }
  std::string_view String() {
    const std::string_view text = Take(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }
  // Bytes after their length, or NULL.
  std::optional<std::string_view> Field() {
    const int32_t size = Int32();
    return size == -1 ? std::nullopt : std::optional(Take(static_cast<uint32_t>(size)));
  }
  // Throws if anything is left.
  void End() const {
    if (!rest_.empty()) Malformed();
  }

 private:
  [[noreturn]] static void Malformed();

  std::string_view rest_;
};

// Appends what `write` appends, after its size. A message's length counts itself, and a field's does not.
template <typename Write>
void AppendWithLength(bool counts_itself, std::string& out, Write&& write) {
  const size_t start = out.size();
  out.append(kLengthBytes, '\0');
  write();
  WriteBigEndian<kLengthBytes>(out.size() - start - (counts_itself ? 0 : kLengthBytes), &out[start]);
}

template <typename Write>
void AppendMessage(char type, std::string& out, Write&& write_body) {
  out.push_back(type);
  AppendWithLength(true, out, write_body);
}

inline void AppendEmptyMessage(char type, std::string& out) { out.append({type, 0, 0, 0, kLengthBytes}); }

inline void AppendString(std::string_view text, std::string& out) {
  out.append(text.substr(0, text.find('\0'))).push_back('\0');
}

enum class Severity : uint8_t { kWarning, kError, kFatal };

// A NoticeResponse or an ErrorResponse.
void AppendReport(Severity severity, const Error& error, std::string& out);

}  // namespace viewkeeper::pgwire
