#include "views/table/chunk.h"

namespace viewkeeper {

Chunk::Place Chunk::Locate(std::string_view key) const {
  const std::string_view all = bytes_;
  if (finger_ >= all.size() || CompareKeys(ByteReader(all.substr(finger_)).Sized(), key) > 0) finger_ = 1;
  ByteReader reader(all.substr(finger_));
  while (!reader.done()) {
    const size_t begin = all.size() - reader.rest().size();
    const int order = CompareKeys(reader.Sized(), key);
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
  char sizes[2 * kVarintBytesMax];
  char* value_size = WriteVarint(key.size(), sizes);
  char* sizes_end = WriteVarint(value.size(), value_size);
  const size_t size = static_cast<size_t>(sizes_end - sizes) + key.size() + value.size();
  const size_t old_size = place.end - place.begin;
  if (const size_t needed = bytes_.size() + size - old_size; needed > bytes_.capacity()) {
    // std::string would double, and leave a quarter of the cache unused.
    std::string grown;
    grown.reserve(needed + needed / 4 + 32);
    bytes_.swap(grown.assign(bytes_));
  }
  if (size != old_size) bytes_.replace(place.begin, old_size, size, '\0');
  char* out = std::copy(sizes, value_size, bytes_.data() + place.begin);
  out = std::copy(value_size, sizes_end, out + key.copy(out, key.size()));
  value.copy(out, value.size());
  finger_ = static_cast<uint32_t>(place.begin);
}

bool Chunk::Erase(std::string_view key) {
  const Place place = Locate(key);
  bytes_.erase(place.begin, place.end - place.begin);
  return place.begin != place.end;
}

std::optional<Chunk> Chunk::Split() {
  size_t cut = 0;
  size_t last = 1;
  for (ByteReader reader(stored().substr(1)); !reader.done(); reader.Sized(), reader.Sized()) {
    last = bytes_.size() - reader.rest().size();
    if (cut < bytes_.size() / 2 && last > 1) cut = last;
  }
  if (cut == 0) return std::nullopt;
  // Where keys only rise, cutting in the middle would leave every part half empty.
  if (finger_ == last) cut = last;
  Chunk upper(ValueTag::kPart);
  upper.bytes_.append(bytes_, cut);
  bytes_.resize(cut);
  bytes_.shrink_to_fit();
  finger_ = 1;
  return upper;
}

}  // namespace viewkeeper
