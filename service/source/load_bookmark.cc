#include "service/source/load_bookmark.h"

#include "views/base/bytes.h"

// bookmark = version | sized source | zigzag began | family | sized place |
//            (sized topic | partition | offset) for each partition

namespace viewkeeper {
namespace {

constexpr uint8_t kVersion = 1;

}  // namespace

std::string LoadBookmark::Encode() const {
  std::string bytes(1, kVersion);
  AppendSized(source, bytes);
  AppendSigned(began_us, bytes);
  AppendVarint(family, bytes);
  AppendSized(place, bytes);
  for (const PartitionProgress& partition : handover) {
    AppendSized(partition.topic, bytes);
    AppendVarint(partition.partition, bytes);
    AppendVarint(partition.next_offset, bytes);
  }
  return bytes;
}

LoadBookmark LoadBookmark::Decode(std::string_view bytes) {
  ByteReader reader(bytes);
  if (reader.Byte() != kVersion) Throw(sqlstate::kCorruption, "the unfinished bootstrap was made by another version");
  LoadBookmark bookmark;
  bookmark.source = reader.Sized();
  bookmark.began_us = reader.Signed();
  bookmark.family = reader.Varint();
  bookmark.place = reader.Sized();
  while (!reader.done()) {
    PartitionProgress& partition = bookmark.handover.emplace_back();
    partition.topic = reader.Sized();
    partition.partition = static_cast<int32_t>(reader.Varint());
    partition.next_offset = static_cast<int64_t>(reader.Varint());
  }
  return bookmark;
}

}  // namespace viewkeeper
