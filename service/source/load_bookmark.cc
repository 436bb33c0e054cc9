#include "service/source/load_bookmark.h"

#include "views/base/bytes.h"

// bookmark = version | sized source | zigzag began | table | is in group order | sized last row |
//            (sized topic | partition | offset) for each partition

namespace viewkeeper {
namespace {

constexpr uint8_t kVersion = 1;

}  // namespace

std::string LoadBookmark::Encode() const {
  std::string bytes(1, kVersion);
  AppendSized(source, bytes);
  AppendSigned(began_us, bytes);
  AppendVarint(table, bytes);
  AppendVarint(is_in_group_order ? 1 : 0, bytes);
  AppendSized(last_row, bytes);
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
  bookmark.table = reader.Varint();
  bookmark.is_in_group_order = reader.Varint() != 0;
  bookmark.last_row = reader.Sized();
  while (!reader.done()) {
    PartitionProgress& partition = bookmark.handover.emplace_back();
    partition.topic = reader.Sized();
    partition.partition = static_cast<int32_t>(reader.Varint());
    partition.next_offset = static_cast<int64_t>(reader.Varint());
  }
  return bookmark;
}

}  // namespace viewkeeper
