#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "views/base/bytes.h"

namespace viewkeeper {

// The first byte of each value in a space of groups.
enum class ValueTag : char {
  kWholeGroup = 0,  // The group's entries follow.
  kDirectory = 1,   // The group is large: the least key of each part follows, sized. The first is empty.
  kPart = 2,        // One part's entries follow.
};

struct Entry {
  std::string_view key;
  std::string_view value;
};

// Steps through the entries of a chunk's stored bytes.
class ChunkReader {
 public:
  explicit ChunkReader(std::string_view stored) : reader_(stored.substr(1)) {}

  bool Next(Entry& entry) {
    if (reader_.done()) return false;
    entry.key = reader_.Sized();
    entry.value = reader_.Sized();
    return true;
  }

 private:
  ByteReader reader_;
};

// Bytewise order, inline because most keys differ within their first few bytes.
inline int CompareKeys(std::string_view left, std::string_view right) {
  const size_t common = left.size() < right.size() ? left.size() : right.size();
  for (size_t i = 0; i < common; ++i) {
    if (left[i] != right[i]) return static_cast<uint8_t>(left[i]) - static_cast<uint8_t>(right[i]);
  }
  return static_cast<int>(left.size() > common) - static_cast<int>(right.size() > common);
}

// A few kilobytes of entries in key order, kept in memory exactly as they are stored.
//
//   chunk = ValueTag | entry...
//   entry = varint size | key | varint size | value
class Chunk {
 public:
  explicit Chunk(ValueTag tag) : bytes_(1, static_cast<char>(tag)) {}
  explicit Chunk(std::string stored) : bytes_(std::move(stored)) {}

  // Valid until the chunk changes.
  std::optional<std::string_view> Find(std::string_view key) const;
  // Requires: neither argument points into the chunk.
  void Put(std::string_view key, std::string_view value);
  bool Erase(std::string_view key);

  // Moves the upper entries into a new part. Gives nothing if there is only one entry.
  std::optional<Chunk> Split();
  void SetTag(ValueTag tag) { bytes_[0] = static_cast<char>(tag); }

  bool empty() const { return bytes_.size() == 1; }
  std::string_view FirstKey() const { return ByteReader(stored().substr(1)).Sized(); }
  std::string_view stored() const { return bytes_; }
  size_t memory_bytes() const { return bytes_.capacity(); }

 private:
  struct Place {
    size_t begin = 0;
    size_t end = 0;  // Equals `begin` if the key is absent.
    std::string_view value;
  };

  Place Locate(std::string_view key) const;

  std::string bytes_;
  mutable uint32_t finger_ = 1;  // Where some entry starts. Keys tend to rise, and a Put to follow a Find.
};

}  // namespace viewkeeper
