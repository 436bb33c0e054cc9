#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace viewkeeper {

inline constexpr size_t kVarintBytesMax = 10;

// Seven bits a byte, lowest first. Returns the end of what it wrote.
inline char* WriteVarint(uint64_t number, char* out) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

inline uint64_t ZigZag(int64_t number) {
  return (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63);
}

inline void AppendVarint(uint64_t number, std::string& out) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

inline void AppendSigned(int64_t number, std::string& out) { AppendVarint(ZigZag(number), out); }

inline void AppendSized(std::string_view bytes, std::string& out) {
  AppendVarint(bytes.size(), out);
  out.append(bytes);
}

// The least string above every string that starts with `prefix`, or "" if there is none.
std::string PrefixEnd(std::string_view prefix);

// Reads what the Append functions wrote. Running off the end throws a corruption Failure.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool done() const { return next_ == end_; }
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }

  uint8_t Byte() {
    if (done()) [[unlikely]]
      Truncated();
    return static_cast<uint8_t>(*next_++);
  }

  uint64_t Varint() {
    uint64_t byte = Byte();
    uint64_t number = byte & 0x7f;
    for (int shift = 7; byte >= 0x80; shift += 7) {
      byte = Byte();
      number |= (byte & 0x7f) << (shift & 63);
    }
    return number;
  }

  int64_t Signed() {
    const uint64_t folded = Varint();
    return static_cast<int64_t>((folded >> 1) ^ (0 - (folded & 1)));
  }

  std::string_view Take(size_t size) {
    if (size > static_cast<size_t>(end_ - next_)) [[unlikely]]
      Truncated();
    next_ += size;
    return {next_ - size, size};
  }

  std::string_view Sized() { return Take(Varint()); }

 private:
  [[noreturn]] static void Truncated();

  const char* next_;
  const char* end_;
};

}  // namespace viewkeeper
