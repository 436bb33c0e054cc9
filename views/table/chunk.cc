#include "views/table/chunk.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "views/base/prefetch.h"
#include "views/store/key_order.h"

namespace viewkeeper {
namespace {

constexpr size_t kSpareBytes = sizeof(ValueTag) + kKeyHeadBytes;
constexpr size_t kTypicalEntryBytes = 96;
constexpr size_t kRoomBytes = 64;

// The allocator has four sizes between powers of two, and rounds up to them anyway.
size_t AllocatedSize(size_t bytes) {
  const size_t step = std::max<size_t>(16, std::bit_floor(bytes) / 4);
  return (bytes + step - 1) & ~(step - 1);
}

size_t VarintSize(size_t number) { return (static_cast<size_t>(std::bit_width(number | 1)) + 6) / 7; }

// KeyHead() without a branch, for a key in a chunk, which may be read past its end.
uint64_t HeadInChunk(std::string_view key) {
  uint64_t word = 0;
  std::memcpy(&word, key.data(), sizeof word);
  const size_t half = 4 * std::min(key.size(), kKeyHeadBytes);
  return __builtin_bswap64(word) & ~(~uint64_t{0} >> half >> half);
}

}  // namespace

Chunk::Chunk(std::string_view entries) {
  // Most that hold several entries are read in order to take another.
  const size_t room = entries.size() > 2 * kTypicalEntryBytes ? kRoomBytes : 0;
  if (!entries.empty()) Reallocate(entries.size() + room, entries);
}

Chunk& Chunk::operator=(Chunk&& other) noexcept {
  bytes_ = std::move(other.bytes_);
  capacity_ = std::exchange(other.capacity_, 0);
  size_ = std::exchange(other.size_, 0);
  finger_ = std::exchange(other.finger_, 0);
  return *this;
}

void Chunk::Reallocate(size_t size, std::string_view entries) {
  capacity_ = static_cast<uint32_t>(AllocatedSize(size + kSpareBytes));
  auto bytes = std::make_unique_for_overwrite<char[]>(capacity_);
  size_ = static_cast<uint32_t>(entries.copy(bytes.get() + sizeof(ValueTag), entries.size()));
  bytes_ = std::move(bytes);
}

Chunk::Place Chunk::Locate(std::string_view key) const {
  const uint64_t head = KeyHead(key);
  const auto compare = [&](std::string_view other) {
    const uint64_t other_head = HeadInChunk(other);
    if (other_head != head) return other_head < head ? -1 : 1;
    return other.size() == key.size() && key.size() <= kKeyHeadBytes ? 0 : other.compare(key);
  };
  const std::string_view all = entries();
  if (finger_ >= size_ || compare(ByteReader(all.substr(finger_)).Sized()) > 0) finger_ = 0;
  for (ByteReader reader(all.substr(finger_)); !reader.done();) {
    const size_t begin = all.size() - reader.rest().size();
    const int order = compare(reader.Sized());
    if (order > 0) return {begin, begin};
    finger_ = static_cast<uint32_t>(begin);
    const std::string_view value = reader.Sized();
    if (order == 0) return {begin, all.size() - reader.rest().size(), value};
  }
  return {all.size(), all.size()};
}

std::optional<std::string_view> Chunk::Find(std::string_view key) const {
  const Place place = Locate(key);
  return place.begin == place.end ? std::nullopt : std::optional(place.value);
}

void Chunk::Put(std::string_view key, std::string_view value) {
  const Place place = Locate(key);
  const size_t end = place.begin + VarintSize(key.size()) + key.size() + VarintSize(value.size()) + value.size();
  const size_t rest = size_ - place.end;
  const size_t size = end + rest;
  // Doubling would leave a quarter of the cache unused, and most groups of one entry never get a second.
  if (size + kSpareBytes > capacity_)
    Reallocate(place.begin + rest == 0 ? size : size + size / 4 + kRoomBytes, entries());
  if (rest > 0 && end != place.end) std::memmove(first() + end, first() + place.end, rest);
  char* out = WriteVarint(key.size(), first() + place.begin);
  out = WriteVarint(value.size(), out + key.copy(out, key.size()));
  value.copy(out, value.size());
  size_ = static_cast<uint32_t>(size);
  finger_ = static_cast<uint32_t>(place.begin);
}

void Chunk::Erase(std::string_view key) {
  const Place place = Locate(key);
  if (place.begin == place.end) return;
  std::memmove(first() + place.begin, first() + place.end, size_ - place.end);
  size_ -= static_cast<uint32_t>(place.end - place.begin);
  if (size_ < capacity_ / 4) *this = Chunk(entries());
}

std::optional<Chunk> Chunk::Split() {
  size_t cut = 0;
  size_t last = 0;
  for (ByteReader reader(entries()); !reader.done(); reader.Sized(), reader.Sized()) {
    last = size_ - reader.rest().size();
    if (cut < size_ / 2) cut = last;
  }
  if (cut == 0) return std::nullopt;
  // Where keys only rise, cutting in the middle would leave every part half empty.
  if (finger_ == last) cut = last;
  Chunk upper(entries().substr(cut));
  *this = Chunk(entries().substr(0, cut));
  return upper;
}

std::string_view Chunk::Stored(ValueTag tag) {
  bytes_[0] = static_cast<char>(tag);
  return {bytes_.get(), sizeof(ValueTag) + size_};
}

void Chunk::Prefetch() const { PrefetchBytes(bytes_.get(), std::min<size_t>(size_ + kTypicalEntryBytes, capacity_)); }

}  // namespace viewkeeper
