#pragma once

#include <cstdint>
#include <memory>
#include <optional>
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

// Steps through the entries of a chunk.
class EntryReader {
 public:
  explicit EntryReader(std::string_view entries) : reader_(entries) {}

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
  Chunk() = default;
  explicit Chunk(std::string_view entries);
  Chunk(Chunk&& other) noexcept { *this = std::move(other); }
  Chunk& operator=(Chunk&& other) noexcept;  // Leaves `other` empty.

  // Valid until the chunk changes.
  std::optional<std::string_view> Find(std::string_view key) const;
  // The entries whose keys are not below `key`.
  std::string_view From(std::string_view key) const { return entries().substr(key.empty() ? 0 : Locate(key).begin); }
  // Requires: neither argument points into the chunk.
  void Put(std::string_view key, std::string_view value);
  void Erase(std::string_view key);

  // Moves the upper entries into a new chunk. Gives nothing if there is only one entry.
  std::optional<Chunk> Split();

  bool empty() const { return size_ == 0; }
  std::string_view entries() const { return {empty() ? nullptr : first(), size_}; }
  std::string_view FirstKey() const { return ByteReader(entries()).Sized(); }
  // Requires: !empty().
  std::string_view Stored(ValueTag tag);
  size_t memory_bytes() const { return capacity_; }

  // Has the processor start loading the entries, and the room for one more.
  void Prefetch() const;

 private:
  struct Place {
    size_t begin = 0;
    size_t end = 0;  // Equals `begin` if the key is absent.
    std::string_view value;
  };

  char* first() const { return bytes_.get() + sizeof(ValueTag); }
  Place Locate(std::string_view key) const;
  // Takes new memory with room for `size` bytes of entries, and copies `entries` there.
  void Reallocate(size_t size, std::string_view entries);

  std::unique_ptr<char[]> bytes_;  // It goes on for a key's head beyond the last entry.
  uint32_t capacity_ = 0;
  uint32_t size_ = 0;            // Of the entries.
  mutable uint32_t finger_ = 0;  // Where some entry starts. Keys tend to rise, and a Put to follow a Find.
};

}  // namespace viewkeeper
